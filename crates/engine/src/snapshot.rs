//! One instant of a run.
//!
//! Now and then a chunk is *marked*. Each ordered stage saves its state as that chunk passes, and
//! the sinks save theirs once they have it. So a snapshot shows one instant of the whole run,
//! although the run never stands still.

use std::time::Duration;

use crate::{Error, Position, State, Summary};

/// All that a run needs to go on from one instant.
#[derive(Default)]
pub struct Snapshot {
    /// The records that are done.
    pub position: Position,
    /// What became of them.
    pub summary: Summary,
    /// For each stage, its state if it is ordered and can save one.
    pub stages: Vec<Option<State>>,
    /// The name and the state of each sink.
    pub sinks: Vec<(String, State)>,
    /// Why the run has ended, if it has.
    pub ending: Option<Ending>,
}

/// Why a run has ended.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Ending {
    /// Its source has no more.
    EndOfInput,
    /// It has read as many records as it may.
    Limit,
}

/// Has a run go on from a snapshot, and take later ones.
pub struct Snapshots<'a> {
    /// Where the run starts. Its sinks have been restored already.
    pub start: Snapshot,
    /// How often to take one.
    pub every: Duration,
    /// Puts one on the disk. The first is taken before any record, and the last after all.
    pub store: &'a mut (dyn FnMut(&Snapshot) -> Result<(), Error> + Send),
}
