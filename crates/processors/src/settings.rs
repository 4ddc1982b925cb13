use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

use sareplay_core::{Path as Field, Result};
use sareplay_engine::Error;
use sareplay_reader::read_settings;
use serde::de::{DeserializeOwned, IgnoredAny, IntoDeserializer};
use serde_aux::serde_introspection::serde_introspect;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::constant::ByPath;
use crate::problem::Problem;
use crate::when::read;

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

    /// The value of `key`, with the places of its parts.
    pub(crate) fn written(&self, key: &str) -> Option<&Spanned<DeValue<'a>>> {
        self.table.get_ref().get(key)
    }

    /// The paths without wildcards that `key` has: as one, as a list, or as the keys of a table.
    pub(crate) fn paths_at(&self, key: &str) -> Vec<Field> {
        let Some(written) = self.written(key) else { return Vec::new() };
        let parse = |it: &Spanned<DeValue<'_>>| it.get_ref().as_str()?.parse().ok();
        match written.get_ref() {
            DeValue::Array(items) => items.iter().filter_map(parse).collect(),
            DeValue::Table(_) => read::<ByPath<IgnoredAny>>(written)
                .map_or(Vec::new(), |fields| fields.0.into_iter().map(|(path, _)| path).collect()),
            _ => Vec::from_iter(parse(written)),
        }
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
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let text = read_settings(path)?;
    let parsed = DeTable::parse(&text).map_err(Problem::from).and_then(|table| parse(&table, &[]));
    parsed.map_err(|problem| problem.in_file(path, &text).into())
}

/// `taken` are keys that have been taken out of the table, but may still be suggested.
fn parse<T: DeserializeOwned>(table: &Spanned<DeTable<'_>>, taken: &[&str]) -> Result<T, Problem> {
    // Only a struct has fields. A map takes any key.
    if let fields @ [_, ..] = serde_introspect::<T>() {
        allow_only(table, &[fields, taken].concat())?;
    }
    Ok(T::deserialize(table.clone().into_deserializer())?)
}

fn allow_only(table: &Spanned<DeTable<'_>>, known: &[&str]) -> Result<(), Problem> {
    let unknown = table.get_ref().keys().find(|key| !known.contains(&&**key.get_ref()));
    unknown.map_or(Ok(()), |key| Err(Problem::unknown(key.span(), "key", key.get_ref(), known)))
}
