//! How far a run has come.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sareplay_core::{Bookmark, Chunk};
use serde::{Deserialize, Serialize};

/// The records of an input that are done. It names their content, and no file.
///
/// Records are numbered from 0 as they are read. A position is all of them before some number,
/// and maybe a few of those that follow. As text it is that number; after `~`, a checksum of those
/// records; and after a dot, one bit for each record that follows.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Position {
    count: u64,
    /// The sum of their fingerprints. A bare number that a user has typed has none.
    checksum: Option<u32>,
    following: Vec<u8>,
    /// Growing files are not read again from the start, so this says where to go on in each.
    bookmarks: BTreeMap<u64, Bookmark>,
    /// The records that are done although they come after the bookmarks.
    past_bookmarks: Fingerprints,
}

impl Default for Position {
    /// The start of the input.
    fn default() -> Position {
        Position { checksum: Some(0), ..Position::after(0) }
    }
}

impl Position {
    /// The first `count` records, whatever they are.
    pub fn after(count: u64) -> Position {
        Position {
            count,
            checksum: None,
            following: Vec::new(),
            bookmarks: BTreeMap::new(),
            past_bookmarks: Fingerprints::default(),
        }
    }

    /// The number of the first record that may not be done.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether no record is done.
    pub fn is_start(&self) -> bool {
        self.count == 0 && self.following.is_empty()
    }

    /// Whether the record with this `number` is done.
    pub fn contains(&self, number: u64) -> bool {
        let Some(offset) = number.checked_sub(self.count) else { return true };
        let byte = usize::try_from(offset / 8).ok().and_then(|at| self.following.get(at));
        byte.is_some_and(|byte| byte >> (offset % 8) & 1 == 1)
    }
}

/// What the engine and its sinks do with a position.
#[doc(hidden)]
impl Position {
    /// Adds the records of `chunk`, which follow. Their fingerprints must have been taken.
    pub fn advance(&mut self, chunk: &Chunk) {
        self.add(chunk.fingerprints());
    }

    /// Of the records with these `fingerprints`, which follow, adds only those that are done.
    pub fn advance_partly(&mut self, fingerprints: &[u64], is_done: &[bool]) {
        let (first, leading) = (self.count, is_done.iter().take_while(|&&it| it).count());
        self.add(&fingerprints[..leading]);
        for place in (leading..is_done.len()).filter(|&place| is_done[place]) {
            self.insert(first + place as u64);
        }
    }

    /// The records that are in either position.
    pub fn union(&self, other: &Position) -> Position {
        let (further, nearer) =
            if other.count > self.count { (other, self) } else { (self, other) };
        let mut union = further.clone();
        for number in (further.count..nearer.end()).filter(|&number| nearer.contains(number)) {
            union.insert(number);
        }
        union
    }

    /// The same records by their numbers alone.
    pub fn unchecked(&self) -> Position {
        Position { following: self.following.clone(), ..Position::after(self.count) }
    }

    /// The same, with these places in growing files.
    pub fn with_bookmarks(self, bookmarks: BTreeMap<u64, Bookmark>) -> Position {
        Position { bookmarks, ..self }
    }

    /// Where to go on in each growing file.
    pub fn bookmarks(&self) -> &BTreeMap<u64, Bookmark> {
        &self.bookmarks
    }
}

impl Position {
    /// A number that none of these records has reached.
    pub(crate) fn end(&self) -> u64 {
        self.count.saturating_add(8 * self.following.len() as u64)
    }

    pub(crate) fn checksum(&self) -> Option<u32> {
        self.checksum
    }

    pub(crate) fn past_bookmarks(&self) -> &Fingerprints {
        &self.past_bookmarks
    }

    pub(crate) fn add(&mut self, fingerprints: &[u64]) {
        self.count += fingerprints.len() as u64;
        self.checksum = self.checksum.map(|sum| checksum_after(sum, fingerprints));
    }

    pub(crate) fn bookmarks_mut(&mut self) -> &mut BTreeMap<u64, Bookmark> {
        &mut self.bookmarks
    }

    pub(crate) fn past_bookmarks_mut(&mut self) -> &mut Fingerprints {
        &mut self.past_bookmarks
    }

    pub(crate) fn move_bookmarks(&mut self, changes: &[(u64, Option<Bookmark>)]) {
        for (key, bookmark) in changes {
            match bookmark {
                Some(bookmark) => self.bookmarks.insert(*key, bookmark.clone()),
                None => self.bookmarks.remove(key),
            };
        }
    }

    fn insert(&mut self, number: u64) {
        let offset = number - self.count;
        let at = (offset / 8) as usize;
        self.following.resize(self.following.len().max(at + 1), 0);
        self.following[at] |= 1 << (offset % 8);
    }
}

pub(crate) fn checksum_after(checksum: u32, fingerprints: &[u64]) -> u32 {
    fingerprints.iter().fold(checksum, |sum, &fingerprint| sum.wrapping_add(fingerprint as u32))
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.count)?;
        if let Some(checksum) = self.checksum.filter(|_| self.count > 0) {
            write!(out, "~{checksum:08x}")?;
        }
        if !self.following.is_empty() {
            write!(out, ".{}", BASE64_URL_SAFE_NO_PAD.encode(&self.following))?;
        }
        Ok(())
    }
}

impl FromStr for Position {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Position, Self::Err> {
        const CURE: &str = "give a number of records, or the position that a stopped run printed";
        let (head, bits) = text.split_once('.').unwrap_or((text, ""));
        let (count, checksum) = match head.split_once('~') {
            Some((count, hex)) => (count, Some(u32::from_str_radix(hex, 16).or(Err(CURE))?)),
            None => (head, None),
        };
        let count = count.parse().ok().filter(|&count: &u64| count < 1 << 62).ok_or(CURE)?;
        let following = BASE64_URL_SAFE_NO_PAD.decode(bits).or(Err(CURE))?;
        Ok(Position { checksum, following, ..Position::after(count) })
    }
}

/// Records by their fingerprints, for where their order may change. Two records with the same text
/// count as two.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Fingerprints(BTreeMap<u64, u32>);

impl Fingerprints {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds one record.
    pub fn insert(&mut self, fingerprint: u64) {
        *self.0.entry(fingerprint).or_default() += 1;
    }

    /// Takes one such record out, and says whether there was one.
    pub fn take(&mut self, fingerprint: u64) -> bool {
        let Entry::Occupied(mut entry) = self.0.entry(fingerprint) else { return false };
        *entry.get_mut() -= 1;
        if *entry.get() == 0 {
            entry.remove();
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::{Fingerprints, Position};

    #[test]
    fn keeps_the_records_that_follow_through_its_text_and_a_union() {
        let mut position = Position::after(5);
        [6, 9, 40].into_iter().for_each(|number| position.insert(number));
        let read: Position = position.to_string().parse().unwrap();
        let done =
            |position: &Position| Vec::from_iter((4..99).filter(|&it| position.contains(it)));
        assert_eq!(done(&read), [4, 6, 9, 40]);
        assert_eq!(done(&Position::after(8).union(&read)), [4, 5, 6, 7, 9, 40]);
    }

    #[test]
    fn equal_records_count_once_each() {
        let mut fingerprints = Fingerprints::default();
        [7, 7].into_iter().for_each(|it| fingerprints.insert(it));
        assert_eq!([7, 8, 7, 7].map(|it| fingerprints.take(it)), [true, false, true, false]);
    }
}
