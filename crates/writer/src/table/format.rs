//! What the name of an output says of its format.

use std::path::Path;

use sareplay_engine::Error;

use crate::compression::Compression;

/// Someone who names one of these expects what we would not give.
const UNWRITTEN: [&str; 21] = [
    "xlsx", "xls", "xlsm", "ods", "et", "tsv", "orc", "avro", "arrow", "feather", "sqlite",
    "duckdb", "parquet", "tar", "tgz", "zip", "7z", "rar", "xz", "bz2", "lz4",
];

/// The format of a flat table.
#[derive(Clone, Copy)]
pub enum TableFormat {
    /// CSV, which may be compressed.
    Csv(Option<Compression>),
    /// Parquet.
    Parquet,
}

impl TableFormat {
    /// That of the file at `path`, unless it gets JSON lines.
    pub fn of(path: &Path) -> Option<TableFormat> {
        match (&*inner_extension(path), Compression::of(path)) {
            ("csv", compression) => Some(TableFormat::Csv(compression)),
            ("parquet", None) => Some(TableFormat::Parquet),
            _ => None,
        }
    }
}

/// Fails if `path` names a format that we know and do not write.
pub fn refuse_unwritten(path: &Path) -> Result<(), Error> {
    match TableFormat::of(path) {
        Some(TableFormat::Parquet) => super::parquet::check_built(),
        None if UNWRITTEN.contains(&&*inner_extension(path)) => Err(Error::setting(format!(
            "{} names a format that sareplay does not write; it writes JSON lines and .csv, \
             either with .gz or .zst, and .parquet",
            path.display()
        ))),
        _ => Ok(()),
    }
}

/// The extension before any that compresses, in lower case.
fn inner_extension(path: &Path) -> String {
    let inner = if Compression::of(path).is_some() { &path.with_extension("") } else { path };
    inner.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
