//! Runs a [`Chain`] of processors over the chunks of a [`Source`], and commits them in order to
//! [`Sinks`]. Start reading at [`replay`].

mod chain;
mod counter;
mod error;
mod held;
mod options;
mod pacer;
#[doc(hidden)]
pub mod panic;
mod position;
mod refusal;
mod reload;
mod replay;
mod settings_error;
mod sink;
mod snapshot;
mod snapshotter;
mod source;
mod stage;
mod state;
mod summary;
mod supply;
mod watch;
mod weight;
mod work;

pub use chain::{Chain, Concurrency, MakeProcessor, Mask, OnError, Stage};
pub use error::Error;
pub use options::{Notify, Options};
pub use position::{Fingerprints, Position};
pub use refusal::{CheckpointProblem, Conflict};
pub use reload::{NextChain, Successor};
pub use replay::replay;
pub use settings_error::SettingsError;
pub use sink::{Preparer, Sink, Sinks, State};
pub use snapshot::{Ending, Snapshot, Snapshots};
pub use source::{BatchWait, Source, Translate, Translator};
pub use state::{from_state, to_state};
pub use summary::{Overhead, StageSummary, Summary};
