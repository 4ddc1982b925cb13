use sareplay_core::{Change, ChangeKind, Chunk, Fate};
use sareplay_engine::{Error, Preparer, Sink};

use crate::Report;
use crate::tally::Tally;

/// A sink that tallies what a chain did, from the edit log of each chunk.
#[derive(Default)]
pub struct Ledger {
    total: Tally,
}

impl Ledger {
    /// The report. `stages` has the name of each stage.
    pub fn finish(self, stages: &[String]) -> Report {
        self.total.into_report(stages)
    }
}

impl Sink for Ledger {
    type Part = Tally;

    fn preparer(&self) -> Preparer<Tally> {
        Box::new(|chunk, tally| {
            tally_chunk(chunk, tally);
            Ok(())
        })
    }

    fn commit(&mut self, _: &Chunk, part: &mut Tally) -> Result<(), Error> {
        self.total.absorb(part);
        Ok(())
    }
}

fn tally_chunk(chunk: &Chunk, tally: &mut Tally) {
    chunk.trace(|trace| {
        let (origin, mut is_changed) = (trace.origin(), false);
        trace.changes(|Change { difference, stage }| {
            is_changed |= !difference.path.is_empty();
            tally.records.added +=
                u64::from(difference.path.is_empty() && difference.kind() == ChangeKind::Added);
            tally.count(difference, Some(stage), || origin);
        });
        *match trace.fate() {
            Fate::Passed if is_changed => &mut tally.records.changed,
            Fate::Passed => &mut tally.records.same,
            Fate::Dropped(_) => &mut tally.records.removed,
            Fate::Rejected => &mut tally.records.rejected,
        } += 1;
    });
}
