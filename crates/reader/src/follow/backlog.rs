//! How far a run that follows files is behind them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use foldhash::{HashMap, HashSet};
use sareplay_core::{Bookmark, Chunk};
use sareplay_engine::{Error, Sink};

use super::Listing;
use super::bookmark::{Standing, Stored};
use super::log::{Content, Stamp};
use super::names::originals;
use super::rotation::{files_in, was_made_before};

/// A sink that knows what the outputs have. It looks at the files only when it is asked, since the
/// source does not while an output makes it wait. Clones share it.
#[derive(Clone)]
pub struct Backlog {
    listing: Arc<dyn Listing>,
    done: Arc<Mutex<Done>>,
    /// What the last chunk moves. A server may not have that chunk yet.
    last: (Vec<(u64, Option<Bookmark>)>, Option<Instant>),
}

struct Done {
    bookmarks: BTreeMap<u64, Bookmark>,
    /// The outputs have all that the files had by then.
    until: Instant,
}

impl Backlog {
    pub(super) fn new(listing: Arc<dyn Listing>) -> Backlog {
        let done = Done { bookmarks: BTreeMap::new(), until: Instant::now() };
        Backlog { listing, done: Arc::new(Mutex::new(done)), last: Default::default() }
    }

    pub(super) fn start_at(&self, bookmarks: &BTreeMap<u64, Bookmark>) {
        self.done().bookmarks.clone_from(bookmarks);
    }

    /// The bytes that the files have and the outputs lack, and since when some have been lacking.
    pub fn measure(&self) -> (u64, Duration) {
        let done = self.done();
        let stored = done.bookmarks.values().filter_map(|it| Stored::from_bookmark(it).ok());
        // The inode of an orphan may have passed to another file.
        let stored = stored.filter(|log| log.standing != Standing::Orphan);
        let (mut logs, until) = (HashMap::from_iter(stored.map(|it| (it.id, it))), done.until);
        drop(done);
        let listed = self.listing.files().unwrap_or_default();
        let stored_names = logs.values().filter_map(|log| log.name.as_ref().map(PathBuf::from));
        let names = HashSet::from_iter(listed.iter().cloned().chain(stored_names));
        let listed = HashSet::from_iter(listed);
        let since = (SystemTime::now() - until.elapsed()).duration_since(UNIX_EPOCH);
        let since = since.unwrap_or_default().as_nanos() as u64;
        let first_look = logs.values().map(|log| log.stamp.modified).min().unwrap_or(0);
        let is_new_rotation = |path: &Path, stamp: Stamp| {
            stamp.modified > since
                && originals(path).iter().any(|it| names.contains(it))
                && !was_made_before(path, first_look)
                && !self.listing.is_own(path)
        };

        let mut bytes = 0;
        let folders = BTreeSet::from_iter(names.iter().filter_map(|path| path.parent()));
        for (stamp, path, id) in folders.into_iter().flat_map(files_in) {
            bytes += match logs.remove(&id) {
                Some(log) => log.lacking(stamp),
                _ if listed.contains(&path) || is_new_rotation(&path, stamp) => stamp.len,
                _ => 0,
            };
        }
        bytes += logs.values().map(|gone| gone.lacking(gone.stamp)).sum::<u64>();
        (bytes, if bytes == 0 { Duration::ZERO } else { until.elapsed() })
    }

    fn done(&self) -> MutexGuard<'_, Done> {
        self.done.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Stored {
    /// How much of its file, which now has this `stamp`, is still to be read.
    fn lacking(&self, stamp: Stamp) -> u64 {
        match &self.content {
            _ if self.is_drained && stamp == self.stamp => 0,
            // It has been truncated.
            _ if stamp.len < self.stamp.len => stamp.len,
            Content::Read(trail) | Content::Copy(trail) => stamp.len.saturating_sub(trail.offset),
            Content::Original | Content::Unknown => stamp.len,
        }
    }
}

impl Sink for Backlog {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        let next = (chunk.feed().bookmarks.clone(), chunk.feed().caught_up_at);
        let (bookmarks, caught_up_at) = std::mem::replace(&mut self.last, next);
        let mut done = self.done();
        done.until = caught_up_at.unwrap_or(done.until);
        for (key, bookmark) in bookmarks {
            match bookmark {
                Some(bookmark) => done.bookmarks.insert(key, bookmark),
                None => done.bookmarks.remove(&key),
            };
        }
        Ok(())
    }
}
