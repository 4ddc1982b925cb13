use std::io::Write;
use std::sync::LazyLock;

use sareplay_core::{
    Change, ChangeKind, Chunk, Difference, Fate, Json, Origin, Pairing, Trace, Value,
};
use sareplay_engine::{Chain, Error, Preparer, Sink, State, from_state, to_state};
use sareplay_report::changes::{Changes, Sides};

use crate::Lens;
use crate::tally::{Subject, Tally};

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

    /// What it has found.
    pub fn finish(self) -> Changes {
        let sides = if self.lens.fork.is_some() { Sides::Chains } else { Sides::Input };
        Changes { sides, ..self.total.into_changes(&self.lens) }
    }
}

impl Sink for Ledger<'_> {
    type Part = Tally;

    fn preparer(&self) -> Preparer<Tally> {
        let lens = self.lens.clone();
        Box::new(move |chunk, tally| {
            match lens.fork {
                None => chunk.trace(|trace| tally_changes(&lens, trace, tally)),
                Some(_) => {
                    // A noisy value may come out the same by chance, but hardly in every record.
                    chunk.trace(|trace| trace.noise(|change| tally.add_noise(&lens, change)));
                    chunk.trace(|trace| tally_pairings(&lens, trace, tally));
                }
            }
            Ok(())
        })
    }

    fn commit(&mut self, _: &Chunk, part: &mut Tally) -> Result<(), Error> {
        part.flush_listing(&mut self.listing)?;
        self.total.absorb(part);
        Ok(())
    }

    /// The changes of two chains make no one report, so it starts afresh.
    fn set_chain(&mut self, chain: &Chain) {
        let Lens { stages, is_hidden, masks, .. } = Lens::of(chain);
        self.lens = Lens { stages, is_hidden, masks, ..std::mem::take(&mut self.lens) };
        self.total = Tally::default();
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
    tally.next_record();
    trace.changes(|Change { difference, stage }| {
        if difference.path.is_empty() {
            tally.next_record();
        }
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
        tally.next_record();
        pairing.changes(&lens.twins, |Change { difference, stage }| {
            is_changed |= !tally.is_noise(difference)
                && tally.count(lens, &(trace, Some(&pairing)), difference, Some(stage));
        });
        tally.records.count(pairing.sides(), is_changed);
    }

    // Neither chain passes such a record on, but only one of them fails on it.
    static FATES: LazyLock<[Json; 2]> = LazyLock::new(|| {
        ["dropped", "rejected"].map(|it| Json::new(it).expect("any text is JSON"))
    });
    let (before, after, stage) = match (trace.old_fate(), trace.fate()) {
        (Fate::Dropped(_), Fate::Rejected(stage)) => (&FATES[0], &FATES[1], stage),
        (Fate::Rejected(_), Fate::Dropped(stage)) => (&FATES[1], &FATES[0], Some(stage)),
        _ => return,
    };
    let difference =
        Difference { path: "", before: Some(before.value()), after: Some(after.value()) };
    tally.next_record();
    tally.count(lens, &(trace, None), difference, stage);
    tally.records.changed += 1;
}

impl Subject for (&Trace<'_, '_>, Option<&Pairing<'_, '_, '_>>) {
    #[inline]
    fn rank(&self) -> u64 {
        self.0.rank()
    }

    fn origins(&self) -> (Origin<'_>, Option<Origin<'_>>) {
        (self.0.origin(), None)
    }

    fn field(&self, key: &str) -> [Option<Value<'_>>; 2] {
        let new = self.1.map_or_else(|| self.0.new_field(key), |pairing| pairing.new_field(key));
        [self.0.field_as_read(key), new]
    }

    fn changes(&self, lens: &Lens, report: &mut dyn FnMut(Change<'_>)) {
        let trace = self.0.clone();
        match self.1 {
            Some(pairing) => pairing.within(&trace).changes(&lens.twins, report),
            None => trace.changes(report),
        }
    }

    fn records(&self) -> [Option<Value<'_>>; 2] {
        self.1.map_or_else(|| [Some(self.0.as_read()), self.0.successor()], Pairing::records)
    }
}
