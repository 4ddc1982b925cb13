//! Stands in for the reader of Parquet in a build without it.

use std::ops::Range;

use sareplay_core::NotBuilt;
use sareplay_engine::{Error, Source};
use sareplay_reader::{InputFile, Progress};

use crate::TypedFile;

const NOT_BUILT: NotBuilt = NotBuilt { what: "Parquet", feature: "parquet" };

pub fn open(_: &InputFile) -> Result<TypedFile, Error> {
    Err(NOT_BUILT.into())
}

pub fn rows(
    _: &InputFile,
    _: Range<u64>,
    _: usize,
    _: &Progress,
) -> Result<Box<dyn Source>, Error> {
    Err(NOT_BUILT.into())
}
