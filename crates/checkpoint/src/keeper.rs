use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sareplay_core::{Chunk, Counts};
use sareplay_engine::{Error, Sink};
use sareplay_writer::Receipts;

use crate::Checkpoint;
use crate::file::{self, Phase, beside};
use crate::marking::Cursor;
use crate::output::Output;

/// Stores a checkpoint at each marked chunk. It must come after the sinks that write.
pub struct Keeper {
    checkpoint: Checkpoint,
    receipts: Option<Arc<Receipts>>,
    counts: Counts,
    state_len: Arc<AtomicU64>,
    has_ended: bool,
}

impl Keeper {
    pub(crate) fn start(
        checkpoint: Checkpoint,
        receipts: Option<Arc<Receipts>>,
        state_len: Arc<AtomicU64>,
    ) -> Result<Keeper, Error> {
        let mut keeper = Keeper {
            counts: checkpoint.counts(),
            checkpoint,
            receipts,
            state_len,
            has_ended: false,
        };
        keeper.store(Phase::Running).map(|()| keeper)
    }

    /// Stores the end of the run, once its sinks have finished, and then makes its output appear.
    pub fn finish(mut self) -> Result<(), Error> {
        if !self.has_ended {
            return Ok(());
        }
        let is_finite = matches!(self.checkpoint.stored.cursor, Cursor::Bytes { .. });
        self.store(if is_finite { Phase::Finished } else { Phase::Stopped })?;
        // Neither has anything to tell a later run.
        let _ =
            ["sent", "lock"].map(|ending| fs::remove_file(beside(&self.checkpoint.path, ending)));
        self.checkpoint.stored.records.iter().try_for_each(Output::publish)
    }

    fn store(&mut self, phase: Phase) -> Result<(), Error> {
        let Checkpoint { path, stored, states, .. } = &mut self.checkpoint;
        stored.records.iter_mut().chain(&mut stored.rejects).try_for_each(Output::measure)?;
        stored.phase = phase;
        stored.counts =
            if phase == Phase::Stopped { Counts::default() } else { self.counts }.into();
        self.state_len
            .store(states.iter().map(|state| state.len() as u64).sum(), Ordering::Relaxed);
        file::write(path, stored, states)
    }
}

impl Sink for Keeper {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        self.counts += chunk.counts();
        let Some(mark) = &chunk.feed().mark else { return Ok(()) };
        (self.checkpoint.stored.cursor, self.has_ended) =
            serde_json::from_str(mark).expect("it is our own");
        self.checkpoint.states = chunk.take_states();
        if !self.has_ended {
            self.store(Phase::Running)?;
            self.receipts.iter().try_for_each(|receipts| receipts.forget_committed())?;
        }
        Ok(())
    }
}
