use std::io::Write;

use sareplay_core::{Change, ChangeKind, Chunk, Fate, Origin, Pairing, Trace, Value};
use sareplay_engine::{Error, Preparer, Sink, State, from_state, to_state};

use crate::tally::{Subject, Tally};
use crate::{Lens, Report};

/// A sink that tallies, from the edit log of each chunk, what a chain did. For a forked chain it
/// tallies how the new side differs from the old.
pub struct Ledger<'a> {
    lens: Lens,
    total: Tally,
    listing: Box<dyn Write + Send + 'a>,
}

impl<'a> Ledger<'a> {
    /// The record-by-record view, if `lens` asks for one, goes to `listing`.
    pub fn new(lens: Lens, listing: impl Write + Send + 'a) -> Ledger<'a> {
        Ledger { lens, total: Tally::default(), listing: Box::new(listing) }
    }

    /// The report.
    pub fn finish(self) -> Report {
        self.total.into_report(&self.lens)
    }
}

impl Sink for Ledger<'_> {
    type Part = Tally;

    fn preparer(&self) -> Preparer<Tally> {
        let lens = self.lens.clone();
        Box::new(move |chunk, tally| {
            match lens.fork {
                None => chunk.trace(|trace| tally_changes(&lens, trace, tally)),
                Some(_) => chunk.trace(|trace| tally_pairings(&lens, trace, tally)),
            }
            Ok(())
        })
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Tally) -> Result<(), Error> {
        part.flush_listing(&mut self.listing)?;
        self.total.note(&self.lens, chunk.rejects());
        self.total.absorb(part);
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        self.listing.flush().map_err(|cause| Error::write("the list of records", cause))?;
        Ok(to_state(&self.total))
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        self.total = from_state(state)?;
        self.total.reindex();
        Ok(())
    }
}

#[inline]
fn tally_changes(lens: &Lens, trace: &Trace<'_, '_>, tally: &mut Tally) {
    let mut is_changed = false;
    trace.changes(|Change { difference, stage }| {
        let is_counted = tally.count(lens, &(trace, None), difference, Some(stage));
        is_changed |= is_counted && !difference.path.is_empty();
        tally.records.added +=
            u64::from(difference.path.is_empty() && difference.kind() == ChangeKind::Added);
    });
    *match trace.fate() {
        Fate::Passed if is_changed => &mut tally.records.changed,
        Fate::Passed => &mut tally.records.same,
        Fate::Dropped(_) => &mut tally.records.removed,
        Fate::Rejected(_) => &mut tally.records.rejected,
        Fate::Filtered | Fate::Skipped => return,
    } += 1;
}

fn tally_pairings(lens: &Lens, trace: &Trace<'_, '_>, tally: &mut Tally) {
    tally.records.rejected += u64::from(matches!(trace.fate(), Fate::Rejected(_)));
    for pairing in trace.pairings() {
        let mut is_changed = false;
        pairing.changes(|Change { difference, stage }| {
            is_changed |= tally.count(lens, &(trace, Some(&pairing)), difference, Some(stage));
        });
        tally.records.count(pairing.sides(), is_changed);
    }
}

impl Subject for (&Trace<'_, '_>, Option<&Pairing<'_, '_, '_>>) {
    #[inline]
    fn rank(&self) -> u64 {
        self.0.rank()
    }

    fn origins(&self) -> (Origin<'_>, Option<Origin<'_>>) {
        (self.0.origin(), None)
    }

    fn field(&self, key: &str) -> Option<Value<'_>> {
        self.0.field_as_read(key)
    }

    fn records(&self) -> [Option<Value<'_>>; 2] {
        self.1.map_or_else(|| [Some(self.0.as_read()), self.0.successor()], Pairing::records)
    }
}
