//! Tells a new log from a copy, by content alone.
//!
//! Rotation, compression, rsync and backups all make a new file of a text that has been read, in
//! part or whole. Of the files with one text, one is read and the others are copies.

use std::time::Duration;

use sareplay_engine::Error;

use super::log::{Content, Progress};
use super::logs::{Key, Logs, Orphan};
use crate::trail::{SAMPLE_LEN, Samples};

/// A short file that appears this soon after a truncation may be the copy that was made for it.
const GRACE: Duration = Duration::from_secs(2);

/// What a file turned out to be.
pub enum Found {
    /// It has no text yet.
    Empty,
    /// No other file has had its text.
    New,
    /// It has what was read elsewhere, and is now read on from there.
    Heir,
    /// It has only what this log has, or else what one had that has gone.
    CopyOf(Option<Key>),
}

impl Logs {
    /// Compares a log that is not being read with those that are or were, and notes the result.
    pub fn examine(&mut self, key: Key) -> Result<Found, Error> {
        let Some(start) = self.text_at(key, SAMPLE_LEN as u64)?.map(|text| text.samples) else {
            return Ok(Found::New);
        };
        if start.offset == 0 {
            self.set_content(key, Content::Unknown);
            return Ok(Found::Empty);
        }
        let others = self.starting_with(start.first_line());
        if others.is_empty() {
            return self.go_on_alone(key);
        }
        let Some(text) = self.text_at(key, u64::MAX)? else { return Ok(Found::Empty) };
        let (whole, end) = (&text.samples, text.samples.trail(text.known_lines()));

        for &other in &others {
            if self.get(other).is_some() && self.has_wholly(other, &end, key)? {
                self.set_content(key, Content::Copy(end));
                return Ok(Found::CopyOf(Some(other)));
            }
        }
        for &other in &others {
            if self.inherit(key, other, whole)? {
                return Ok(Found::Heir);
            }
        }
        let mut orphans = others.iter().filter_map(|other| self.orphans.get(other));
        if orphans.any(|orphan| self.is_short_copy(key, whole, orphan)) {
            self.set_content(key, Content::Copy(end));
            return Ok(Found::CopyOf(None));
        }
        if matches!(self[key].content, Content::Copy(_)) {
            self.set_content(key, Content::Unknown);
        }
        Ok(Found::New)
    }

    /// For a log that starts as no other does. If it is a copy, its original has been forgotten.
    fn go_on_alone(&mut self, key: Key) -> Result<Found, Error> {
        let Content::Copy(trail) = self[key].content.clone() else { return Ok(Found::New) };
        if self.has(key, &trail)? {
            self.set_content(key, Content::Read(trail));
            return Ok(Found::Heir);
        }
        self.set_content(key, Content::Unknown);
        Ok(Found::New)
    }

    /// Has a log go on where `other` has got to, if it has all that was read there.
    fn inherit(&mut self, key: Key, other: Key, whole: &Samples) -> Result<bool, Error> {
        let trail = match self.get(other) {
            Some(log) => log.trail(),
            None => self.orphans.get(&other).map(|orphan| &orphan.trail),
        };
        let Some(mut trail) = trail.filter(|it| it.has_head(whole)).cloned() else {
            return Ok(false);
        };
        if !self.has_wholly(key, &trail, other)? {
            return Ok(false);
        }
        if self.get(other).is_some() {
            match self.text_at(other, u64::MAX)?.map(|text| text.samples.trail(None)) {
                // The two have gone different ways since, and each is read on.
                Some(end) if self.has(other, &trail)? && !self.has(key, &end)? => {}
                _ => {
                    self.set_content(other, Content::Copy(trail.clone()));
                    // It may have been truncated since we last looked.
                    self.edit(other, |log| log.progress = Progress::Due);
                }
            }
        }
        self.remove_orphan(other);
        trail.first_line = Some(whole.first_line());
        self.set_content(key, Content::Read(trail));
        Ok(true)
    }

    /// Whether a log, whose text is `whole`, was copied from `orphan` before all of that was
    /// written. Only their starts can be compared.
    fn is_short_copy(&self, key: Key, whole: &Samples, orphan: &Orphan) -> bool {
        let log = &self[key];
        if whole.offset >= orphan.trail.offset || log.id == orphan.id {
            return false;
        }
        let was_copy = matches!(&log.content, Content::Copy(trail) if trail.is_of(whole));
        let is_just_made = orphan.left_at.is_some_and(|it| self.timer.now() - it < GRACE);
        match whole.head.len() {
            _ if was_copy => true,
            // The hole that copytruncate leaves is the same in every log.
            _ if whole.head.starts_with(&[0]) => false,
            SAMPLE_LEN => orphan.trail.has_head(whole),
            _ => is_just_made && orphan.trail.first_line.is_some(),
        }
    }
}
