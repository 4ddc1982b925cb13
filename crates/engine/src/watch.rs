//! Finds out which of the fields that a stage reads are in no record.

use std::sync::atomic::{AtomicBool, Ordering};

use sareplay_core::{Chunk, Path};

/// All workers share it, so a field that one has met costs the others nothing.
pub struct Watch<'a>(Vec<(&'a Path, AtomicBool)>);

impl<'a> Watch<'a> {
    pub fn new(paths: &'a [Path]) -> Watch<'a> {
        Watch(paths.iter().map(|path| (path, AtomicBool::new(false))).collect())
    }

    /// The indexes of the paths that neither `chunk` nor any other so far has had.
    pub fn missing(&self, chunk: &Chunk) -> Vec<usize> {
        let mut missing = Vec::new();
        for (index, (path, is_met)) in self.0.iter().enumerate() {
            if is_met.load(Ordering::Relaxed) || chunk.feed().is_dry_run() {
                continue;
            } else if chunk.records().any(|record| record.value(path).is_some()) {
                is_met.store(true, Ordering::Relaxed);
            } else {
                missing.push(index);
            }
        }
        missing
    }
}
