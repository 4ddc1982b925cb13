//! The IDs of one record, and their hashes.

use std::hash::BuildHasher;
use std::net::Ipv4Addr;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hmac::{Hmac, Mac};
use sareplay_parser::find_any;
use sha2::Sha256;

/// Many records have these, and they are nobody's.
const NOBODY: [&str; 4] = ["unknown", "undefined", "anonymous", "null"];

pub type Hasher = Hmac<Sha256>;

/// Hexadecimal digits between quotes.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub struct Hash([u8; 34]);

impl Hash {
    pub fn of(id: &str, hasher: &Hasher) -> Hash {
        let digest = hasher.clone().chain_update(id).finalize().into_bytes();
        let digit = |value: u8| value + if value < 10 { b'0' } else { b'a' - 10 };
        let mut json = [b'"'; _];
        for (digits, byte) in json[1..].as_chunks_mut().0.iter_mut().zip(&digest) {
            *digits = [digit(byte >> 4), digit(byte & 0xF)];
        }
        Hash(json)
    }

    #[inline]
    pub fn json(&self) -> &str {
        str::from_utf8(&self.0).expect("it is ASCII")
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        &self.json()[1..self.0.len() - 1]
    }
}

pub struct Ids<'a> {
    hasher: &'a Hasher,
    /// The IDs end to end, and where each is in that.
    text: String,
    entries: Vec<(Range<usize>, Hash)>,
    /// Places among the entries.
    table: HashTable<usize>,
    state: RandomState,
}

impl<'a> Ids<'a> {
    pub fn new(hasher: &'a Hasher) -> Ids<'a> {
        Ids {
            hasher,
            text: String::new(),
            entries: Vec::new(),
            table: HashTable::new(),
            state: RandomState::default(),
        }
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.entries.clear();
        self.table.clear();
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Hash)> {
        self.entries.iter().map(|(id, hash)| (&self.text[id.clone()], hash))
    }

    #[inline]
    pub fn get(&self, id: &str) -> Option<Hash> {
        let is_same = |&place: &usize| self.text[self.entries[place].0.clone()] == *id;
        self.table.find(self.state.hash_one(id), is_same).map(|&place| self.entries[place].1)
    }

    /// The hash of a text that is not taken for an ID.
    pub fn hash(&self, text: &str) -> Hash {
        Hash::of(text, self.hasher)
    }

    /// Notes `id`, and gives its hash.
    pub fn add(&mut self, id: &str) -> Hash {
        if let Some(hash) = self.get(id) {
            return hash;
        } else if NOBODY.iter().any(|word| id.eq_ignore_ascii_case(word)) {
            return self.hash(id);
        }
        for_each_core(id, |core| _ = self.add(core));
        let (start, hash) = (self.text.len(), self.hash(id));
        self.text.push_str(id);
        self.entries.push((start..self.text.len(), hash));
        let rehash =
            |&place: &usize| self.state.hash_one(&self.text[self.entries[place].0.clone()]);
        self.table.insert_unique(self.state.hash_one(id), self.entries.len() - 1, rehash);
        hash
    }
}

/// Visits what identifies someone without the rest of `id`: each address of a list, without its
/// port, and a mobile number without China's code.
#[inline]
fn for_each_core(id: &str, mut visit: impl FnMut(&str)) {
    if find_any(id.as_bytes(), *b", :").is_some() {
        id.split([',', ' ', ':'])
            .filter(|part| part.parse::<Ipv4Addr>().is_ok())
            .for_each(&mut visit);
    }
    if let Some(number) = id.trim_start_matches(['+', '0']).strip_prefix("86") {
        let number = number.trim_start_matches([' ', '-']);
        if number.len() == 11 && number.starts_with('1') && number.parse::<u64>().is_ok() {
            visit(number);
        }
    }
}
