use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

use sareplay_core::Result;
use sareplay_engine::Error;
use sareplay_reader::read_settings;
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_aux::serde_introspection::serde_introspect;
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
