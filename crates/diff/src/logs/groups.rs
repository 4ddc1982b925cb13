//! The second pass: makes a gap of the leftovers of each key.

use std::io;
use std::ops::Range;

use sareplay_engine::{Error, Options};

use super::leaf_hasher::LeafHasher;
use super::leftover::Leftover;
use super::pairing::pair_equal_first;
use super::sorter::Sorted;
use super::texts::{Texts, temporary_error};
use super::work::{Side, Work};
use crate::Lens;

/// So many are put in the order of their files at a time, which makes for fewer and larger reads.
const BATCH_LEN: usize = 400_000;
/// The most differing records that one key may have.
const MAX_GROUP_LEN: usize = 1_000_000;
/// A group with more text is paired here, so that no worker need hold all of it.
const MAX_GAP_BYTES: usize = 2 << 20;

pub struct Groups<'a> {
    sorted: Sorted<Leftover>,
    texts: &'a Texts,
    lens: &'a Lens,
    options: &'a Options,
    batch: Vec<Leftover>,
    /// The groups in that batch, from the last to be handed over.
    gaps: Vec<Range<u32>>,
}

impl<'a> Groups<'a> {
    pub fn new(
        sorted: Sorted<Leftover>,
        texts: &'a Texts,
        lens: &'a Lens,
        options: &'a Options,
    ) -> Groups<'a> {
        Groups { sorted, texts, lens, options, batch: Vec::new(), gaps: Vec::new() }
    }

    /// Gives `work` leftovers to fetch, and tells `meet` of their keys. Says how many bytes they
    /// have, or gives `None` if there were none left.
    pub fn fill(
        &mut self,
        work: &mut Work,
        meet: impl FnMut(u64) -> io::Result<()>,
    ) -> Result<Option<usize>, Error> {
        if self.gaps.is_empty() {
            if self.sorted.peek().is_none() {
                return Ok(None);
            }
            work.tally.records.same += self.next_batch(meet)?;
        }
        let (mut len, mut ends) = (0, [0, 0]);
        while len < Work::FULL_LEN
            && let Some(gap) = self.gaps.pop()
        {
            for leftover in &self.batch[gap.start as usize..gap.end as usize] {
                work.leftovers.push(*leftover);
                ends[leftover.side()] += 1;
                len += leftover.len as usize + Work::LINE_WEIGHT;
            }
            work.gaps.push(ends);
        }
        Ok(Some(len))
    }

    /// Says how many pairs it has left out because their bytes are equal.
    fn next_batch(&mut self, mut meet: impl FnMut(u64) -> io::Result<()>) -> Result<u64, Error> {
        let mut same = 0;
        self.batch.clear();
        // Pairs that are left out count too, so that a stop is noticed.
        while self.batch.len() < BATCH_LEN
            && same < 4 * BATCH_LEN as u64
            && let Some(&Leftover { key, .. }) = self.sorted.peek()
        {
            meet(key).map_err(temporary_error)?;
            let start = self.batch.len();
            while let Some(leftover) =
                self.sorted.next_if(|it| it.key == key).map_err(temporary_error)?
            {
                // Twins are neighbours.
                if self.batch.pop_if(|last| last.is_twin_of(&leftover)).is_some() {
                    same += 1;
                } else if self.batch.len() - start < MAX_GROUP_LEN {
                    self.batch.push(leftover);
                } else {
                    let why = "over a million differing records have the key of this one; add another --key";
                    return Err(Error::input_at(self.texts.name(&leftover), leftover.line, why));
                }
            }
            self.add_group(start)?;
        }
        let first_of = |gap: &Range<u32>| {
            let members = self.batch[gap.start as usize..gap.end as usize].iter();
            members.map(|it| (it.side(), it.ordinal())).min()
        };
        self.gaps.sort_by_cached_key(|gap| std::cmp::Reverse(first_of(gap)));
        Ok(same)
    }

    /// Makes gaps of the leftovers from `start` on.
    fn add_group(&mut self, start: usize) -> Result<(), Error> {
        let group = &mut self.batch[start..];
        let len: usize = group.iter().map(|it| it.len as usize + Work::LINE_WEIGHT).sum();
        if len <= MAX_GAP_BYTES || group.len() <= 2 {
            self.gaps.extend((len > 0).then_some(start as u32..(start + group.len()) as u32));
            return Ok(());
        }
        group.sort_unstable_by_key(|it| (it.side(), it.ordinal()));
        let (old, new) = group.split_at(group.partition_point(|it| it.side() == 0));
        let fingerprints = |leftovers| fingerprints(leftovers, self.texts, self.lens, self.options);
        let (pairs, old_len) =
            (pair_equal_first([&fingerprints(old)?, &fingerprints(new)?]), old.len());

        let (mut places, mut end) = (vec![0; group.len()], 0);
        for [old, new] in pairs {
            let first = end;
            for index in old.into_iter().chain(new.map(|index| index + old_len as u32)) {
                (places[index as usize], end) = (end, end + 1);
            }
            self.gaps.push(start as u32 + first..start as u32 + end);
        }
        // In place, since a second copy would not fit the memory.
        for index in 0..group.len() {
            while places[index] as usize != index {
                let place = places[index] as usize;
                group.swap(index, place);
                places.swap(index, place);
            }
        }
        Ok(())
    }
}

fn fingerprints(
    mut leftovers: &[Leftover],
    texts: &Texts,
    lens: &Lens,
    options: &Options,
) -> Result<Vec<u64>, Error> {
    let (mut all, mut hasher) =
        (Vec::with_capacity(leftovers.len()), LeafHasher::new(lens.unpaired()));
    while !leftovers.is_empty() {
        options.check_stop()?;
        let (mut side, mut count, mut len) = (Side::default(), 0, 0);
        while count < leftovers.len() && len < Work::FULL_LEN {
            (len, count) = (len + leftovers[count].len as usize + Work::LINE_WEIGHT, count + 1);
        }
        texts.fetch(leftovers.split_off(..count).unwrap_or_default().iter(), &mut side)?;
        side.chunk.parse();
        all.extend(side.chunk.records().map(|record| hasher.fingerprint(record.indexed())));
    }
    Ok(all)
}
