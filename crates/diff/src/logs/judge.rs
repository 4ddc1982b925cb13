//! Compares pairs of records, and counts what it finds.

use sareplay_core::{Difference, Differences, Origin, Value, View};

use super::work::{Provenance, Side};
use crate::Lens;
use crate::tally::{Subject, Tally};

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub view: View<'a>,
    pub side: &'a Side,
    pub provenance: &'a Provenance,
}

impl<'a> Record<'a> {
    #[inline]
    pub fn new(view: View<'a>, side: &'a Side) -> Record<'a> {
        Record { view, side, provenance: side.provenance(view.origin()) }
    }

    fn origin(self) -> Origin<'a> {
        self.side.origin(self.provenance)
    }
}

/// An old record and a new one, of which one may be missing.
#[derive(Clone, Copy)]
pub struct Pair<'a>(pub [Option<Record<'a>>; 2]);

impl<'a> Pair<'a> {
    /// `room` is only to work in.
    pub fn judge(self, lens: &Lens, tally: &mut Tally, room: &mut Differences<'a>) {
        let mut is_changed = false;
        let mut count = |difference: Difference<'_>| {
            is_changed |= tally.count(lens, &self, difference, None);
        };
        if let [Some(old), Some(new)] = self.0 {
            old.view.compare(new.view, room, &mut count);
        } else {
            let [before, after] = self.records();
            count(Difference { path: "", before, after });
        }
        tally.records.count(self.0.map(|record| record.is_some()), is_changed);
    }

    fn first(&self) -> Record<'a> {
        self.0[0].or(self.0[1]).expect("a pair has a record")
    }
}

impl Subject for Pair<'_> {
    fn rank(&self) -> u64 {
        self.first().provenance.ordinal * 2 + u64::from(self.0[0].is_none())
    }

    fn origins(&self) -> (Origin<'_>, Option<Origin<'_>>) {
        (self.first().origin(), self.0[0].and(self.0[1]).map(Record::origin))
    }

    fn field(&self, key: &str) -> [Option<Value<'_>>; 2] {
        self.0.map(|record| record?.view.value(key))
    }

    fn records(&self) -> [Option<Value<'_>>; 2] {
        self.0.map(|record| record.map(|record| record.view.whole()))
    }
}

/// An old record, and a new one that is known by how its line differs.
pub struct LinePair<'a> {
    pub old: Record<'a>,
    pub line: &'a [u8],
    pub origin: Origin<'a>,
    pub differences: &'a Differences<'a>,
}

impl LinePair<'_> {
    #[inline]
    pub fn judge(&self, lens: &Lens, tally: &mut Tally) {
        let mut is_changed = false;
        for difference in self.differences.iter() {
            is_changed |= tally.count(lens, self, difference, None);
        }
        tally.records.count([true; 2], is_changed);
    }
}

impl Subject for LinePair<'_> {
    fn rank(&self) -> u64 {
        self.old.provenance.ordinal * 2
    }

    fn origins(&self) -> (Origin<'_>, Option<Origin<'_>>) {
        (self.old.origin(), Some(self.origin))
    }

    fn field(&self, key: &str) -> [Option<Value<'_>>; 2] {
        let old = self.old.view.value(key);
        [old, self.differences.iter().find(|it| it.path == key).map_or(old, |it| it.after)]
    }

    fn records(&self) -> [Option<Value<'_>>; 2] {
        let new = str::from_utf8(self.line).expect("the comparison has checked it");
        [Some(self.old.view.whole()), Some(Value::from_valid(new))]
    }
}
