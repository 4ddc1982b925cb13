//! A chunk that is handed on in parts.

use std::ops::Range;

use sareplay_core::Chunk;

use crate::weight::{CHUNK_WEIGHT, LINE_WEIGHT};
use crate::work::Work;

#[derive(Default)]
pub struct Held {
    pub chunk: Chunk,
    /// How many of its records have been handed on.
    sent: usize,
    /// The bytes that were read for it. They count as done with its last part.
    bytes: u64,
}

impl Held {
    /// Takes the chunk of `work`, whose records have been found.
    pub fn take(work: &mut Work) -> Held {
        let bytes = std::mem::take(&mut work.summary.bytes);
        Held { chunk: std::mem::take(&mut work.chunk), sent: 0, bytes }
    }

    /// The places of the next records that make a chunk of the usual size.
    pub fn next_part(&self) -> Range<usize> {
        let (mut end, mut weight) = (self.sent, 0);
        while end < self.chunk.places() as usize && weight < CHUNK_WEIGHT {
            weight += self.chunk.source(end).len() + LINE_WEIGHT;
            end += 1;
        }
        self.sent..end
    }

    /// Gives `work` the next `count` records, and keeps the rest, if there are any.
    pub fn release(mut self, count: usize, work: &mut Work) -> Option<Held> {
        let (places, len) = (self.sent..self.sent + count, self.chunk.places() as usize);
        (self.sent, work.has_records) = (places.end, true);
        if count == len {
            (work.chunk, work.summary.bytes) = (self.chunk, self.bytes);
            return None;
        }
        work.chunk.copy_part(&mut self.chunk, places);
        if self.sent == len {
            work.summary.bytes = self.bytes;
        }
        (self.sent < len).then_some(self)
    }
}
