//! Runs two chains over one reading of the input.
//!
//! The old chain runs first, and [`Chunk::fork`] keeps its result. If it may not repeat itself, it
//! runs again after the new one, between [`Chunk::rerun`] and [`Chunk::rejoin`]. Time that passes
//! between the old chain and the new then passes between the two runs of the old one too.

use super::{Chunk, Fate, Rejection, Row};
use crate::edits::Version;

/// What one run of a chain has made of a chunk.
#[derive(Default)]
pub(super) struct Side {
    pub rows: Vec<Row>,
    pub fates: Vec<Fate>,
    pub stopped: Vec<(u32, Version)>,
    /// Those of its stages.
    rejections: Vec<Rejection>,
}

impl Chunk {
    /// Keeps what the stages so far have made as the baseline, and starts again from the input.
    pub fn fork(&mut self) {
        let spare = std::mem::take(&mut self.baseline);
        self.baseline = self.start_again(spare);
    }

    /// Sets aside what the new chain has made, and starts again from the input.
    pub fn rerun(&mut self) {
        let spare = std::mem::take(&mut self.rerun);
        self.rerun = self.start_again(spare);
    }

    /// Takes back what the new chain has made, and keeps the result of the rerun in its place.
    pub fn rejoin(&mut self) {
        let Side { rows, fates, stopped, rejections } = &mut self.rerun;
        std::mem::swap(&mut self.rows, rows);
        std::mem::swap(&mut self.stopped, stopped);
        for (input, &fate) in self.inputs.iter_mut().zip(&*fates) {
            if input.fate != Fate::Skipped {
                input.fate = fate;
            }
        }
        self.rejections.retain(|rejection| rejection.stage.is_none());
        self.rejections.append(rejections);
        self.rejections.retain(|it| self.inputs[it.input as usize].fate != Fate::Skipped);
        self.rejections.sort_by_key(|rejection| rejection.input);
        self.grid.clear();
    }

    /// Moves what the stages have made to `side`, and readies the input for more.
    fn start_again(&mut self, mut side: Side) -> Side {
        std::mem::swap(&mut self.rows, &mut side.rows);
        std::mem::swap(&mut self.stopped, &mut side.stopped);
        self.rows.clear();
        self.stopped.clear();
        side.fates.clear();
        side.rejections = self.rejections.extract_if(.., |it| it.stage.is_some()).collect();
        for (index, input) in (0..).zip(&mut self.inputs) {
            side.fates.push(input.fate);
            if !matches!(input.fate, Fate::Rejected(None) | Fate::Filtered | Fate::Skipped) {
                input.fate = Fate::Passed;
                let version = Version::unedited(input.root);
                self.rows.push(Row { version, input: index, derived_by: None });
            }
        }
        self.fill_grid();
        side
    }
}
