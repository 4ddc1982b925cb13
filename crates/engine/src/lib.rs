//! Runs a [`Chain`] of processors over the chunks of a [`Source`], and commits them in order to a
//! [`Sink`]. Every command is this one flow with other ends.

mod chain;
mod ends;
mod error;
mod panic;
mod position;
mod replay;
mod settings_error;
mod stage;

pub use chain::{Chain, Concurrency, MakeProcessor, Mask, OnError, Stage};
pub use ends::{Lasting, Patience, Preparer, Sink, Source, Translate, Translator};
pub use error::Error;
pub use position::Position;
pub use replay::{Options, Overhead, StageSummary, Summary, replay};
pub use settings_error::SettingsError;
