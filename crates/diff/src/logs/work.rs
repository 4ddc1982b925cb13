//! What one worker is given at a time: some gaps, with the lines of both sides.

use std::ops::Range;
use std::sync::Arc;

use sareplay_core::reject::Reject;
use sareplay_core::{Chunk, Origin};

use crate::tally::Tally;

/// Where a line was read.
#[derive(Clone)]
pub struct Provenance {
    pub file: Arc<str>,
    pub line: u64,
    /// How many lines of its log come before it.
    pub ordinal: u64,
}

impl Provenance {
    pub fn origin(&self) -> Origin<'_> {
        Origin { file: &self.file, line: self.line }
    }
}

#[derive(Default)]
pub struct Side {
    pub chunk: Chunk,
    pub provenances: Vec<Provenance>,
}

impl Side {
    /// The provenance of what the chunk has at `origin`.
    pub fn provenance(&self, origin: Origin<'_>) -> &Provenance {
        &self.provenances[origin.line as usize - 1]
    }
}

/// A record whose partner, if it has one, is in another gap.
pub struct Leftover {
    pub key: u64,
    pub side: usize,
    pub provenance: Provenance,
    /// In [`Work::leftover_text`].
    pub text: Range<usize>,
}

#[derive(Default)]
pub struct Work {
    pub sides: [Side; 2],
    /// For each gap, how many lines each side has up to its end.
    pub gaps: Vec<[usize; 2]>,
    pub tally: Tally,
    pub tentative: Vec<u64>,
    pub leftovers: Vec<Leftover>,
    pub leftover_text: String,
    pub has_seen_key: bool,
    pub has_missed_key: bool,
    len: usize,
}

impl Work {
    pub fn clear(&mut self) {
        for side in &mut self.sides {
            side.chunk.refill().bytes.clear();
            side.provenances.clear();
        }
        self.gaps.clear();
        self.tentative.clear();
        self.leftovers.clear();
        self.leftover_text.clear();
        self.len = 0;
    }

    /// The bytes of all the lines.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Each turn of the reading moves it to a core whose cache is cold, so turns are long.
    pub fn is_full(&self) -> bool {
        self.len >= 1 << 20 || self.tally.records.same >= 10_000
    }

    /// Adds a line to the gap that is being made.
    pub fn push(&mut self, side: usize, line: &[u8], provenance: Provenance) {
        let Side { chunk, provenances } = &mut self.sides[side];
        let bytes = &mut chunk.feed_mut().bytes;
        bytes.extend_from_slice(line);
        bytes.push(b'\n');
        provenances.push(provenance);
        self.len += line.len() + 1;
    }

    pub fn end_gap(&mut self) {
        self.gaps.push(self.sides.each_ref().map(|side| side.provenances.len()));
    }

    pub fn rejects(&self) -> impl Iterator<Item = Reject<'_>> {
        self.sides.iter().flat_map(|side| {
            side.chunk.rejects().map(|mut reject| {
                reject.origin = side.provenance(reject.origin).origin();
                reject
            })
        })
    }
}
