use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

use sareplay_core::Result;
use serde::de::{self, DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::DeTable;

use crate::problem::{Problem, SettingsError};

/// The keys that every stage takes.
const COMMON: [&str; 6] = ["use", "name", "when", "batch_size", "timeout", "on_error"];

/// The keys of one `[[stage]]` that are its processor's own.
pub struct Settings<'a> {
    table: Spanned<DeTable<'a>>,
    folder: &'a Path,
    is_parsed: Cell<bool>,
    files: RefCell<Vec<PathBuf>>,
}

impl<'a> Settings<'a> {
    pub(crate) fn new(table: Spanned<DeTable<'a>>, folder: &'a Path) -> Settings<'a> {
        Settings { table, folder, is_parsed: Cell::new(false), files: RefCell::default() }
    }

    /// Reads the settings into a type of your own. A key that a struct has no field for is an
    /// error, as is any key at all if this is never called.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.is_parsed.set(true);
        Ok(parse(&self.table, &COMMON)?)
    }

    /// Where a file named in the settings is: relative paths start at the chain file's folder.
    /// A run refuses an output that would overwrite it.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.folder.join(path);
        self.protect(&path);
        path
    }

    pub(crate) fn protect(&self, path: &Path) {
        self.files.borrow_mut().push(path.to_owned());
    }

    /// Gives the files that the stage reads.
    pub(crate) fn finish(self) -> Result<Vec<PathBuf>, Problem> {
        if !self.is_parsed.get() {
            allow_only(&self.table, &COMMON)?;
        }
        Ok(self.files.into_inner())
    }
}

/// Reads a file of settings, with the errors that a chain file has.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T, SettingsError> {
    let text = read_text(path)?;
    let parsed = DeTable::parse(&text).map_err(Problem::from).and_then(|table| parse(&table, &[]));
    parsed.map_err(|problem| SettingsError::new(path, &text, problem))
}

pub(crate) fn read_text(path: &Path) -> Result<String, SettingsError> {
    std::fs::read_to_string(path).map_err(|error| {
        let message = match error.kind() {
            std::io::ErrorKind::InvalidData => "the file is not UTF-8; save it as that".into(),
            _ => format!("cannot read it: {error}"),
        };
        SettingsError::new(path, "", Problem { span: None, message })
    })
}

/// `taken` are keys that have been taken out of the table, but may still be suggested.
fn parse<T: DeserializeOwned>(table: &Spanned<DeTable<'_>>, taken: &[&str]) -> Result<T, Problem> {
    let mut fields = None;
    let _ = T::deserialize(FieldNames(&mut fields));
    fields.map_or(Ok(()), |fields| allow_only(table, &[fields, taken].concat()))?;
    Ok(T::deserialize(table.clone().into_deserializer())?)
}

fn allow_only(table: &Spanned<DeTable<'_>>, known: &[&str]) -> Result<(), Problem> {
    let unknown = table.get_ref().keys().find(|key| !known.contains(&&**key.get_ref()));
    unknown.map_or(Ok(()), |key| Err(Problem::unknown(key.span(), "key", key.get_ref(), known)))
}

/// Asks a type for the names of its fields, by pretending to deserialize it.
struct FieldNames<'a>(&'a mut Option<&'static [&'static str]>);

impl<'de> de::Deserializer<'de> for FieldNames<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: de::Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("there is no data"))
    }

    fn deserialize_struct<V: de::Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = Some(fields);
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
