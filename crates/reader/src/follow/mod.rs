//! Reads files that are still being written.
//!
//! It polls, which works on any file system. The busiest files are looked at every few
//! milliseconds, and all of them as often as takes about a percent of a core.
//!
//! A *log* is one such file. It is known by its content and not by its name, so it is read once
//! however it is renamed, copied or compressed.

mod backlog;
mod bookmark;
mod copies;
mod log;
mod logs;
mod names;
mod opening;
mod restore;
mod rotation;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use encoding_rs::Encoding;
use sareplay_core::{Bookmark, Feed};
use sareplay_engine::{BatchWait, Error, Notify, Source};

pub use self::backlog::Backlog;
use self::bookmark::Stored;
pub use self::bookmark::bookmarks_of_version_1;
use self::log::{Log, Place, Progress, Unfinished};
use self::logs::{Key, Logs};
use crate::Bounds;
use crate::timer::{SystemTimer, Timer};

const POLL: Duration = Duration::from_millis(20);
/// How many polls there are before an idle source returns.
const POLLS_IN_A_BEAT: usize = 10;
/// A last line with no newline is taken once its file has been gone and still for this long.
const LONG_GONE: Duration = Duration::from_secs(30);

/// The files to follow.
pub trait Listing: Send + Sync {
    /// Those that there are now, in the order in which they are read.
    fn files(&self) -> Result<Vec<PathBuf>, Error>;

    /// Whether the run itself writes the file at `path`.
    fn is_own(&self, path: &Path) -> bool;
}

/// How a [`Follower`] reads.
pub struct Following {
    /// If set, it waits for more until this is. Otherwise it ends with what the files have.
    pub until: Option<Arc<AtomicBool>>,
    /// Where to start, unless a checkpoint says, and where to stop.
    pub bounds: Bounds,
    /// Whether to go on from a checkpoint even if a log that may have grown is missing.
    pub accepts_loss: bool,
    /// The encoding of the files.
    pub encoding: &'static Encoding,
    /// What their lines are wrapped in.
    pub lines: crate::JsonLines,
    /// Counts the bytes that are read.
    pub progress: crate::Progress,
    /// Is told of what happens to the files.
    pub notify: Notify,
}

/// A source that keeps its place in each file by content.
pub struct Follower {
    listing: Arc<dyn Listing>,
    backlog: Option<Backlog>,
    how: Following,
    logs: Logs,
    /// The last log in the order of reading.
    last: Option<Key>,
    /// The log in which `--stop` lies.
    stops_in: Option<Key>,
    /// The orphans that have not been looked for yet.
    new_orphans: Vec<Key>,
    keeps_bookmarks: bool,
    /// When the files are listed again. `None` before the first listing.
    next_listing: Option<Instant>,
}

/// What a turn at one log gave.
enum Turn {
    Fed,
    /// It has lines that wait for their batch to fill.
    Holding,
    Nothing,
}

impl Follower {
    /// Nothing is read yet.
    pub fn new(listing: Box<dyn Listing>, how: Following) -> Follower {
        Follower::with_timer(listing, how, Arc::new(SystemTimer))
    }

    fn with_timer(listing: Box<dyn Listing>, how: Following, timer: Arc<dyn Timer>) -> Follower {
        Follower {
            listing: listing.into(),
            backlog: None,
            logs: Logs::new(how.encoding, timer),
            how,
            last: None,
            stops_in: None,
            new_orphans: Vec::new(),
            keeps_bookmarks: false,
            next_listing: None,
        }
    }

    /// A sink that measures how far the run is behind.
    pub fn backlog(&mut self) -> Backlog {
        self.keeps_bookmarks = true;
        self.backlog.get_or_insert_with(|| Backlog::new(Arc::clone(&self.listing))).clone()
    }

    /// Whether some log is known to have more than has been read.
    fn is_behind(&self) -> bool {
        self.logs.queue().any(|log| log.trail().map_or(0, |it| it.offset) < log.stamp.len)
    }

    fn is_waiting(&self) -> bool {
        self.how.until.as_ref().is_some_and(|until| !until.load(Ordering::Relaxed))
    }

    fn is_stopped(&self) -> bool {
        self.how.until.is_some() && !self.is_waiting()
    }

    /// Finds out which logs have more.
    fn poll(&mut self) -> Result<(), Error> {
        let started = self.logs.timer.now();
        match self.next_listing {
            None => self.begin(Vec::new())?,
            Some(_) if !self.is_waiting() => return Ok(()),
            Some(due) if started >= due => self.refresh()?,
            Some(_) => {
                self.glance();
                return Ok(());
            }
        }
        self.plan_listing(started);
        Ok(())
    }

    fn plan_listing(&mut self, started: Instant) {
        let now = self.logs.timer.now();
        let cost = now - started;
        // New files are found within two seconds, unless there are so many that this would take
        // over a tenth of the time.
        self.next_listing =
            Some(now + (cost * 150).clamp(POLL, Duration::from_secs(2)).max(cost * 10));
    }

    /// Reads from the first log that has more, and says whether there was one.
    fn read(&mut self, feed: &mut Feed, wait: BatchWait) -> Result<bool, Error> {
        while let Some(key) = self.next_due() {
            // Nothing waits while other work does.
            let is_alone = self.logs.queue().nth(1).is_none();
            let wait = if is_alone && self.is_waiting() { wait } else { BatchWait::NONE };
            match self.take_turn(key, feed, wait)? {
                Turn::Fed => return Ok(true),
                Turn::Holding => break,
                Turn::Nothing => {}
            }
        }
        Ok(false)
    }

    fn next_due(&self) -> Option<Key> {
        let (now, is_stopped) = (self.logs.timer.now(), self.is_stopped());
        let is_due = |log: &&Log| {
            let reading = log.open.as_ref().and_then(|open| open.reading.as_ref());
            if is_stopped {
                reading.is_some_and(|reading| reading.cutter.is_holding())
            } else {
                log.rests_until.is_none_or(|until| until <= now) || !self.is_waiting()
            }
        };
        self.logs.queue().find(is_due).map(|log| log.key)
    }

    fn take_turn(&mut self, key: Key, feed: &mut Feed, wait: BatchWait) -> Result<Turn, Error> {
        let is_begun = self.logs[key].open.as_ref().is_some_and(|open| open.reading.is_some());
        if !is_begun && !self.begin_reading(key)? {
            return Ok(Turn::Nothing);
        }
        let rule = self.rule_for(key);
        let turn = self
            .logs
            .keep_open(key)
            .and_then(|_| self.logs.edit(key, |log| log.read(feed, wait, rule)));
        match turn.map_err(|cause| self.logs.failure(key, cause))? {
            Some(Turn::Fed) => {
                feed.file = self.logs[key].path.display().to_string().into();
                self.how.progress.add(feed.text().len());
                Ok(Turn::Fed)
            }
            Some(other) => Ok(other),
            None => self.replace(key).map(|()| Turn::Nothing),
        }
    }

    /// Its copy, if there is one, must be found before it is read again.
    fn replace(&mut self, key: Key) -> Result<(), Error> {
        self.start_again(key);
        self.refresh()
    }

    /// LogAgent takes a line without its newline once there is a later file. We take it only if it
    /// is a whole record, since its writer may yet finish it.
    fn rule_for(&self, key: Key) -> Unfinished {
        let log = &self.logs[key];
        if log.place != Place::Listed && self.logs.timer.now() - log.changed_at >= LONG_GONE {
            Unfinished::Take
        } else if self.how.until.is_some() && self.last == Some(key) {
            Unfinished::Hold
        } else {
            Unfinished::TakeIfWhole
        }
    }

    fn say_what_is_pending(&self) {
        let is_pending = |log: &&Log| log.progress != Progress::Drained && log.stamp.len > 0;
        let mut pending = Vec::from_iter(self.logs.iter().filter(is_pending));
        pending.sort_by_key(|log| log.order);
        let Some(first) = pending.first() else { return };
        let others = match pending.len() {
            1 => String::new(),
            count => format!(", and so are those of {} more files", count - 1),
        };
        (self.how.notify)(&format!("{}: the last bytes are pending{others}", first.path.display()));
    }
}

impl Source for Follower {
    fn fill(&mut self, feed: &mut Feed, wait: BatchWait) -> Result<bool, Error> {
        let mut is_fed = false;
        for _ in 0..POLLS_IN_A_BEAT {
            let is_waiting = self.is_waiting();
            self.poll()?;
            is_fed = self.read(feed, wait)?;
            if is_fed || !is_waiting {
                break;
            }
            self.logs.timer.sleep(POLL);
        }
        if !is_fed {
            feed.bytes.clear();
        }
        feed.caught_up_at = (!is_fed || !self.is_behind()).then(Instant::now);
        let bookmarks = self.logs.take_bookmarks();
        if self.keeps_bookmarks {
            feed.bookmarks.extend(bookmarks);
        } else {
            drop(bookmarks);
        }
        let has_ended =
            !is_fed && feed.bookmarks.is_empty() && !self.is_waiting() && self.next_due().is_none();
        if has_ended {
            self.say_what_is_pending();
        }
        Ok(!has_ended)
    }

    fn seek(&mut self, bookmarks: &mut BTreeMap<u64, Bookmark>) -> Result<bool, Error> {
        let stored: Result<_, _> = bookmarks.values().map(Stored::from_bookmark).collect();
        self.keeps_bookmarks = true;
        let started = self.logs.timer.now();
        self.begin(stored?)?;
        self.plan_listing(started);
        *bookmarks = self.logs.take_bookmarks().filter_map(|(key, it)| Some((key, it?))).collect();
        self.backlog.iter().for_each(|backlog| backlog.start_at(bookmarks));
        Ok(true)
    }
}
