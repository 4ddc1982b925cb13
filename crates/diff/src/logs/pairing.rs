//! Pairs the records of each gap, and compares them.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;
use sareplay_core::{Differences, Path, View};

use super::judge::{Pair, Record};
use super::leaf_hasher::LeafHasher;
use super::leftover::Leftover;
use super::work::Work;
use super::{in_step, tentative};
use crate::Lens;

/// How the records of a gap pair.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Method {
    InOrder,
    /// Two that have one key and one place pair, for now. The others are left over. Without
    /// fingerprints, such pairs can be shown right only if no key comes twice.
    Tentative {
        takes_fingerprints: bool,
    },
    /// All are left over.
    Deferred,
    /// All have one key. Equal ones pair first, and then the others in order.
    EqualFirst,
}

pub fn compare(work: &mut Work, method: Method, keys: &[Path], lens: &Lens) {
    work.sides[0].chunk.parse();
    work.settled.clear();
    work.settled.resize(work.sides[0].provenances.len(), false);
    // A list must be in the order of the records.
    if method != Method::Deferred && !work.is_unordered && lens.listed.is_none() {
        in_step::settle(work, method, keys, lens);
    }
    work.sides[1].chunk.parse();
    compare_rest(work, method, keys, lens);
}

fn compare_rest(work: &mut Work, method: Method, keys: &[Path], lens: &Lens) {
    let Work { sides, gaps, settled, tally, claims, leftovers, leftover_text, .. } = work;
    tally.records.rejected += sides.iter().map(|side| side.chunk.counts().rejected).sum::<u64>();
    let mut views = sides.each_ref().map(|side| side.chunk.records().peekable());
    let (mut gap, mut keyed) = ([Vec::new(), Vec::new()], Vec::new());
    let mut room = Differences::default();
    let mut judge = |records| Pair(records).judge(lens, tally, &mut room);
    let mut hasher = LeafHasher::new(lens.unpaired());
    let mut fingerprint = |record: &Record<'_>| hasher.fingerprint(record.view.indexed());
    let is_tentative = matches!(method, Method::Tentative { .. });
    let takes_fingerprints = method == Method::Tentative { takes_fingerprints: true };

    for ends in &*gaps {
        for (index, (records, side)) in gap.iter_mut().zip(&*sides).enumerate() {
            records.clear();
            while let Some(view) = views[index].next_if(|it| it.origin().line <= ends[index] as u64)
            {
                if index == 1 || !settled[view.origin().line as usize - 1] {
                    records.push(Record::new(view, side));
                }
            }
        }
        if method == Method::EqualFirst && gap[0].len() + gap[1].len() > 2 {
            gap.iter_mut().for_each(|records| records.sort_by_key(|it| it.provenance.ordinal));
            let [old, new] =
                gap.each_ref().map(|records| Vec::from_iter(records.iter().map(&mut fingerprint)));
            for indexes in pair_equal_first([&old, &new]) {
                judge([0, 1].map(|side| indexes[side].map(|it| gap[side][it as usize])));
            }
            continue;
        } else if matches!(method, Method::InOrder | Method::EqualFirst) {
            for index in 0..gap[0].len().max(gap[1].len()) {
                judge([gap[0].get(index).copied(), gap[1].get(index).copied()]);
            }
            continue;
        }

        keyed.clear();
        for (side, records) in gap.iter().enumerate() {
            for (index, record) in records.iter().enumerate() {
                let (key, is_there) = key_of(record.view, keys);
                work.has_seen_key |= is_there;
                work.has_missed_key |= !is_there;
                keyed.push((key, side, index));
            }
        }
        let mut pair = |key: u64, old: usize, new: usize| {
            let records = [gap[0][old], gap[1][new]];
            judge(records.map(Some));
            let fingerprints = takes_fingerprints.then(|| records.each_ref().map(&mut fingerprint));
            tentative::claim(key, fingerprints, claims);
        };
        // Records in step pair with no sorting.
        let (old, new) = keyed.split_at(gap[0].len());
        let in_step = old.iter().zip(new).take_while(|(old, new)| old.0 == new.0).count();
        if is_tentative && in_step * 2 == keyed.len() {
            for (index, &(key, ..)) in old.iter().enumerate() {
                pair(key, index, index);
            }
            continue;
        }
        let may_pair = is_tentative && !work.is_unordered;
        if may_pair {
            keyed.sort_unstable();
        }
        for same_key in keyed.chunk_by(|a, b| may_pair && a.0 == b.0) {
            if let &[(key, 0, old), (_, 1, new)] = same_key {
                pair(key, old, new);
                continue;
            }
            for &(key, side, index) in same_key {
                leftovers.push(leave_over(gap[side][index], (key, side), leftover_text));
            }
        }
    }
}

/// Adds the record's text to `texts`, unless its file has it.
#[inline]
fn leave_over(record: Record<'_>, (key, side): (u64, usize), texts: &mut Vec<u8>) -> Leftover {
    let text = record.side.chunk.source(record.view.place() as usize);
    let mut leftover = Leftover::new(key, side, text, record.provenance);
    if record.side.inputs[leftover.input()].file.is_none() || leftover.len != record.provenance.len
    {
        leftover.set_aside(texts.len() as u64);
        texts.extend_from_slice(text);
    }
    leftover
}

/// A hash of the record's key, and whether it has any part of it.
pub fn key_of(record: View<'_>, keys: &[Path]) -> (u64, bool) {
    let (mut hasher, mut is_there) = (FixedState::default().build_hasher(), false);
    for value in keys.iter().map(|path| record.value(path)) {
        value.hash(&mut hasher);
        is_there |= value.is_some();
    }
    (hasher.finish(), is_there)
}

/// Pairs the indexes of old and new records: first those with equal `fingerprints`, and then the
/// others in order.
pub fn pair_equal_first(fingerprints: [&[u64]; 2]) -> Vec<[Option<u32>; 2]> {
    let [old, new] = fingerprints;
    let [mut olds, mut news] = fingerprints.map(|all| {
        let mut indexes = Vec::from_iter(0..all.len() as u32);
        indexes.sort_by_key(|&index| all[index as usize]);
        indexes.into_iter().peekable()
    });
    let (mut pairs, mut left) = (Vec::new(), [Vec::new(), Vec::new()]);
    while let (Some(&a), Some(&b)) = (olds.peek(), news.peek()) {
        match old[a as usize].cmp(&new[b as usize]) {
            Ordering::Equal => pairs.push([olds.next(), news.next()]),
            Ordering::Less => left[0].extend(olds.next()),
            Ordering::Greater => left[1].extend(news.next()),
        }
    }
    left[0].extend(olds);
    left[1].extend(news);
    pairs.sort_unstable();
    left.iter_mut().for_each(|indexes| indexes.sort_unstable());
    let rest = 0..left[0].len().max(left[1].len());
    pairs.extend(rest.map(|index| [left[0].get(index).copied(), left[1].get(index).copied()]));
    pairs
}
