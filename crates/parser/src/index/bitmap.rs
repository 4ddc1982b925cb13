use std::ops::Range;

use super::bits::STRIPE;

/// One bit for each byte of a whole text.
#[derive(Default)]
pub struct Bitmap(Vec<u64>);

/// A bitmap that can count its bits at once.
#[derive(Default)]
pub struct Ranked {
    /// Each word, and how many bits the ones before it have.
    words: Vec<(u64, u32)>,
    count: u32,
}

impl Ranked {
    pub fn clear(&mut self) {
        self.words.clear();
        self.count = 0;
    }

    #[inline(always)]
    pub fn extend(&mut self, words: &[u64]) {
        let mut count = self.count;
        self.words.extend(words.iter().map(|&word| {
            count += word.count_ones();
            (word, count - word.count_ones())
        }));
        self.count = count;
    }

    /// How many bits are set before `offset`.
    #[inline(always)]
    pub fn before(&self, offset: usize) -> usize {
        let (word, before) = self.words[offset / 64];
        (before + (word & !(u64::MAX << (offset % 64))).count_ones()) as usize
    }
}

impl Bitmap {
    pub(super) fn stripes(&self) -> &[[u64; STRIPE / 64]] {
        self.0.as_chunks().0
    }

    pub(super) fn resize(&mut self, bits: usize) {
        // A shifted read may look beyond the last word.
        self.0.resize(bits.next_multiple_of(STRIPE) / 64 + 2, 0);
    }

    /// The words of the stripe at `base`.
    #[inline(always)]
    pub(super) fn stripe_mut(&mut self, base: usize) -> &mut [u64; STRIPE / 64] {
        self.0[base / 64..].first_chunk_mut().expect("it has whole stripes")
    }

    /// The 64 bits from `start` on. No branch depends on where in a word that is.
    #[inline(always)]
    pub fn window(&self, start: usize) -> u64 {
        let &[low, high] = self.0[start / 64..].first_chunk().expect("a spare word follows");
        shifted(low, high, start % 64)
    }

    #[inline(always)]
    pub fn has(&self, offset: usize) -> bool {
        self.0[offset / 64] >> (offset % 64) & 1 == 1
    }

    /// The first set bit from `start` on, of which there must be one.
    #[inline(always)]
    pub fn next(&self, mut start: usize) -> usize {
        loop {
            match self.window(start) {
                0 => start += 64,
                bits => return start + bits.trailing_zeros() as usize,
            }
        }
    }

    /// The last set bit up to `end`, of which there must be one.
    #[inline(always)]
    pub fn previous(&self, end: usize) -> usize {
        let (mut index, mut word) = (end / 64, self.0[end / 64] & u64::MAX >> (63 - end % 64));
        while word == 0 {
            index -= 1;
            word = self.0[index];
        }
        index * 64 + word.ilog2() as usize
    }

    /// The first set bit from `start` on, or `end` if there is none before that.
    #[inline(always)]
    pub fn next_before(&self, mut start: usize, end: usize) -> usize {
        while start < end {
            match self.window(start) {
                0 => start += 64,
                bits => return end.min(start + bits.trailing_zeros() as usize),
            }
        }
        end
    }

    /// Visits each set bit in `range` for which `other` has the bit `distance` further on.
    #[inline(always)]
    pub fn for_each_pair(
        &self,
        other: &Bitmap,
        distance: usize,
        range: Range<usize>,
        mut visit: impl FnMut(usize),
    ) {
        if range.is_empty() {
            return;
        }
        let (first, end) = (range.start / 64, range.end.div_ceil(64));
        let (words, others) = (&self.0[..end], &other.0[distance / 64..][..=end]);
        let mut index = first;
        while let Some((found, mut pairs)) = next_pairs(words, others, distance % 64, index) {
            while pairs != 0 {
                let offset = found * 64 + pairs.trailing_zeros() as usize;
                if range.contains(&offset) {
                    visit(offset);
                }
                pairs &= pairs - 1;
            }
            index = found + 1;
        }
    }
}

/// The first word from `index` on that has a pair. As a loop of its own, it stays in registers.
#[inline(always)]
fn next_pairs(words: &[u64], others: &[u64], shift: usize, index: usize) -> Option<(usize, u64)> {
    let others = &others[..=words.len()];
    (index..words.len())
        .map(|index| (index, words[index] & shifted(others[index], others[index + 1], shift)))
        .find(|&(_, pairs)| pairs != 0)
}

#[inline(always)]
fn shifted(low: u64, high: u64, by: usize) -> u64 {
    ((u128::from(high) << 64 | u128::from(low)) >> (by % 64)) as u64
}
