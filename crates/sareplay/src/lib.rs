//! Replays Sensors Data (神策) logs through a chain of processors, and shows what changed.
//!
//! Write a [`Processor`], put it in a [`Registry`] and call [`main`]. Your binary then has the whole
//! `sareplay` command line, and chain files can say `use = "fruit"`.
//!
//! ```no_run
//! use sareplay::{Batch, Processor, Registry, Result};
//!
//! #[derive(Clone)]
//! struct Fruit;
//!
//! impl Processor for Fruit {
//!     fn process(&mut self, batch: Batch) -> Result {
//!         for mut record in batch {
//!             if let Some("苹果" | "梨") = record.str("properties.product_name") {
//!                 record.set("properties.product_classify", "水果")?;
//!             }
//!             record.send();
//!         }
//!         Ok(())
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     sareplay::main(Registry::new().parallel("fruit", |_| Ok(Fruit)))
//! }
//! ```

mod cli;

pub use sareplay_core::{
    Batch, Clock, Error, Fatal, FromJson, Json, Kind, Origin, Path, Processor, Record, Request,
    Result, ToJson, Value, ValueError,
};
pub use sareplay_processors::{Registry, Settings};

/// Runs the golden cases under `folder`, as `sareplay test` does, from a `#[test]`.
///
/// ```no_run
/// sareplay::test_cases("golden", &sareplay::Registry::new());
/// ```
///
/// # Panics
///
/// If a case fails, or if there is none.
#[track_caller]
pub fn test_cases(folder: impl AsRef<std::path::Path>, registry: &Registry) {
    let (mode, options) = (sareplay_golden::Mode::Verify, sareplay_engine::Options::default());
    match sareplay_golden::run(folder.as_ref(), registry, mode, &options) {
        Ok(results) if results.failed() == 0 => print!("{}", results.to_text()),
        Ok(results) => panic!("golden cases failed:\n{}", results.to_text()),
        Err(error) => panic!("{error}"),
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/chains.md")]
struct ChainsPage;

/// Runs the `sareplay` command line with the processors in `registry`.
pub fn main(registry: Registry) -> std::process::ExitCode {
    cli::main(&registry)
}
