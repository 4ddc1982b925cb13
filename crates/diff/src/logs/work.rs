//! What one worker is given at a time: some gaps, with the lines of both sides.

use std::fs::File;
use std::sync::Arc;

use sareplay_core::reject::Reject;
use sareplay_core::{Chunk, Origin};

use super::leftover::Leftover;
use crate::tally::Tally;

/// A file of a log.
pub struct Input {
    pub name: Arc<str>,
    /// Set if its lines can be read again at their offsets.
    pub file: Option<Arc<File>>,
}

/// Where a line was read.
#[derive(Clone, Copy)]
pub struct Provenance {
    /// The index of its input in a list that goes with it.
    pub input: u32,
    pub line: u64,
    /// How many lines of its log come before it.
    pub ordinal: u64,
    pub offset: u64,
    pub len: u32,
}

#[derive(Default)]
pub struct Side {
    pub chunk: Chunk,
    pub provenances: Vec<Provenance>,
    /// Where each line ends in the chunk's feed, after its newline.
    pub ends: Vec<usize>,
    pub inputs: Vec<Arc<Input>>,
}

impl Side {
    /// Adds `input` to the list, unless it is the last there, and gives its index.
    #[inline]
    pub fn number_of(&mut self, input: &Arc<Input>) -> u32 {
        if self.inputs.last().is_none_or(|last| !Arc::ptr_eq(last, input)) {
            self.inputs.push(Arc::clone(input));
        }
        self.inputs.len() as u32 - 1
    }

    /// Adds a line to the gap that is being made.
    #[inline]
    pub fn push(&mut self, line: &[u8], provenance: Provenance) {
        let bytes = &mut self.chunk.feed_mut().bytes;
        bytes.extend_from_slice(line);
        bytes.push(b'\n');
        self.ends.push(bytes.len());
        self.provenances.push(provenance);
    }

    /// The line at `index`, before the chunk is parsed.
    #[inline]
    pub fn line(&self, index: usize) -> &[u8] {
        &self.chunk.feed().bytes[self.start_of(index)..self.ends[index] - 1]
    }

    /// Leaves only the newlines of the lines at these `indexes`, which are in order.
    pub fn blank_out(&mut self, indexes: &[usize]) {
        if indexes.len() == self.ends.len() {
            return self.chunk.feed_mut().bytes.clear();
        }
        let (mut from, mut to) = (0, 0);
        for &index in indexes {
            let kept = from..self.start_of(index);
            self.chunk.feed_mut().bytes.copy_within(kept.clone(), to);
            (from, to) = (self.ends[index] - 1, to + kept.len());
        }
        self.chunk.feed_mut().bytes.drain(to..from);
    }

    #[inline]
    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |earlier| self.ends[earlier])
    }

    /// The provenance of what the chunk has at `origin`.
    #[inline]
    pub fn provenance(&self, origin: Origin<'_>) -> &Provenance {
        &self.provenances[origin.line as usize - 1]
    }

    pub fn origin(&self, provenance: &Provenance) -> Origin<'_> {
        Origin { file: &self.inputs[provenance.input as usize].name, line: provenance.line }
    }
}

#[derive(Default)]
pub struct Work {
    pub sides: [Side; 2],
    /// For each gap, how many lines each side has up to its end.
    pub gaps: Vec<[usize; 2]>,
    /// For each old line, whether it has been [settled](super::in_step) already.
    pub settled: Vec<bool>,
    pub tally: Tally,
    /// Those of its [tentative](super::tentative) pairs.
    pub claims: Vec<u64>,
    /// In the first pass, those that it leaves. In the second, those that it is to fetch.
    pub leftovers: Vec<Leftover>,
    /// The text of the leftovers that no file has.
    pub leftover_text: Vec<u8>,
    /// Set if the logs are in different orders here, so that a gap is unlikely to hold a pair.
    pub is_unordered: bool,
    pub has_seen_key: bool,
    pub has_missed_key: bool,
}

impl Work {
    /// So many bytes, and what is made of them, stay in a core's cache.
    pub const FULL_LEN: usize = 512 << 10;
    /// A line weighs this much beside its bytes.
    pub const LINE_WEIGHT: usize = 64;

    pub fn clear(&mut self) {
        for side in &mut self.sides {
            side.chunk.refill().bytes.clear();
            side.provenances.clear();
            side.ends.clear();
            side.inputs.clear();
        }
        self.gaps.clear();
        self.is_unordered = false;
        self.claims.clear();
        self.leftovers.clear();
        self.leftover_text.clear();
    }

    /// The weight of the lines that it has.
    #[inline]
    pub fn len(&self) -> usize {
        let len = |side: &Side| {
            side.chunk.feed().bytes.len() + side.provenances.len() * Work::LINE_WEIGHT
        };
        len(&self.sides[0]) + len(&self.sides[1])
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.len() >= Work::FULL_LEN || self.tally.records.same >= 10_000
    }

    #[inline]
    pub fn end_gap(&mut self) {
        self.gaps.push([self.sides[0].provenances.len(), self.sides[1].provenances.len()]);
    }

    pub fn rejects(&self) -> impl Iterator<Item = Reject<'_>> {
        self.sides.iter().flat_map(|side| {
            side.chunk.rejects().map(|mut reject| {
                reject.origin = side.origin(side.provenance(reject.origin));
                reject
            })
        })
    }
}
