//! Stands in for the writer of Parquet in a build without it.

use sareplay_engine::Error;

use super::spool::Spool;
use crate::Destination;

pub fn check_built() -> Result<(), Error> {
    Err(sareplay_core::NotBuilt { what: "Parquet", feature: "parquet" }.into())
}

pub fn write(_: &Spool<'_>, _: &mut Destination) -> Result<(), Error> {
    check_built()
}
