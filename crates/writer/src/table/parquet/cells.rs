//! The values of one column in a row group, as JSON. While they repeat, each is kept only once.

use std::hash::BuildHasher;
use std::mem;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use sareplay_core::{Kind, Value};
use sareplay_parser::same_bytes;

/// A dictionary of so many entries is given up, if they are most of the values so far.
const TRIAL_LEN: usize = 2048;
/// One of so many is given up anyway.
const MAX_ENTRIES: usize = 1 << 15;

#[derive(Default)]
pub struct Cells {
    /// The rows that have a value.
    rows: Vec<u32>,
    entries: Entries,
    /// The entry of each value, unless `is_plain`.
    indexes: Vec<u16>,
    /// Whether each value has an entry of its own.
    is_plain: bool,
    dictionary: HashTable<u16>,
    hasher: RandomState,
}

#[derive(Default)]
struct Entries {
    text: String,
    ends: Vec<u32>,
}

impl Entries {
    #[inline(always)]
    fn range(&self, index: usize) -> Range<usize> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        start as usize..self.ends[index] as usize
    }

    #[inline(always)]
    fn get(&self, index: usize) -> &str {
        &self.text[self.range(index)]
    }

    #[inline(always)]
    fn bytes(&self, index: usize) -> &[u8] {
        &self.text.as_bytes()[self.range(index)]
    }

    #[inline(always)]
    fn push(&mut self, json: &str) {
        self.text.push_str(json);
        self.ends.push(self.text.len() as u32);
    }
}

impl Cells {
    /// Rows come in order. Of two values for one, the last counts.
    #[inline(always)]
    pub fn set(&mut self, row: u32, value: Value<'_>) {
        if self.rows.last() == Some(&row) {
            self.pop();
        }
        if value.kind() == Kind::Null {
            return;
        }
        self.rows.push(row);
        let json = value.json();
        if self.is_plain {
            return self.entries.push(json);
        }
        let hash = self.hasher.hash_one(json.as_bytes());
        for &index in self.dictionary.iter_hash(hash) {
            if same_bytes(self.entries.bytes(index.into()), json.as_bytes()) {
                return self.indexes.push(index);
            }
        }
        self.add_entry(json, hash);
    }

    #[inline(never)]
    fn add_entry(&mut self, json: &str, hash: u64) {
        let Cells { entries, indexes, dictionary, hasher, .. } = self;
        let len = entries.ends.len();
        entries.push(json);
        indexes.push(len as u16);
        let rehash = |&it: &u16| hasher.hash_one(entries.get(it.into()).as_bytes());
        dictionary.insert_unique(hash, len as u16, rehash);
        if len == MAX_ENTRIES || (len >= TRIAL_LEN && len * 4 > indexes.len() * 3) {
            let distinct = mem::take(entries);
            indexes.drain(..).for_each(|index| entries.push(distinct.get(index.into())));
            self.is_plain = true;
        }
    }

    #[cold]
    fn pop(&mut self) {
        self.rows.pop();
        if self.indexes.pop().is_none() {
            self.entries.ends.pop();
            self.entries.text.truncate(self.entries.ends.last().map_or(0, |&end| end as usize));
        }
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        let Cells { rows, entries, indexes, .. } = self;
        entries.text.len() + 4 * (rows.len() + entries.ends.len()) + 2 * indexes.len()
    }

    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = Value<'_>> {
        (0..self.entries.ends.len()).map(|index| Value::from_valid(self.entries.get(index)))
    }

    /// The entry of each value, unless each has its own.
    pub fn indexes(&self) -> Option<&[u16]> {
        (!self.is_plain && !self.indexes.is_empty()).then_some(&self.indexes)
    }
}
