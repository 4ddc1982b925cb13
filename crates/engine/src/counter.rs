//! Numbers the records as they are read, and so knows which are done and where the run ends.

use sareplay_core::Chunk;

use crate::position::checksum_after;
use crate::work::Work;
use crate::{CheckpointProblem, Ending, Error, Fingerprints, Options, Position, Snapshot};

/// Tells the records that a stopped run has done from those that are new.
#[derive(Clone)]
pub struct Numbering {
    /// The number of the next record, and the checksum of those before it.
    next: u64,
    checksum: u32,
    /// The records before this number are done, and so are these.
    first_new: u64,
    done: Fingerprints,
}

impl Numbering {
    /// For a run that goes on from `position`, where its source is if it `has_moved`.
    pub fn new(position: &Position, has_moved: bool) -> Numbering {
        let first_new = position.count();
        if !has_moved {
            return Numbering { next: 0, checksum: 0, first_new, done: Fingerprints::default() };
        }
        let checksum = position.checksum().unwrap_or_default();
        Numbering { next: first_new, checksum, first_new, done: position.past_bookmarks().clone() }
    }

    /// Numbers the records of `chunk`, and says of its first ones whether they are done. Gives the
    /// number of its first.
    pub fn take(&mut self, chunk: &Chunk, is_done: &mut Vec<bool>) -> u64 {
        let first = self.next;
        if self.done.is_empty() {
            is_done.resize(self.first_new.saturating_sub(first).min(chunk.places()) as usize, true);
            self.next += chunk.places();
        } else {
            is_done.extend(chunk.fingerprints().iter().map(|&it| self.done.take(it)));
            // These were numbered by the run that did them.
            self.next += is_done.iter().filter(|&&is_done| !is_done).count() as u64;
        }
        self.checksum = checksum_after(self.checksum, chunk.fingerprints());
        first
    }

    /// Whether the records so far are those of `position`, if that ends within `chunk`.
    fn agrees_with(&self, position: &Position, chunk: &Chunk) -> bool {
        let within = position.count().checked_sub(self.next).filter(|&it| it <= chunk.places());
        match (within, position.checksum()) {
            (Some(len @ 1..), Some(checksum)) => {
                checksum == checksum_after(self.checksum, &chunk.fingerprints()[..len as usize])
            }
            _ => true,
        }
    }
}

/// The ordered step that comes before the stages.
pub struct Counter<'a> {
    numbering: Numbering,
    start: &'a Position,
    /// Whether the stopped run had reached the end of an input that is read again.
    had_ended: bool,
    skip: &'a Position,
    /// How many more records may be read.
    left: u64,
}

impl<'a> Counter<'a> {
    pub fn new(start: &'a Snapshot, has_moved: bool, options: &'a Options) -> Counter<'a> {
        let read = start.summary.counts.read + start.summary.skipped;
        Counter {
            numbering: Numbering::new(&start.position, has_moved),
            start: &start.position,
            had_ended: start.ending == Some(Ending::EndOfInput),
            skip: &options.skip,
            left: options.limit.map_or(u64::MAX, |limit| limit.saturating_sub(read)),
        }
    }

    /// Notes in `work` which records are done, and ends it at the limit.
    pub fn count(&mut self, work: &mut Work) -> Result<(), Error> {
        if work.chunk.feed().is_dry_run() {
            work.first_number = u64::MAX;
            return Ok(());
        }
        let is_same_input = [self.start, self.skip].map(|position| {
            let is_short = work.ending.is_some()
                && position.checksum().is_some()
                && self.numbering.next < position.count();
            !is_short && self.numbering.agrees_with(position, &work.chunk)
        });
        work.first_number = self.numbering.take(&work.chunk, &mut work.is_done);
        let has_grown = self.had_ended && self.numbering.next > self.start.count();
        match is_same_input {
            [true, true] if !has_grown => {}
            [_, false] => return Err(Error::OtherInput { position: self.skip.unchecked().into() }),
            _ => return Err(CheckpointProblem::OtherInput.into()),
        }

        let places = work.chunk.places() as usize;
        let done = work.is_done.iter().filter(|&&is_done| is_done).count();
        if (places - done) as u64 > self.left {
            let mut new = (0..places).filter(|&place| !work.is_done(place));
            let first_cut = new.nth(self.left as usize).expect("there are more than that");
            work.chunk.truncate(first_cut);
            work.is_done.truncate(first_cut);
        }
        self.left = self.left.saturating_sub((places - done) as u64);
        let is_caught_up = self.numbering.next >= self.start.count();
        if self.left == 0 && is_caught_up && work.ending.is_none() {
            work.ending = Some(Ending::Limit);
        }
        Ok(())
    }
}
