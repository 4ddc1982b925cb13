use std::cell::Cell;
use std::path::{Path, PathBuf};

use sareplay_core::Result;
use serde::de::{self, DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::DeTable;

use crate::problem::Problem;

/// The keys that every stage takes.
const COMMON: [&str; 6] = ["use", "name", "when", "batch_size", "timeout", "on_error"];

/// The keys of one `[[stage]]` that are its processor's own.
pub struct Settings<'a> {
    table: Spanned<DeTable<'a>>,
    folder: &'a Path,
    is_parsed: Cell<bool>,
}

impl<'a> Settings<'a> {
    pub(crate) fn new(table: Spanned<DeTable<'a>>, folder: &'a Path) -> Settings<'a> {
        Settings { table, folder, is_parsed: Cell::new(false) }
    }

    /// Reads the settings into a type of your own. A key that a struct has no field for is an
    /// error, as is any key at all if this is never called.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.is_parsed.set(true);
        let mut fields = None;
        let _ = T::deserialize(FieldNames(&mut fields));
        fields.map_or(Ok(()), |fields| self.allow_only(fields))?;
        Ok(T::deserialize(self.table.clone().into_deserializer()).map_err(Problem::from)?)
    }

    /// Where a file named in the settings is: relative paths start at the chain file's folder.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.join(path)
    }

    pub(crate) fn finish(self) -> Result<(), Problem> {
        if self.is_parsed.get() { Ok(()) } else { self.allow_only(&[]) }
    }

    fn allow_only(&self, fields: &[&str]) -> Result<(), Problem> {
        match self.table.get_ref().keys().find(|key| !fields.contains(&&**key.get_ref())) {
            Some(key) => {
                Err(Problem::unknown(key.span(), "key", key.get_ref(), &[fields, &COMMON].concat()))
            }
            None => Ok(()),
        }
    }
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
