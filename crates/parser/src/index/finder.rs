//! Finds a set of keys in all the records of a text, in one sweep.
//!
//! Three sieves, each finer and dearer than the last, keep the work for a key that nobody wants
//! small: its length, its last four bytes, and then all of it with its parent. Records differ at
//! random in which keys they have, so hardly anything here branches.

use std::cell::Cell;
use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd, dispatch, u8x32};

use super::Index;
use super::bits::{STRIPE, Stream};
use super::marks::Marks;
use crate::{Container, Document};

const SIEVE_BITS: u32 = 13;
/// The text around the end of a key that is looked at: this much before its closing quote, and
/// four bytes from there on.
const BEFORE: usize = 32;

/// A key to find.
pub struct Key {
    /// The column of the object that it is in, or 0 for a record itself.
    pub parent: u32,
    /// Its text, which [`Finder::takes`].
    pub name: String,
}

/// Finds keys. Each has a *column*, which is its place among them, from 1.
pub struct Finder {
    /// By column, after one that stands for none.
    entries: Vec<Entry>,
    lengths: Vec<usize>,
    /// By the hash of four bytes, the first column whose key may end so.
    sieve: Box<[u16; 1 << SIEVE_BITS]>,
    /// By node.
    scopes: Vec<Scope>,
}

#[derive(Default)]
struct Entry {
    /// The key with its opening quote, and the last bytes of that.
    quoted: Vec<u8>,
    ending: [u8; BEFORE],
    /// A bit for each byte of the ending that the key does not reach.
    unused: u32,
    /// As in a [`Scope`].
    parent: u32,
    /// The next column with the same place in the sieve, if any.
    next: u16,
}

/// What a container is to the finder. By default it is nothing.
#[derive(Clone, Copy, Default)]
struct Scope {
    /// Where the row of its record starts.
    row: u32,
    /// One more than its column.
    parent: u32,
}

impl Finder {
    /// Whether it can find a key with this `name`.
    pub fn takes(name: &str) -> bool {
        (1..63).contains(&name.len()) && crate::string::escape(name) == name
    }

    /// A parent must come before its members.
    pub fn new(keys: &[Key]) -> Finder {
        let mut lengths = Vec::from_iter(keys.iter().map(|key| key.name.len()));
        lengths.sort_unstable();
        lengths.dedup();
        let (mut sieve, mut entries) = (Box::new([0; _]), vec![Entry::default()]);
        for (column, Key { parent, name }) in (1..).zip(keys) {
            let quoted = [b"\"", name.as_bytes()].concat();
            let padded = [&[0; BEFORE][..], &quoted].concat();
            let ending = *padded.last_chunk().expect("it is long enough");
            let unused = u32::MAX.checked_shr(quoted.len() as u32).unwrap_or(0);
            let next = std::mem::replace(&mut sieve[sieve_index(&padded)], column);
            entries.push(Entry { quoted, ending, unused, parent: parent + 1, next });
        }
        Finder { entries, lengths, sieve, scopes: Vec::new() }
    }

    /// The length of a row: a cell for each key, after one that is the caller's.
    #[inline]
    pub fn width(&self) -> usize {
        self.entries.len()
    }

    /// Fills in a row of `cells` for each of the `records`, which each come with its number, from 1.
    /// A cell gets the offset of its key's value, and stays 0 if there is none. The first cells are
    /// left with any content. No key of the document may have an escape.
    ///
    /// Gives the rows that are of no use: their records have a key twice, or odd space after one.
    pub fn find(
        &mut self,
        document: &Document,
        records: impl Iterator<Item = (u32, Container)>,
        cells: &[Cell<u32>],
    ) -> Vec<u32> {
        let (index, text, width) =
            (&document.index, document.text().as_bytes(), self.width() as u32);
        self.scopes.clear();
        self.scopes.resize(index.nesting.nodes.len(), Scope::default());
        for (number, record) in records {
            self.scopes[record.index()] = Scope { row: number * width, parent: 1 };
        }
        let (mut irregular, mut marks, mut candidates) =
            (Vec::new(), Marks::default(), [(0, 0); STRIPE / 2]);
        dispatch!(Level::new(), simd => {
            for base in (0..text.len()).step_by(STRIPE) {
                let words = (text.len() - base).min(STRIPE).div_ceil(64);
                let ends = marks.of(simd, base, &self.of_right_length(index, base).0[..words]);
                let mut count = 0;
                for &end in ends {
                    let column = self.sieve[sieve_index(&text[..end as usize])];
                    candidates[count % (STRIPE / 2)] = (end, column);
                    count += usize::from(column != 0);
                }
                self.settle(simd, document, &candidates[..count], cells, &mut irregular);
            }
        });
        irregular.into_iter().map(|row| row / width).collect()
    }

    /// The closing quotes of those keys of a stripe that are as long as one of ours.
    #[inline(always)]
    fn of_right_length(&self, index: &Index, base: usize) -> Stream {
        let (all_starts, number) = (index.key_starts.stripes(), base / STRIPE);
        let mut starts = [0; STRIPE / 64 + 1];
        starts[0] = number.checked_sub(1).map_or(0, |earlier| all_starts[earlier][STRIPE / 64 - 1]);
        starts[1..].copy_from_slice(&all_starts[number]);
        let mut fits = Stream::default();
        for len in &self.lengths {
            for (at, word) in fits.0.iter_mut().enumerate() {
                *word |= starts[at + 1] << (len + 1) | starts[at] >> (63 - len);
            }
        }
        fits.0
            .iter_mut()
            .zip(&index.key_ends.stripes()[number])
            .for_each(|(word, ends)| *word &= ends);
        fits
    }

    #[inline(always)]
    fn settle<S: Simd>(
        &mut self,
        simd: S,
        document: &Document,
        candidates: &[(u32, u16)],
        cells: &[Cell<u32>],
        irregular: &mut Vec<u32>,
    ) {
        let (index, text) = (&document.index, document.text().as_bytes());
        let (entries, scopes, owners) =
            (&self.entries[..], &mut self.scopes[..], &index.nesting.owners[..]);
        let mut padded = [0; _];
        for &(end, mut column) in candidates {
            let end = end as usize;
            let around = text.get(end.wrapping_sub(BEFORE)..).and_then(<[u8]>::first_chunk);
            let [ending @ .., _, colon, first, second] =
                around.unwrap_or_else(|| pad(text, end, &mut padded));
            let stops = index.stops.before(end);
            let scope = scopes[owners[stops] as usize];
            let is_ours = loop {
                let entry = &entries[usize::from(column)];
                let equal = u8x32::load_array_ref(simd, ending)
                    .simd_eq(u8x32::load_array_ref(simd, &entry.ending));
                let is_ours = (equal.to_bitmask() as u32 | entry.unused == u32::MAX)
                    & (scope.parent == entry.parent)
                    & (entry.quoted.len() <= BEFORE || text[..end].ends_with(&entry.quoted));
                if select_unpredictable(is_ours, 0, entry.next) == 0 {
                    break is_ours;
                }
                column = entry.next;
            };
            let column = select_unpredictable(is_ours, column.into(), 0);
            let (value, start) =
                if *first == b' ' { (end + 3, *second) } else { (end + 2, *first) };
            let earlier = cells[(scope.row + column) as usize].replace(value as u32);
            if select_unpredictable(
                is_ours,
                earlier | u32::from((*colon != b':') | (start <= b' ')),
                0,
            ) != 0
            {
                irregular.push(scope.row);
            }
            // The next stop is the brace of this value.
            if (start == b'{') & is_ours {
                scopes[owners[stops + 1] as usize] = Scope { row: scope.row, parent: column + 1 };
            }
        }
    }
}

/// For a key at either end of the text.
#[cold]
fn pad<'a>(text: &[u8], end: usize, padded: &'a mut [u8; BEFORE + 4]) -> &'a [u8; BEFORE + 4] {
    *padded =
        std::array::from_fn(|at| text.get((end + at).wrapping_sub(BEFORE)).copied().unwrap_or(0));
    padded
}

/// `text` ends with a key. What comes before the opening quote of a short one must not count.
#[inline(always)]
fn sieve_index(text: &[u8]) -> usize {
    let ending = match text.last_chunk() {
        Some(&bytes) => u32::from_le_bytes(bytes),
        None => text.iter().fold(0, |ending, &byte| ending >> 8 | u32::from(byte) << 24),
    };
    let is_short = (ending >> 8) as u8 == b'"' || (ending >> 16) as u8 == b'"';
    let ending = select_unpredictable(is_short, ending >> 16, ending);
    (ending.wrapping_mul(0x9E37_79B1) >> (32 - SIEVE_BITS)) as usize
}
