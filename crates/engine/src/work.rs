//! A chunk on its way through the steps of a run.

use std::time::{Duration, Instant};

use sareplay_core::{Chunk, Clock};

use crate::sink::Parts;
use crate::{Ending, Error, State, Summary, panic};

#[derive(Default)]
pub struct Work {
    pub chunk: Chunk,
    /// Whether its records were found as it was read.
    pub has_records: bool,
    /// Its [weight](crate::weight) as it was read.
    pub weight: usize,
    /// If two chains are compared, a clock that stands still while both have the chunk.
    pub clock: Option<Clock>,
    pub parts: Parts,
    /// What has become of this chunk alone.
    pub summary: Summary,
    /// The number of its first record.
    pub first_number: u64,
    /// For each of its first records, whether that was done before the snapshot that the run
    /// started from.
    pub is_done: Vec<bool>,
    /// Set if a snapshot follows the chunk: the state of each stage that it has passed.
    pub mark: Option<Vec<Option<State>>>,
    /// Set if it is the last.
    pub ending: Option<Ending>,
}

impl Work {
    /// Readies it for another chunk.
    pub fn reset(&mut self) {
        let mut stages = std::mem::take(&mut self.summary.stages);
        stages.clear();
        self.summary = Summary { stages, ..Summary::default() };
        self.is_done.clear();
        (self.mark, self.ending, self.has_records) = (None, None, false);
    }

    pub fn is_done(&self, place: usize) -> bool {
        self.is_done.get(place) == Some(&true)
    }

    /// Fails if the chunk is of a mapped file that has been cut short.
    pub fn check_text(chunk: &Chunk) -> Result<(), Error> {
        chunk.feed().check_text().map_err(|cause| Error::read(&chunk.feed().file, cause))
    }

    /// Runs `step`. A mapped file that is cut short turns to zeros under it, and whatever the step
    /// makes of those, the error is the file's.
    #[inline]
    pub fn guarded(
        &mut self,
        step: impl FnOnce(&mut Work) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.chunk.feed().mapping.is_none() {
            return step(self);
        }
        match panic::catch(|| step(self)) {
            Ok(Ok(())) => Ok(()),
            Ok(Err(error)) => Work::check_text(&self.chunk).and(Err(error)),
            Err(panicked) => Work::check_text(&self.chunk).map(|()| panic!("{panicked}")),
        }
    }
}

/// Adds to `elapsed` the time that `work` takes.
pub fn timed<T>(elapsed: &mut Duration, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    *elapsed += started.elapsed();
    result
}
