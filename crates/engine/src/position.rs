//! How far a run has come, in a form that can be typed.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sareplay_core::Chunk;
use xxhash_rust::xxh3::xxh3_64;

use crate::Error;

/// The records of an input that have been dealt with, numbered from 0 as they are read: all before
/// some number, and a few of those that follow.
///
/// It is spelt as that number; after `~`, a checksum of the record before it; and after a dot, one
/// bit for each record that follows.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Position {
    before: u64,
    checksum: Option<u32>,
    following: Vec<u8>,
}

impl Position {
    /// The first `count` records.
    pub fn after(count: u64) -> Position {
        Position { before: count, checksum: None, following: Vec::new() }
    }

    /// Whether it is the start of the input.
    pub fn is_start(&self) -> bool {
        *self == Position::default()
    }

    /// A number that none of these records has reached.
    pub fn end(&self) -> u64 {
        self.before.saturating_add(8 * self.following.len() as u64)
    }

    /// Whether the record with this `number` has been dealt with.
    pub fn contains(&self, number: u64) -> bool {
        number.checked_sub(self.before).is_none_or(|offset| {
            let byte = usize::try_from(offset / 8).ok().and_then(|at| self.following.get(at));
            byte.is_some_and(|byte| byte >> (offset % 8) & 1 == 1)
        })
    }

    /// Adds a record that is not far ahead.
    pub fn insert(&mut self, number: u64) {
        let Some(offset) = number.checked_sub(self.before) else { return };
        let at = (offset / 8) as usize;
        self.following.resize(self.following.len().max(at + 1), 0);
        self.following[at] |= 1 << (offset % 8);
    }

    /// Adds the first `count` records.
    pub fn advance(&mut self, count: u64) {
        let count = (count.max(self.before)..).find(|&number| !self.contains(number));
        let old = std::mem::replace(self, Position::after(count.expect("numbers do not run out")));
        self.checksum = old.checksum.filter(|_| old.before == self.before);
        for number in (self.before..old.end()).filter(|&number| old.contains(number)) {
            self.insert(number);
        }
    }

    /// Notes what the record before the position is, if `chunk` has it. `first` is the number of
    /// the chunk's first record.
    pub fn witness(&mut self, chunk: &Chunk, first: u64) {
        self.checksum = self.checksum_in(chunk, first).or(self.checksum);
    }

    /// Whether `chunk` has another record there than the one that was witnessed.
    pub(crate) fn is_belied_by(&self, chunk: &Chunk, first: u64) -> bool {
        self.checksum.zip(self.checksum_in(chunk, first)).is_some_and(|(then, now)| then != now)
    }

    /// Whether it was witnessed in an input of more than `count` records.
    pub(crate) fn is_beyond(&self, count: u64) -> bool {
        self.checksum.is_some() && count < self.before
    }

    pub(crate) fn misfit(&self) -> Error {
        let count = self.before;
        Error::Refused(format!(
            "record {count} is not the one that the stopped run read, so this is another input or \
             another order; if you have only mended that record, give --resume {}",
            Position { checksum: None, ..self.clone() }
        ))
    }

    fn checksum_in(&self, chunk: &Chunk, first: u64) -> Option<u32> {
        let place = self.before.checked_sub(first + 1).filter(|&place| place < chunk.places())?;
        Some(xxh3_64(chunk.source(place as usize)) as u32)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.before)?;
        self.checksum.map_or(Ok(()), |checksum| write!(out, "~{checksum:08x}"))?;
        match &*self.following {
            [] => Ok(()),
            bits => write!(out, ".{}", BASE64_URL_SAFE_NO_PAD.encode(bits)),
        }
    }
}

impl FromStr for Position {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Position, Self::Err> {
        let (before, bits) = text.split_once('.').unwrap_or((text, ""));
        let (before, checksum) =
            before.split_once('~').map_or((before, None), |(count, sum)| (count, Some(sum)));
        let checksum = checksum.map(|digits| u32::from_str_radix(digits, 16)).transpose();
        match (before.parse::<u64>(), checksum, BASE64_URL_SAFE_NO_PAD.decode(bits)) {
            (Ok(before), Ok(checksum), Ok(following)) if before < 1 << 62 => {
                Ok(Position { before, checksum, following })
            }
            _ => Err("give a number of records, or the position that a stopped run printed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Position;

    #[test]
    fn keeps_records_that_are_ahead() {
        let mut position = Position::after(5);
        [3, 5, 6, 9, 40].into_iter().for_each(|number| position.insert(number));
        position.advance(0);
        assert!(position.to_string().starts_with("7."));
        position.advance(20);
        let read: Position = position.to_string().parse().unwrap();
        assert!((0..99).filter(|&number| read.contains(number)).eq((0..20).chain([40])));
        position.advance(40);
        assert_eq!(position.to_string(), "41");
    }
}
