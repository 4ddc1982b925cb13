//! Pairs the records of each gap, and compares them.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::quality::FixedState;
use sareplay_core::{Difference, Origin, Path, Value, View};

use super::work::{Leftover, Provenance, Work};
use crate::Lens;
use crate::leaves::leaf_hashes;
use crate::tally::{Subject, Tally};

/// How the records of a gap pair.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Method {
    InOrder,
    /// Two that alone have their key pair, for now. The others are left over.
    Tentative,
    /// All are left over.
    Deferred,
    /// All have one key. Equal ones pair first, and then the others in order.
    EqualFirst,
}

#[derive(Clone, Copy)]
struct Record<'a> {
    view: View<'a>,
    provenance: &'a Provenance,
}

pub fn compare(work: &mut Work, method: Method, keys: &[Path], lens: &Lens) {
    work.sides.iter_mut().for_each(|side| side.chunk.parse());
    let Work {
        sides,
        gaps,
        tally,
        tentative,
        leftovers,
        leftover_text,
        has_seen_key,
        has_missed_key,
        ..
    } = work;
    tally.records.rejected += sides.iter().map(|side| side.chunk.counts().rejected).sum::<u64>();
    let mut views = sides.each_ref().map(|side| side.chunk.records().peekable());
    let (mut gap, mut keyed): ([Vec<Record<'_>>; 2], Vec<_>) = Default::default();

    for ends in &*gaps {
        for (side, records) in gap.iter_mut().enumerate() {
            records.clear();
            while let Some(view) =
                views[side].next_if(|view| view.origin().line <= ends[side] as u64)
            {
                records.push(Record { view, provenance: sides[side].provenance(view.origin()) });
            }
        }
        if method == Method::EqualFirst {
            take_out_equal(&mut gap, lens, tally);
        }
        if matches!(method, Method::InOrder | Method::EqualFirst) {
            for index in 0..gap[0].len().max(gap[1].len()) {
                Pair(gap.each_ref().map(|records| records.get(index).copied())).tally(lens, tally);
            }
            continue;
        }

        keyed.clear();
        for (side, records) in gap.iter().enumerate() {
            for &record in records {
                let (key, is_there) = key_of(record.view, keys);
                *if is_there { &mut *has_seen_key } else { &mut *has_missed_key } = true;
                keyed.push((key, side, record));
            }
        }
        keyed.sort_by_key(|&(key, ..)| key);
        for same_key in keyed.chunk_by(|a, b| a.0 == b.0) {
            if let (Method::Tentative, &[(key, 0, old), (_, 1, new)]) = (method, same_key) {
                Pair([Some(old), Some(new)]).tally(lens, tally);
                tentative.push(key);
                continue;
            }
            for &(key, side, Record { view, provenance }) in same_key {
                let start = leftover_text.len();
                leftover_text.push_str(view.whole().json());
                let (provenance, text) = (provenance.clone(), start..leftover_text.len());
                leftovers.push(Leftover { key, side, provenance, text });
            }
        }
    }
}

/// A hash of the record's key, and whether it has any part of it.
fn key_of(record: View<'_>, keys: &[Path]) -> (u64, bool) {
    let (mut hasher, mut is_there) = (FixedState::default().build_hasher(), false);
    for value in keys.iter().map(|path| record.value(path)) {
        value.hash(&mut hasher);
        is_there |= value.is_some();
    }
    (hasher.finish(), is_there)
}

/// Pairs the records that are equal by value, and leaves the others in the order of their logs.
fn take_out_equal(gap: &mut [Vec<Record<'_>>; 2], lens: &Lens, tally: &mut Tally) {
    gap.iter_mut().for_each(|records| records.sort_by_key(|record| record.provenance.ordinal));
    if gap[0].len() * gap[1].len() <= 1 {
        return;
    }
    let fingerprint = |record: &Record<'_>| {
        FixedState::default().hash_one(leaf_hashes(record.view.whole(), &lens.ignored))
    };
    let [old, new] = gap;
    let mut waiting: HashMap<u64, VecDeque<usize>> = HashMap::default();
    for (index, record) in new.iter().enumerate() {
        waiting.entry(fingerprint(record)).or_default().push_back(index);
    }
    let mut unpaired = Vec::from_iter(new.drain(..).map(Some));
    old.retain(|record| {
        let twin = waiting.get_mut(&fingerprint(record)).and_then(VecDeque::pop_front);
        twin.map(|twin| Pair([Some(*record), unpaired[twin].take()]).tally(lens, tally)).is_none()
    });
    new.extend(unpaired.into_iter().flatten());
}

/// An old record and a new one, of which one may be missing.
struct Pair<'a>([Option<Record<'a>>; 2]);

impl<'a> Pair<'a> {
    fn tally(&self, lens: &Lens, tally: &mut Tally) {
        let mut is_changed = false;
        let mut count =
            |difference: Difference<'_>| is_changed |= tally.count(lens, self, difference, None);
        if let [Some(old), Some(new)] = self.0 {
            old.view.compare(new.view, &mut count);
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
        (
            self.first().provenance.origin(),
            self.0[0].and(self.0[1]).map(|new| new.provenance.origin()),
        )
    }

    fn field(&self, key: &str) -> Option<Value<'_>> {
        self.first().view.value(key)
    }

    fn records(&self) -> [Option<Value<'_>>; 2] {
        self.0.map(|record| record.map(|record| record.view.whole()))
    }
}
