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
//!
//! Every command builds a [`Replay`], and so can your program. It takes an [`Input`] through a
//! [`Chain`] to any [`Output`]s, and gives an [`Outcome`].
//!
//! ```
//! use sareplay::{Input, Output, Registry, Replay};
//!
//! let chain = "[[stage]]\nuse = 'remove'\nfields = ['ip']";
//! let outcome = Replay::from(Input::text(r#"{"event":"Pay","ip":"192.0.2.1"}"#))
//!     .chain(Registry::new().parse_chain(chain, "chain.toml".as_ref())?)
//!     .to(Output::memory())
//!     .changes()
//!     .run()?;
//! assert_eq!(outcome.records, [r#"{"event":"Pay"}"#]);
//! assert_eq!(outcome.changes.unwrap().groups[0].path, "ip");
//! # Ok::<(), sareplay::Error>(())
//! ```
//!
//! A processor's fields can be its settings, and a record's can be decoded into your own types.
//! [`replay_text`] tries one out by its name, and a [`Trial`] needs no name.
//!
//! ```
//! use sareplay::{Batch, Processor, Registry, Result};
//!
//! #[derive(Clone, serde::Deserialize)]
//! struct Migrate {
//!     prefix: String,
//! }
//!
//! #[derive(serde::Deserialize)]
//! struct Order {
//!     price: f64,
//!     count: u32,
//! }
//!
//! impl Processor for Migrate {
//!     fn process(&mut self, batch: Batch) -> Result {
//!         for mut record in batch {
//!             if let Some(Order { price, count }) = record.decode("properties")? {
//!                 record.set("properties.total", price * f64::from(count))?;
//!             }
//!             let project = record.project();
//!             record.map_user_ids(|id| Some(format!("{}{project}-{id}", self.prefix)))?;
//!             record.send();
//!         }
//!         Ok(())
//!     }
//! }
//!
//! let registry = Registry::new().parallel("migrate", |settings| settings.parse::<Migrate>());
//! let chain = "[[stage]]\nuse = 'migrate'\nprefix = 'old-'";
//! let input = r#"{"distinct_id":7,"login_id":"7","properties":{"price":2.5,"count":3}}"#;
//! assert_eq!(
//!     sareplay::replay_text(&registry, chain, input)?.trim(),
//!     r#"{"distinct_id":"old-default-7","login_id":"old-default-7","properties":{"price":2.5,"count":3,"total":7.5}}"#
//! );
//!
//! let error = sareplay::replay_text(&registry, chain, r#"{"properties":{"price":1}}"#).unwrap_err();
//! assert!(error.to_string().contains("properties: missing field `count`"));
//! # Ok::<(), sareplay::Error>(())
//! ```

mod cli;
mod installed;

pub use sareplay_core::{
    AsPath, Batch, Clock, Counts, Error, Fatal, FromJson, Json, Kind, Origin, Path, Processor,
    Record, Request, Result, StageCounts, ToJson, Value, ValueError,
};
pub use sareplay_engine::{
    Chain, CheckpointProblem, Conflict, Error as ErrorKind, OnError, Position, SettingsError, Stage,
};
pub use sareplay_plan::{
    Baseline, Changes, Checkpoint, Delivered, Input, Job, LoadTest, Outcome, Output, Profiling,
    Projects, Rejected, RejectsTo, Reload, Replay, ReplayError, Sending, StageOutcome, Trial,
};
pub use sareplay_processors::{Registry, Settings};
pub use sareplay_reader::{Mapping, Shard};
pub use sareplay_sensors::Limits;

/// What [`Outcome::changes`] holds.
pub mod changes {
    pub use sareplay_core::ChangeKind;
    pub use sareplay_report::Place;
    pub use sareplay_report::changes::{
        Blame, Changes, Example, Group, Records, Share, Sides, StageShare,
    };
}

/// What [`Outcome::findings`] holds.
pub mod findings {
    pub use sareplay_report::findings::{Example, Finding, Findings, Records};
    pub use sareplay_sensors::{Effect, Rule};
}

pub use sareplay_report::{load, profile};

/// What the `chain`, given as the text of its file, makes of the lines of `input`. A reject is an
/// error. It is meant for tests and examples.
pub fn replay_text(registry: &Registry, chain: &str, input: &str) -> Result<String> {
    let chain = registry.parse_chain(chain, "chain".as_ref())?;
    let outcome = Replay::from(Input::text(input)).chain(chain).to(Output::memory()).run()?;
    match outcome.rejects.first() {
        Some(reject) => Err(reject.to_string().into()),
        None => Ok(outcome.records.into_iter().map(|record| record + "\n").collect()),
    }
}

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
#[doc = include_str!("../../../docs/processors.md")]
struct Tutorial;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Library;

/// Runs the `sareplay` command line with the processors in `registry`.
pub fn main(registry: Registry) -> std::process::ExitCode {
    cli::main(&std::sync::Arc::new(registry))
}
