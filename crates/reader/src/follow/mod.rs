//! Reads files that are still being written.
//!
//! It polls, which works on any file system. The busiest files are looked at every few
//! milliseconds, and all of them as often as takes under a percent of a core.

mod bound;
mod files;
mod tracked;
mod trail;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use encoding_rs::Encoding;
use sareplay_core::Feed;
use sareplay_engine::{Error, Patience, Source};

pub use self::bound::Bound;
use self::files::Files;
pub(crate) use self::tracked::id_of;
use self::tracked::{Found, Unfinished};
use self::trail::Trail;
use crate::Progress;

const POLL: Duration = Duration::from_millis(20);
/// How many polls there are before an idle source returns.
const POLLS_IN_A_BEAT: usize = 10;

/// Lists files in the order in which they are read.
pub type Listing = Box<dyn Fn() -> Result<Vec<PathBuf>, Error> + Send>;

/// How a [`Follower`] reads.
pub struct Following {
    /// If set, it waits for more until this is. Otherwise it ends with what the files have.
    pub until: Option<Arc<AtomicBool>>,
    /// Whether a later run will go on from here, so that a half-written line is left to that.
    pub is_continued: bool,
    /// Where to start, unless a checkpoint says.
    pub start: Option<Bound>,
    /// Where to stop.
    pub stop: Option<Bound>,
    /// The encoding of the files.
    pub encoding: &'static Encoding,
    /// Counts the bytes that are read.
    pub progress: Progress,
    /// Is told of what happens to the files.
    pub notify: fn(&str),
}

/// A source that keeps its place in each file by content.
pub struct Follower {
    list: Listing,
    how: Following,
    files: Files,
    next_update: Option<Instant>,
    /// Since when lines have been waiting for their batch to fill.
    held_since: Option<Instant>,
    window: Vec<u8>,
}

impl Follower {
    /// Nothing is read yet.
    pub fn new(list: Listing, how: Following) -> Follower {
        Follower {
            list,
            how,
            files: Files::default(),
            next_update: None,
            held_since: None,
            window: Vec::new(),
        }
    }

    fn update(&mut self) -> Result<(), Error> {
        let started = Instant::now();
        let is_first = self.next_update.is_none();
        if self.next_update.is_some_and(|due| started < due || self.how.until.is_none()) {
            self.glance();
            return Ok(());
        }
        self.files.update((self.list)()?, self.how.notify)?;
        self.next_update =
            Some(Instant::now() + (started.elapsed() * 150).min(Duration::from_secs(2)));
        if is_first { self.apply_bounds() } else { Ok(()) }
    }

    /// Looks at the last few files that are open, which is much less work than listing them all.
    fn glance(&mut self) {
        let open = self.files.tracked.iter_mut().rev().filter(|file| file.handle.is_some());
        for file in open
            .take(if self.how.until.is_some() { 4 } else { 0 })
            .filter(|file| file.trail.offset > 0)
        {
            let metadata = file.handle.iter().find_map(|handle| handle.metadata().ok());
            metadata.map(|metadata| file.see(&metadata));
        }
    }

    fn apply_bounds(&mut self) -> Result<(), Error> {
        if let Some((first, offset)) =
            self.how.start.take().map(|it| it.find(&mut self.files)).transpose()?
        {
            for index in 0..=first {
                let file = &mut self.files.tracked[index];
                let offset = if index == first { offset } else { file.len() };
                let trail = file
                    .open()
                    .and_then(|it| Trail::at(it.ok_or(io::ErrorKind::NotFound)?, offset));
                self.files.tracked[index].trail =
                    trail.map_err(|cause| self.files.failure(index, cause))?;
                self.files.close_some(index);
            }
        }
        if let Some((last, offset)) =
            self.how.stop.take().map(|it| it.find(&mut self.files)).transpose()?
        {
            for (index, file) in self.files.tracked.iter_mut().enumerate().skip(last) {
                file.end = Some(if index == last { offset } else { 0 });
            }
        }
        Ok(())
    }

    /// Reads from the first file that has more, of those that have been begun and else of all.
    fn read(&mut self, feed: &mut Feed, patience: Patience) -> Result<bool, Error> {
        let count = self.files.tracked.len();
        for (wants_begun, index) in
            [true, false].into_iter().flat_map(|it| (0..count).map(move |index| (it, index)))
        {
            let (unfinished, file) = (self.unfinished(index), &mut self.files.tracked[index]);
            let is_held = file.is_unreadable || (file.is_suspect && self.how.until.is_some());
            let has_more = file.drained != Some(unfinished) && file.len() != file.trail.offset;
            if (file.trail.offset > 0) != wants_begun || is_held || !has_more {
                continue;
            }
            match file
                .look(&mut self.window, unfinished, feed)
                .map_err(|cause| Error::read(file.path.display(), cause))?
            {
                Found::Nothing => file.drained = Some(unfinished),
                Found::Replaced => {
                    // Its copy, if there is one, must be found before it is read again.
                    file.seen = None;
                    self.files
                        .check(index, self.how.notify)
                        .map_err(|cause| self.files.failure(index, cause))?;
                    self.files.update((self.list)()?, self.how.notify)?;
                    return Ok(true);
                }
                Found::Lines => {
                    let is_short = feed.lines < patience.records as u64
                        && self.window.len() < 64 << 10
                        && feed.oversized.is_none();
                    let has_waited = self.held_since.get_or_insert_with(Instant::now).elapsed()
                        >= patience.timeout;
                    if is_short
                        && !has_waited
                        && self.how.until.as_ref().is_some_and(|it| !it.load(Ordering::Relaxed))
                    {
                        return Ok(false);
                    }
                    file.accept(&self.window, feed);
                    self.how.progress.add(feed.bytes.len());
                    self.files.close_some(index);
                    return Ok(true);
                }
            }
        }
        self.held_since = None;
        Ok(false)
    }

    /// LogAgent takes a line without its newline once there is a later file. We take it only if it
    /// is a whole record, since its writer may yet finish it.
    fn unfinished(&self, index: usize) -> Unfinished {
        let file = &self.files.tracked[index];
        let is_long_gone =
            file.has_gone && file.seen.is_some_and(|(.., since)| since.elapsed().as_secs() >= 30);
        match (&self.how.until, self.how.is_continued) {
            _ if is_long_gone => Unfinished::Take,
            (None, false) => Unfinished::Take,
            (Some(_), _) if index + 1 == self.files.tracked.len() => Unfinished::Hold,
            _ => Unfinished::TakeIfWhole,
        }
    }

    fn say_what_is_pending(&self) {
        for file in self
            .files
            .tracked
            .iter()
            .filter(|file| !file.is_unreadable && file.len() > file.trail.offset)
        {
            let pending = file.len() - file.trail.offset;
            (self.how.notify)(&format!(
                "{}: the last {pending} bytes are pending",
                file.path.display()
            ));
        }
    }
}

impl Source for Follower {
    fn fill(&mut self, feed: &mut Feed, patience: Patience) -> Result<bool, Error> {
        feed.bytes.clear();
        feed.encoding = self.how.encoding;
        for _ in 0..POLLS_IN_A_BEAT {
            let is_stopped = self.how.until.as_ref().map(|until| until.load(Ordering::Relaxed));
            // On a stop, only what has been waiting for its batch is still taken.
            let is_due = is_stopped != Some(true) || self.held_since.is_some();
            if is_due && self.update().and_then(|()| self.read(feed, patience))? {
                self.held_since = self
                    .held_since
                    .filter(|_| is_stopped == Some(false) && feed.lines < patience.records as u64);
                return Ok(true);
            }
            if is_stopped != Some(false) {
                self.say_what_is_pending();
                return Ok(false);
            }
            thread::sleep(POLL);
        }
        feed.lines = 0;
        Ok(true)
    }

    fn cursor(&self) -> Option<String> {
        Some(serde_json::to_string(&self.files).expect("the files are JSON"))
    }

    fn seek(&mut self, cursor: &str) -> Result<(), Error> {
        self.how.start = None;
        serde_json::from_str(cursor)
            .map(|files| self.files = files)
            .map_err(|why| Error::read("the checkpoint", why.into()))
    }
}
