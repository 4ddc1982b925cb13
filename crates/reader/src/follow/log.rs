//! One file that is followed.

use std::fs::{File, Metadata};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Instant, UNIX_EPOCH};

use sareplay_core::Feed;
use sareplay_engine::BatchWait;
use serde::{Deserialize, Serialize};

use super::Turn;
use crate::cutter::Cutter;
use crate::listing::{FileId, id_of};
use crate::trail::Trail;

pub struct Log {
    /// The key of its bookmark.
    pub key: u64,
    pub id: FileId,
    pub path: PathBuf,
    pub place: Place,
    /// Its place in the order of reading.
    pub order: i64,
    pub content: Content,
    /// How it was when it was last looked at, and since when it has been so.
    pub stamp: Stamp,
    pub changed_at: Instant,
    /// A time of modification at which it still had what was read. Any copy of that is no older.
    pub intact_at: u64,
    pub progress: Progress,
    /// Where `--stop` ends it.
    pub end: u64,
    /// It is kept open while it is busy, so that it can be read to its end after it has gone.
    pub open: Option<Open>,
    /// Until when to leave it alone, because looking at it is costly.
    pub rests_until: Option<Instant>,
}

/// Where a file is.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Place {
    /// Among the inputs.
    Listed,
    /// Beside them, where a rotation has put it.
    Beside,
    /// Nowhere that we look, though it may still be open.
    Gone,
}

/// What is known of the text of a file.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Nothing has been read. It was there at the start, so it is read as any input is.
    Original,
    /// Nothing has been read, and it may be a copy of another.
    Unknown,
    /// It has been read up to here.
    Read(Trail),
    /// Up to here it holds only what another file has, or had.
    Copy(Trail),
}

/// How far the file is dealt with, as of its stamp.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Progress {
    /// It may have more.
    Due,
    /// It has no more.
    Drained,
    /// It has only a last line with no newline, which was left under this rule.
    Unfinished(Unfinished),
}

/// What to do with a last line that has no newline.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Unfinished {
    /// It was not looked for, since the file could not be opened or its kind be told.
    Never,
    Hold,
    TakeIfWhole,
    Take,
}

impl Unfinished {
    /// `line` is `None` if it is over the limit of a record.
    fn takes(self, line: Option<&[u8]>) -> bool {
        let is_record = |line: &[u8]| {
            // A whole line that is held is a piece of a longer one.
            !line.ends_with(b"\n")
                && line.trim_ascii_end().ends_with(b"}")
                && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok()
        };
        match self {
            Unfinished::Never | Unfinished::Hold => false,
            Unfinished::TakeIfWhole => line.is_some_and(is_record),
            Unfinished::Take => true,
        }
    }
}

/// What changes whenever a file is written.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Stamp {
    pub len: u64,
    /// In nanoseconds since the epoch.
    pub modified: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Stamp {
        let since_epoch =
            metadata.modified().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok());
        Stamp { len: metadata.len(), modified: since_epoch.map_or(0, |it| it.as_nanos() as u64) }
    }
}

pub struct Open {
    pub file: Arc<File>,
    /// Its text from the trail on, once that is being read.
    pub reading: Option<Reading>,
}

pub struct Reading {
    pub cutter: Cutter,
    /// Set once the file is found not to have what was read from it.
    pub is_replaced: Arc<AtomicBool>,
}

impl Log {
    /// Takes note of its `stamp`, and says whether that has changed.
    pub fn see(&mut self, stamp: Stamp, now: Instant) -> bool {
        let has_changed = stamp != self.stamp;
        if has_changed {
            (self.stamp, self.changed_at, self.progress) = (stamp, now, Progress::Due);
        }
        has_changed
    }

    /// Gives `None` if its name has passed to another file since it was listed.
    pub fn file(&self) -> io::Result<Option<Arc<File>>> {
        if let Some(open) = &self.open {
            return Ok(Some(Arc::clone(&open.file)));
        }
        let file = match File::open(&self.path) {
            Err(absent) if absent.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        Ok((id_of(&self.path, &file.metadata()?) == self.id).then(|| Arc::new(file)))
    }

    /// Fills `feed` from a log that is being read. Gives `None` if its file has been replaced.
    pub(super) fn read(
        &mut self,
        feed: &mut Feed,
        wait: BatchWait,
        rule: Unfinished,
    ) -> io::Result<Option<Turn>> {
        let reading = self.open.as_mut().and_then(|open| open.reading.as_mut());
        let Reading { cutter, is_replaced } = reading.expect("it is being read");
        let is_replaced = || is_replaced.load(Ordering::Relaxed);
        cutter.fill(feed, wait)?;
        if feed.is_empty() && cutter.is_holding() {
            if !is_replaced() {
                return Ok(Some(Turn::Holding));
            }
            cutter.fill(feed, BatchWait::NONE)?;
        }
        if feed.is_empty() && is_replaced() {
            return Ok(None);
        }
        if feed.is_empty() && rule.takes(cutter.unfinished()) {
            cutter.take_unfinished(feed)?;
        }
        if !is_replaced() {
            self.intact_at = self.stamp.modified;
        }
        if !feed.is_empty() {
            self.content = Content::Read(cutter.samples().trail(Some(cutter.next_line() - 1)));
            return Ok(Some(Turn::Fed));
        }
        let is_drained = cutter.unfinished().is_some_and(<[u8]>::is_empty) && !cutter.is_cut_off();
        self.progress = if is_drained { Progress::Drained } else { Progress::Unfinished(rule) };
        if self.trail().is_none()
            && let Some(open) = &mut self.open
        {
            // Once it has a whole line, that may show it to be a copy.
            open.reading = None;
        }
        Ok(Some(Turn::Nothing))
    }

    /// Takes it out of the queue although its text could not be opened.
    pub fn leave_unopened(&mut self) {
        let is_empty = self.stamp.len == 0;
        self.progress =
            if is_empty { Progress::Drained } else { Progress::Unfinished(Unfinished::Never) };
    }

    /// How far it has been read, if it has been begun.
    pub fn trail(&self) -> Option<&Trail> {
        if let Content::Read(trail) = &self.content { Some(trail) } else { None }
    }
}
