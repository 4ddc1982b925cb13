//! Why a replay failed, and how far it had come.

use std::fmt;

use sareplay_engine::{Error, Position};

use crate::Outcome;

/// A [`Replay`](crate::Replay) that failed. No file that it would have replaced has changed.
#[derive(Debug)]
pub struct ReplayError(Box<Inner>);

#[derive(Debug)]
struct Inner {
    kind: Error,
    delivered: Vec<Delivered>,
    has_checkpoint: bool,
    outcome: Option<Outcome>,
}

/// What a server, or a file that is appended to, had taken when a run failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivered {
    /// The output.
    pub output: String,
    /// Whether that is a server.
    pub is_server: bool,
    /// How many records it has gained.
    pub records: u64,
    /// What [`Replay::resume`](crate::Replay::resume) must be to give it the rest, and none twice.
    pub position: Position,
}

impl ReplayError {
    /// What went wrong.
    pub fn kind(&self) -> &Error {
        &self.0.kind
    }

    /// The same, taken out.
    pub fn into_kind(self) -> Error {
        self.0.kind
    }

    /// What each output had taken for good, if the run has no checkpoint to go on from.
    pub fn delivered(&self) -> &[Delivered] {
        &self.0.delivered
    }

    /// Whether the same plan can go on from its checkpoint.
    pub fn has_checkpoint(&self) -> bool {
        self.0.has_checkpoint
    }

    /// What the run did, if it failed only after its last record.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.0.outcome.as_ref()
    }

    pub(crate) fn with_delivered(mut self, delivered: Vec<Delivered>) -> ReplayError {
        self.0.delivered = delivered;
        self
    }

    pub(crate) fn with_checkpoint(mut self) -> ReplayError {
        self.0.has_checkpoint = true;
        self
    }

    pub(crate) fn with_outcome(mut self, outcome: Outcome) -> ReplayError {
        self.0.outcome = Some(outcome);
        self
    }
}

impl From<Error> for ReplayError {
    fn from(kind: Error) -> ReplayError {
        let inner = Inner { kind, delivered: Vec::new(), has_checkpoint: false, outcome: None };
        ReplayError(Box::new(inner))
    }
}

impl fmt::Display for ReplayError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.kind.fmt(out)
    }
}

impl std::error::Error for ReplayError {}
