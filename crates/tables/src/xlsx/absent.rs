//! Stands in for the reader of XLSX in a build without it.

use sareplay_engine::Error;
use sareplay_reader::InputFile;

use crate::{HeaderRow, TypedFile};

pub fn open(_: &InputFile, _: Option<&str>, _: HeaderRow<'_>) -> Result<TypedFile, Error> {
    Err(sareplay_core::NotBuilt { what: "XLSX", feature: "xlsx" }.into())
}
