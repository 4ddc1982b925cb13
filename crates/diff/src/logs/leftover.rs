//! A record whose partner, if it has one, is in another gap. Only hashes and its place are kept.

use std::io::{self, Write};

use xxhash_rust::xxh3::xxh3_64;

use super::sorter::Item;
use super::work::Provenance;

/// The fields are in the order in which leftovers are sorted.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub struct Leftover {
    pub key: u64,
    /// Of its text. Two with one key, one hash and one length are taken to be equal.
    pub hash: u64,
    pub len: u32,
    /// Twice the number of lines before it in its log, and one more in the new log.
    rank: u64,
    input: u32,
    pub line: u64,
    /// In its input's file, or else among the texts that were set aside.
    pub offset: u64,
}

impl Leftover {
    /// Set in `input` if its text has been set aside.
    const IS_ASIDE: u32 = 1 << 31;

    #[inline]
    pub fn new(key: u64, side: usize, text: &[u8], provenance: &Provenance) -> Leftover {
        let Provenance { input, line, ordinal, offset, .. } = *provenance;
        let (hash, len) = (Leftover::hash_of(text), text.len() as u32);
        Leftover { key, hash, len, rank: ordinal * 2 + side as u64, input, line, offset }
    }

    #[inline]
    pub fn hash_of(text: &[u8]) -> u64 {
        xxh3_64(text)
    }

    #[inline]
    pub fn side(&self) -> usize {
        (self.rank % 2) as usize
    }

    #[inline]
    pub fn ordinal(&self) -> u64 {
        self.rank / 2
    }

    /// The index of its input in a list that goes with it.
    #[inline]
    pub fn input(&self) -> usize {
        (self.input & !Leftover::IS_ASIDE) as usize
    }

    #[inline]
    pub fn set_input(&mut self, index: u32) {
        self.input = self.input & Leftover::IS_ASIDE | index;
    }

    #[inline]
    pub fn is_aside(&self) -> bool {
        self.input & Leftover::IS_ASIDE != 0
    }

    /// Notes that its text is at `offset` among those that were set aside.
    pub fn set_aside(&mut self, offset: u64) {
        (self.input, self.offset) = (self.input | Leftover::IS_ASIDE, offset);
    }

    /// Those with the same number have their texts in the same file.
    #[inline]
    pub fn store(&self) -> u32 {
        self.input
    }

    /// Whether the two are on different sides, and have the same text.
    #[inline]
    pub fn is_twin_of(&self, other: &Leftover) -> bool {
        (self.key, self.hash, self.len) == (other.key, other.hash, other.len)
            && self.side() != other.side()
    }
}

impl Item for Leftover {
    const LEN: usize = 48;

    #[inline]
    fn write(self, out: &mut impl Write) -> io::Result<()> {
        let Leftover { key, hash, len, rank, input, line, offset } = self;
        let words = [key, hash, u64::from(len) << 32 | u64::from(input), rank, line, offset];
        out.write_all(words.map(u64::to_ne_bytes).as_flattened())
    }

    #[inline]
    fn read(bytes: &[u8]) -> Leftover {
        let [key, hash, halves, rank, line, offset] =
            std::array::from_fn(|word| u64::read(&bytes[word * 8..][..8]));
        Leftover { key, hash, len: (halves >> 32) as u32, rank, input: halves as u32, line, offset }
    }

    /// Keys are hashes and seldom come more than twice, so the rest is compared apart.
    fn sort(leftovers: &mut [Leftover]) {
        leftovers.sort_unstable_by_key(|leftover| leftover.key);
        leftovers.chunk_by_mut(|a, b| a.key == b.key).for_each(<[_]>::sort_unstable);
    }
}
