//! How far a run has come, in a form that can be typed.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

/// The records of an input that have been dealt with, numbered from 0 as they are read: all before
/// some number, and a few of those that follow.
///
/// It is spelt as that number and then, after a dot, one bit for each record that follows.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Position {
    before: u64,
    following: Vec<u8>,
}

impl Position {
    /// The first `count` records.
    pub fn after(count: u64) -> Position {
        Position { before: count, following: Vec::new() }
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
        for number in (self.before..old.end()).filter(|&number| old.contains(number)) {
            self.insert(number);
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.following {
            [] => write!(out, "{}", self.before),
            bits => write!(out, "{}.{}", self.before, BASE64_URL_SAFE_NO_PAD.encode(bits)),
        }
    }
}

impl FromStr for Position {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Position, Self::Err> {
        let (before, bits) = text.split_once('.').unwrap_or((text, ""));
        match (before.parse::<u64>(), BASE64_URL_SAFE_NO_PAD.decode(bits)) {
            (Ok(before), Ok(following)) if before < 1 << 62 => Ok(Position { before, following }),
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
