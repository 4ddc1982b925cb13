//! How far an output has come that keeps what it was given, even if the run then fails.

use sareplay_core::{Chunk, Counts};
use sareplay_engine::Position;

/// What an output has taken for good.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Taken {
    /// What a run must skip to give it the rest, and nothing twice.
    pub position: Position,
    /// The balance of the records up to there, in which `written` is what it has.
    pub counts: Counts,
}

impl Taken {
    pub(crate) fn add(&mut self, chunk: &Chunk) {
        self.position.advance(chunk);
        self.counts += chunk.counts();
    }
}
