//! Hashes records by value: key order, white space and spelling make no difference.
//!
//! A *leaf* is a field that holds no further field.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;
use sareplay_core::{Difference, Indexed, Patterns, Value, path};
use sareplay_parser::{same_bytes, with_newest_instructions};

/// In an object with fewer members, a key that may be repeated is looked for at once.
const FEW_MEMBERS: usize = 256;
/// So many paths of differences keep their hashes, since most pairs differ in the same few.
const MAX_CHANGED: usize = 16;

pub struct LeafHasher<'a> {
    ignored: &'a Patterns,
    /// The path of the present field. It is kept only if something is ignored.
    path: String,
    /// A hash of each leaf so far, or 0 if a repeat of its key hides it.
    leaves: Vec<u64>,
    /// For each member so far of the objects that are open, a hash of its path and its first leaf.
    members: Vec<(u64, usize)>,
    /// The first paths that have had a difference, with their hashes.
    changed: Vec<(String, u64)>,
}

impl<'a> LeafHasher<'a> {
    pub fn new(ignored: &'a Patterns) -> LeafHasher<'a> {
        LeafHasher {
            ignored,
            path: String::new(),
            leaves: Vec::new(),
            members: Vec::new(),
            changed: Vec::new(),
        }
    }

    /// A hash of the path and value of each leaf of `record` that is not ignored.
    pub fn leaves(&mut self, record: Indexed<'_>) -> impl Iterator<Item = u64> {
        self.path.clear();
        self.leaves_of(record, 0)
    }

    /// A hash that records share if they are equal by value.
    pub fn fingerprint(&mut self, record: Indexed<'_>) -> u64 {
        self.leaves(record).fold(0, u64::wrapping_add)
    }

    /// What `difference` adds to the fingerprint of its record. The objects around it must be
    /// empty on neither side.
    pub fn change(&mut self, Difference { path, before, after }: Difference<'_>) -> u64 {
        let path_hash = self.hash_of_changed(path);
        if !self.ignored.is_empty() {
            path.clone_into(&mut self.path);
        }
        let mut sum =
            |value: Value<'_>| self.leaves_of(value.into(), path_hash).fold(0, u64::wrapping_add);
        after.map_or(0, &mut sum).wrapping_sub(before.map_or(0, sum))
    }

    fn hash_of_changed(&mut self, path: &str) -> u64 {
        let known = self.changed.iter().find(|(it, _)| same_bytes(it.as_bytes(), path.as_bytes()));
        if let Some(&(_, hash)) = known {
            return hash;
        }
        let keys = path::segments(path).map(path::unescape);
        let hash = keys.fold(0, |parent, key| hash_of_path(parent, &key));
        if self.changed.len() < MAX_CHANGED {
            self.changed.push((path.to_owned(), hash));
        }
        hash
    }

    #[inline]
    fn leaves_of(
        &mut self,
        field: Indexed<'_>,
        path_hash: u64,
    ) -> impl Iterator<Item = u64> + use<'_> {
        self.leaves.clear();
        self.add(field, path_hash);
        self.leaves.iter().copied().filter(|&leaf| leaf != 0)
    }

    #[inline(always)]
    #[expect(clippy::manual_hash_one, reason = "that is not inlined")]
    fn add(&mut self, field: Indexed<'_>, path_hash: u64) {
        let is_leaf = !field.is_object() || !self.add_object(field, path_hash);
        if is_leaf && !self.ignored.matches(&self.path) {
            let mut hasher = FixedState::with_seed(path_hash).build_hasher();
            field.value.hash(&mut hasher);
            self.leaves.push(hasher.finish());
        }
    }

    /// Says whether there were any.
    #[inline(never)]
    fn add_object(&mut self, object: Indexed<'_>, path_hash: u64) -> bool {
        with_newest_instructions(
            #[inline(always)]
            || self.add_members(object, path_hash),
        )
    }

    #[inline(always)]
    fn add_members(&mut self, object: Indexed<'_>, parent_hash: u64) -> bool {
        let (first, parent_len) = (self.members.len(), self.path.len());
        // One bit for each key. Only if two share a bit can a key be repeated.
        let (mut bits, mut may_repeat) = ([0_u64; 32], false);
        object.for_each_member(
            #[inline(always)]
            |key, member| {
                let hash = hash_of_path(parent_hash, &key);
                let (word, bit) = (&mut bits[(hash >> 59) as usize], 1 << (hash % 64));
                if *word & bit != 0 {
                    let earlier = &self.members[first..];
                    may_repeat |=
                        earlier.len() >= FEW_MEMBERS || earlier.iter().any(|it| it.0 == hash);
                }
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

#[inline(always)]
fn hash_of_path(parent_hash: u64, key: &str) -> u64 {
    let mut hasher = FixedState::with_seed(parent_hash).build_hasher();
    hasher.write(key.as_bytes());
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use sareplay_core::{Chunk, Differences, Json, Patterns};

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

    #[test]
    fn the_differences_lead_from_one_fingerprint_to_the_other() {
        let old = r#"{"a":1,"properties":{"b":"x","c":{"d":2},"e.f":[1],"noise":1}}"#;
        let new = r#"{"a":{"z":1.0},"properties":{"b":"y","e.f":[1,2],"noise":2,"g":{}},"h":null}"#;
        let (mut chunk, mut differences) = (Chunk::default(), Differences::default());
        chunk.refill().bytes = format!("{old}\n{new}\n").into();
        chunk.parse();
        assert!(chunk.record(0).compare_line(new.as_bytes(), &mut differences));
        let ignored = Patterns::new(&["properties.noise"]).unwrap();
        let mut hasher = LeafHasher::new(&ignored);
        let [old, new] = [0, 1].map(|index| hasher.fingerprint(chunk.record(index).indexed()));
        let changes = differences.iter().map(|it| hasher.change(it));
        assert_eq!(changes.fold(old, u64::wrapping_add), new);
    }
}
