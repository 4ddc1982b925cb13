//! What a stage remembers by fingerprint, in little memory.
//!
//! The standard table doubles as it grows, and holds the old table beside the new one meanwhile.
//! This one has many parts, which each grow by a third and at their own time.

const PARTS: usize = 256;

/// A table whose keys are hashes already, and never 0.
#[derive(Clone)]
pub struct Seen<T>(Vec<Part<T>>);

/// Open addressing, with linear probing.
#[derive(Clone)]
struct Part<T> {
    /// A key is two words, which need less padding than a `u128`.
    slots: Vec<([u64; 2], T)>,
    len: usize,
}

impl<T: Copy + Default> Default for Seen<T> {
    fn default() -> Seen<T> {
        Seen((0..PARTS).map(|index| Part::new(24 + index % 8)).collect())
    }
}

impl<T: Copy + Default> Seen<T> {
    /// Asks for the memory of a `key` that will soon be looked up.
    #[inline]
    pub fn prefetch(&self, key: u128) {
        let (part, key) = (&self.0[key as usize % PARTS], halves(key));
        let home = part.home(key);
        part.slots[home..].iter().step_by(3).take(2).for_each(sareplay_parser::prefetch);
    }

    #[inline]
    pub fn get(&self, key: u128) -> Option<T> {
        let (part, key) = (&self.0[key as usize % PARTS], halves(key));
        let (found, value) = part.slots[part.place(key)];
        (found == key).then_some(value)
    }

    /// Adds `key` unless it is there, and says whether it did.
    #[inline]
    pub fn insert(&mut self, key: u128, value: T) -> bool {
        let part = &mut self.0[key as usize % PARTS];
        if part.len * 5 >= part.slots.len() * 4 {
            part.grow();
        }
        part.insert(halves(key), value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u128, T)> {
        let slots = self.0.iter().flat_map(Part::iter);
        slots.map(|&([low, high], value)| (u128::from(high) << 64 | u128::from(low), value))
    }
}

impl<T: Copy + Default> FromIterator<(u128, T)> for Seen<T> {
    /// Keys in the order of another table would crowd one end of a part that is still small.
    fn from_iter<I: IntoIterator<Item = (u128, T)>>(entries: I) -> Seen<T> {
        let entries = entries.into_iter();
        let room = entries.size_hint().0 / PARTS * 3 / 2;
        let mut seen = Seen((0..PARTS).map(|index| Part::new(room + 24 + index % 8)).collect());
        entries.for_each(|(key, value)| _ = seen.insert(key, value));
        seen
    }
}

impl<T: Copy + Default> Part<T> {
    fn new(room: usize) -> Part<T> {
        Part { slots: vec![Default::default(); room], len: 0 }
    }

    fn iter(&self) -> impl Iterator<Item = &([u64; 2], T)> {
        self.slots.iter().filter(|(key, _)| *key != [0; 2])
    }

    #[inline]
    fn home(&self, key: [u64; 2]) -> usize {
        ((u128::from(key[1]) * self.slots.len() as u128) >> 64) as usize
    }

    /// The slot that has `key`, or else the empty one for it.
    #[inline]
    fn place(&self, key: [u64; 2]) -> usize {
        let mut at = self.home(key);
        while self.slots[at].0 != [0; 2] && self.slots[at].0 != key {
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        at
    }

    #[inline]
    fn insert(&mut self, key: [u64; 2], value: T) -> bool {
        let at = self.place(key);
        let is_new = self.slots[at].0 != key;
        if is_new {
            (self.slots[at], self.len) = ((key, value), self.len + 1);
        }
        is_new
    }

    #[cold]
    fn grow(&mut self) {
        let mut larger = Part::new(self.slots.len() * 4 / 3);
        self.iter().for_each(|&(key, value)| _ = larger.insert(key, value));
        *self = larger;
    }
}

#[inline]
fn halves(key: u128) -> [u64; 2] {
    [key as u64, (key >> 64) as u64]
}

#[cfg(test)]
mod tests {
    use super::Seen;

    #[test]
    fn keeps_the_first_value_of_each_key_as_it_grows() {
        let key = |n: u64| xxhash_rust::xxh3::xxh3_128(&(n % 30_000).to_le_bytes());
        let mut seen = Seen::default();
        assert!((0..50_000).all(|n| seen.insert(key(n), n) == (n < 30_000)));
        let copy = Seen::from_iter(Vec::from_iter(seen.iter()));
        assert!((0..50_000).all(|n| copy.get(key(n)) == Some(n % 30_000)));
        assert_eq!((copy.iter().count(), copy.get(1)), (30_000, None));
    }
}
