//! Hashes records by value: key order, white space and spelling make no difference.
//!
//! A *leaf* is a field that holds no further field.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use sareplay_core::{Indexed, Patterns, path};

pub struct LeafHasher<'a> {
    ignored: &'a Patterns,
    /// The path of the present field. It is kept only if something is ignored.
    path: String,
    /// A hash of each leaf so far, or 0 if a repeat of its key hides it.
    leaves: Vec<u64>,
    /// For each member so far of the objects that are open, a hash of its path and its first leaf.
    members: Vec<(u64, usize)>,
}

impl<'a> LeafHasher<'a> {
    pub fn new(ignored: &'a Patterns) -> LeafHasher<'a> {
        LeafHasher { ignored, path: String::new(), leaves: Vec::new(), members: Vec::new() }
    }

    /// A hash of the path and value of each leaf of `record` that is not ignored.
    pub fn leaves(&mut self, record: Indexed<'_>) -> impl Iterator<Item = u64> {
        self.leaves.clear();
        self.add(record, 0);
        self.leaves.iter().copied().filter(|&leaf| leaf != 0)
    }

    /// A hash that records share if they are equal by value.
    pub fn fingerprint(&mut self, record: Indexed<'_>) -> u64 {
        self.leaves(record).fold(0, u64::wrapping_add)
    }

    #[inline(always)]
    fn add(&mut self, field: Indexed<'_>, path_hash: u64) {
        let is_leaf = !field.is_object() || !self.add_members(field, path_hash);
        if is_leaf && !self.ignored.matches(&self.path) {
            self.leaves.push(FixedState::default().hash_one((path_hash, field.value)));
        }
    }

    /// Says whether there were any.
    fn add_members(&mut self, object: Indexed<'_>, parent_hash: u64) -> bool {
        let (first, parent_len) = (self.members.len(), self.path.len());
        // One bit for each key. Only if two share a bit can a key be repeated.
        let (mut bits, mut may_repeat) = ([0_u64; 32], false);
        object.for_each_member(
            #[inline(always)]
            |key, member| {
                let hash = FixedState::default().hash_one((parent_hash, &*key));
                let (word, bit) = (&mut bits[(hash >> 59) as usize], 1 << (hash % 64));
                may_repeat |= *word & bit != 0;
                *word |= bit;
                self.members.push((hash, self.leaves.len()));
                if !self.ignored.is_empty() {
                    self.path.truncate(parent_len);
                    path::push(&mut self.path, &key);
                }
                self.add(member, hash);
            },
        );
        if may_repeat {
            self.hide_repeated(first);
        }
        let has_members = self.members.len() > first;
        self.members.truncate(first);
        self.path.truncate(parent_len);
        has_members
    }

    /// Of the members from `first` on that have one key, the last one counts.
    fn hide_repeated(&mut self, first: usize) {
        let (mut later, mut end) = (foldhash::HashSet::default(), self.leaves.len());
        later.reserve(self.members.len() - first);
        for &(hash, start) in self.members[first..].iter().rev() {
            if !later.insert(hash) {
                self.leaves[start..end].fill(0);
            }
            end = start;
        }
    }
}

#[cfg(test)]
mod tests {
    use sareplay_core::{Json, Patterns};

    use super::LeafHasher;

    #[test]
    fn records_share_a_fingerprint_only_if_they_are_equal_by_value() {
        let ignored = Patterns::new(&["p.noise"]).unwrap();
        let of =
            |json| LeafHasher::new(&ignored).fingerprint(Json::parse(json).unwrap().value().into());
        let record = of(r#"{"a":1,"p":{"b":"x","c":{},"noise":1}}"#);
        assert_eq!(record, of(r#"{"p":{"c":{},"noise":{"z":2},"\u0062":"x"},"a":1.0}"#));
        assert_eq!(record, of(r#"{"a":{"z":2},"p":{"b":0,"b":"x","c":{}},"a":1}"#));
        assert_ne!(record, of(r#"{"a":1,"p":{"b":"x"}}"#));
        assert_ne!(record, of(r#"{"a":1,"b":"x","p":{"c":{}}}"#));
        assert_ne!(record, of(r#"{"a":"x","p":{"b":1,"c":{}}}"#));
    }
}
