//! The *weight* of a chunk: a guess at its memory, by which the scheduler limits how many are under
//! way.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::work::Work;

/// A chunk weighs its bytes, and this much for each line.
pub const LINE_WEIGHT: usize = 64;
/// About what sources put in one.
pub const CHUNK_WEIGHT: usize = 256 << 10;
/// However much they grow, two chunks of that weight may be under way.
const MAX_GROWTH: usize = 20;

/// How many times its weight a chunk needs, where the chain makes many records or fields of one.
/// It is learnt from the chunks that are through, and has no effect on any result.
pub struct Growth(AtomicUsize);

impl Growth {
    /// It starts at the worst.
    pub fn new() -> Growth {
        Growth(AtomicUsize::new(MAX_GROWTH))
    }

    pub fn factor(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    /// Learns from a chunk that the stages have had. The factor rises at once, and falls by steps.
    pub fn learn(&self, work: &Work) {
        if work.chunk.places() == 0 {
            return;
        }
        // The scheduler's budget allows for twice the weight.
        let found = work.chunk.footprint() / (2 * work.weight.max(CHUNK_WEIGHT));
        let (old, lower) = (self.factor(), self.factor() * 7 / 8);
        let new = found.max(lower).clamp(1, MAX_GROWTH);
        if new != old {
            self.0.store(new, Ordering::Relaxed);
        }
    }
}
