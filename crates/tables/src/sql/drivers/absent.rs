//! Stands for this module in a build without the feature `databases`.

use std::io;

use sareplay_core::NotBuilt;
use sareplay_engine::Error;

use super::{Connection, Database, TlsMode};

const NOT_BUILT: NotBuilt = NotBuilt { what: "databases", feature: "databases" };

/// Would read a database's URL.
pub fn databases_at(_: &str) -> Result<Vec<Database>, String> {
    Err(NOT_BUILT.to_string())
}

pub(super) fn connect(_: &Database) -> Result<(Box<dyn Connection>, TlsMode), Error> {
    Err(NOT_BUILT.into())
}

pub fn failure(name: impl ToString, error: &dyn std::error::Error) -> Error {
    Error::read(name, io::Error::other(error.to_string()))
}
