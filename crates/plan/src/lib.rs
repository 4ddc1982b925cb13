//! The plan of a replay: what is read, what is done to it, and where it goes.
//!
//! A [`Replay`] is plain data. Running one takes these steps, each in a file of its own:
//!
//! 1. `source` opens the input, which then declares what it reads and what it can do.
//! 2. `conflicts` refuses the parts that cannot go together.
//! 3. `checkpoint` says where a stopped run was.
//! 4. `sinks` puts the outputs and the reports in their order.
//! 5. `run` has the engine replay the records, and then makes the results appear.

mod accounts;
mod checkpoint;
mod comparison;
mod conflicts;
#[cfg_attr(not(feature = "deliver"), path = "delivery/absent.rs")]
mod delivery;
mod error;
mod home;
mod input;
mod lens;
mod load;
mod merge;
mod monitor;
mod notices;
mod older;
mod outcome;
mod output;
mod rejects;
mod reload;
mod replay;
mod route_guard;
mod run;
mod sending;
mod sinks;
mod source;
mod summary_file;
mod trial;
mod unused;

pub use checkpoint::Checkpoint;
pub use error::{Delivered, ReplayError};
pub use home::home;
pub use input::{Input, Job};
pub use load::LoadTest;
pub use merge::merge;
pub use outcome::{Outcome, Rejected, StageOutcome};
pub use output::Output;
pub use rejects::RejectsTo;
pub use reload::Reload;
pub use replay::{Baseline, Changes, OnProgress, Profiling, Replay};
pub use run::Run;
pub use sending::{Projects, Sending};
pub use trial::Trial;
