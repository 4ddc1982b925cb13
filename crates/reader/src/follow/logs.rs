//! All the logs that are followed, and those whose content has left its file.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use encoding_rs::Encoding;
use foldhash::HashMap;
use sareplay_core::Bookmark;
use sareplay_engine::Error;

use super::bookmark::{Standing, Stored};
use super::log::{Content, Log, Open, Place, Progress, Stamp};
use crate::listing::FileId;
use crate::tail::TextAt;
use crate::timer::Timer;
use crate::trail::Trail;

const MAX_OPEN: usize = 32;
const MAX_ORPHANS: usize = 1024;

/// A log or an orphan, by the key of its bookmark.
pub type Key = u64;

/// Content that has left its file, and may turn up in another.
pub struct Orphan {
    pub trail: Trail,
    /// The file that had it.
    pub path: Option<PathBuf>,
    pub id: FileId,
    pub stamp: Stamp,
    /// When it left, if we saw that.
    pub left_at: Option<Instant>,
}

pub struct Logs {
    pub encoding: &'static Encoding,
    pub timer: Arc<dyn Timer>,
    logs: HashMap<Key, Log>,
    by_id: HashMap<FileId, Key>,
    pub orphans: BTreeMap<Key, Orphan>,
    /// The logs that have been begun and the orphans, by their first line if that is known.
    by_first_line: BTreeSet<(Option<u64>, Key)>,
    /// The logs that may have more: those that have been begun, and then the others, in order.
    queue: BTreeSet<(bool, i64, Key)>,
    /// The logs that are open, from the one that was read longest ago.
    pub open: VecDeque<Key>,
    next_key: Key,
    /// Those whose bookmarks have changed since the last feed.
    changed: BTreeSet<Key>,
}

impl Logs {
    pub fn new(encoding: &'static Encoding, timer: Arc<dyn Timer>) -> Logs {
        Logs {
            encoding,
            timer,
            logs: HashMap::default(),
            by_id: HashMap::default(),
            orphans: BTreeMap::new(),
            by_first_line: BTreeSet::new(),
            queue: BTreeSet::new(),
            open: VecDeque::new(),
            next_key: 0,
            changed: BTreeSet::new(),
        }
    }

    pub fn get(&self, key: Key) -> Option<&Log> {
        self.logs.get(&key)
    }

    pub fn key_of(&self, id: FileId) -> Option<Key> {
        self.by_id.get(&id).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Log> {
        self.logs.values()
    }

    /// The logs that may have more, in the order in which they are read.
    pub fn queue(&self) -> impl Iterator<Item = &Log> {
        self.queue.iter().map(|(.., key)| &self[*key])
    }

    /// The logs and orphans that may have a text with this first line, from the latest.
    pub fn starting_with(&self, first_line: u64) -> Vec<Key> {
        const MOST: usize = 64;
        let with = |line| self.by_first_line.range((line, 0)..=(line, Key::MAX)).rev();
        with(Some(first_line)).take(MOST).chain(with(None)).map(|&(_, key)| key).collect()
    }

    pub fn add(&mut self, path: PathBuf, id: FileId, stamp: Stamp, content: Content) -> Key {
        let key = self.new_key();
        let log = Log {
            key,
            id,
            path,
            place: Place::Listed,
            order: 0,
            content,
            stamp,
            changed_at: self.timer.now(),
            intact_at: stamp.modified,
            progress: Progress::Due,
            end: u64::MAX,
            open: None,
            rests_until: None,
        };
        self.by_id.insert(id, key);
        self.logs.insert(key, log);
        self.index(key);
        self.changed.insert(key);
        key
    }

    /// Every change to a log goes through here, which keeps the queue and the bookmarks in step.
    pub fn edit<T>(&mut self, key: Key, edit: impl FnOnce(&mut Log) -> T) -> T {
        let stored = |log: &Log| {
            let offset = log.trail().map(|trail| trail.offset);
            (std::mem::discriminant(&log.content), offset, log.progress == Progress::Drained)
        };
        self.unindex(key);
        let log = self.logs.get_mut(&key).expect("it is followed");
        let before = stored(log);
        let result = edit(log);
        if stored(log) != before {
            self.changed.insert(key);
        }
        self.index(key);
        result
    }

    /// Notes that its bookmark must be stored again.
    pub fn touch(&mut self, key: Key) {
        self.changed.insert(key);
    }

    /// Gives a log other `content`. It is then read from there.
    pub fn set_content(&mut self, key: Key, content: Content) {
        self.edit(key, |log| {
            let is_copy = matches!(content, Content::Copy(_));
            log.progress = if is_copy { Progress::Drained } else { Progress::Due };
            log.content = content;
            if let Some(open) = &mut log.open {
                open.reading = None;
            }
        });
        self.touch(key);
    }

    /// Takes from a log what has been read of it, because its file no longer has that.
    pub fn orphan_content(&mut self, key: Key) -> Option<Key> {
        let log = &self[key];
        let orphan = log.trail().cloned().map(|trail| Orphan {
            trail,
            path: Some(log.path.clone()),
            id: log.id,
            stamp: Stamp { modified: log.intact_at.min(log.stamp.modified), ..log.stamp },
            left_at: Some(self.timer.now()),
        });
        self.set_content(key, Content::Unknown);
        orphan.map(|orphan| self.add_orphan(orphan))
    }

    pub fn add_orphan(&mut self, orphan: Orphan) -> Key {
        let key = self.new_key();
        self.by_first_line.insert((orphan.trail.first_line, key));
        self.orphans.insert(key, orphan);
        self.changed.insert(key);
        key
    }

    pub fn remove_orphan(&mut self, key: Key) {
        if let Some(orphan) = self.orphans.remove(&key) {
            self.by_first_line.remove(&(orphan.trail.first_line, key));
            self.changed.insert(key);
        }
    }

    pub fn forget_old_orphans(&mut self) {
        while self.orphans.len() > MAX_ORPHANS
            && let Some((&oldest, _)) = self.orphans.first_key_value()
        {
            self.remove_orphan(oldest);
        }
    }

    pub fn remove(&mut self, key: Key) {
        self.unindex(key);
        if let Some(log) = self.logs.remove(&key) {
            self.by_id.remove(&log.id);
        }
        self.open.retain(|&open| open != key);
        self.changed.insert(key);
    }

    /// Opens a log, and closes another if there are too many. Says whether its file was found.
    pub fn keep_open(&mut self, key: Key) -> io::Result<bool> {
        let Some(file) = self[key].file()? else { return Ok(false) };
        self.edit(key, |log| _ = log.open.get_or_insert(Open { file, reading: None }));
        self.open.retain(|&open| open != key);
        self.open.push_back(key);
        let is_idle = |&open: &Key| open != key && self[open].progress != Progress::Due;
        if self.open.len() > MAX_OPEN
            && let Some(idle) =
                self.open.iter().position(is_idle).and_then(|at| self.open.remove(at))
        {
            self.edit(idle, |log| log.open = None);
        }
        Ok(true)
    }

    /// The text of a log at `offset`, unless its file has gone.
    pub fn text_at(&self, key: Key, offset: u64) -> Result<Option<TextAt>, Error> {
        let open = || match self[key].file()? {
            Some(file) => TextAt::open(&file, offset, self.encoding).map(Some),
            None => Ok(None),
        };
        match open() {
            // Whoever comes to read it will say so.
            Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(None),
            other => other.map_err(|cause| self.failure(key, cause)),
        }
    }

    /// Whether a log has the text that left this `trail`.
    pub fn has(&self, key: Key, trail: &Trail) -> Result<bool, Error> {
        Ok(self.text_at(key, trail.offset)?.is_some_and(|text| trail.is_of(&text.samples)))
    }

    /// The same by all of that text, and not only by samples. `other` has it too, or had it.
    pub fn has_wholly(&self, key: Key, trail: &Trail, other: Key) -> Result<bool, Error> {
        if !self.has(key, trail)? {
            return Ok(false);
        }
        let wanted = match trail.checksum {
            None if self.get(other).is_some() && self.has(other, trail)? => {
                self.checksum(other, trail.offset)?
            }
            known => known,
        };
        Ok(wanted.is_none() || self.checksum(key, trail.offset)? == wanted)
    }

    /// That of the first `len` bytes of a log's text, if it has them.
    fn checksum(&self, key: Key, len: u64) -> Result<Option<u32>, Error> {
        let Some(mut text) = self.text_at(key, 0)? else { return Ok(None) };
        text.read_on(len).map_err(|cause| self.failure(key, cause))?;
        Ok(text.samples.checksum.filter(|_| text.samples.offset == len))
    }

    pub fn failure(&self, key: Key, cause: io::Error) -> Error {
        Error::read(self[key].path.display(), cause)
    }

    /// The bookmarks that have changed since this was last called.
    pub fn take_bookmarks(&mut self) -> impl Iterator<Item = (Key, Option<Bookmark>)> {
        let changed = std::mem::take(&mut self.changed).into_iter();
        changed.map(|key| (key, self.stored(key).map(|stored| stored.to_bookmark())))
    }

    fn stored(&self, key: Key) -> Option<Stored> {
        let name = |path: &PathBuf| path.to_string_lossy().into_owned();
        if let Some(Log { path, id, content, stamp, progress, place, end, .. }) = self.get(key) {
            return Some(Stored {
                name: Some(name(path)),
                id: *id,
                content: content.clone(),
                stamp: *stamp,
                is_drained: *progress == Progress::Drained && *end == u64::MAX,
                standing: if *place != Place::Listed && *progress == Progress::Drained {
                    Standing::Leaving
                } else {
                    Standing::Live
                },
            });
        }
        let Orphan { trail, path, id, stamp, .. } = self.orphans.get(&key)?;
        Some(Stored {
            name: path.as_ref().map(name),
            id: *id,
            content: Content::Read(trail.clone()),
            stamp: *stamp,
            is_drained: true,
            standing: Standing::Orphan,
        })
    }

    fn new_key(&mut self) -> Key {
        self.next_key += 1;
        self.next_key - 1
    }

    fn index(&mut self, key: Key) {
        let log = &self.logs[&key];
        if let Some(trail) = log.trail() {
            self.by_first_line.insert((trail.first_line, key));
        }
        if log.progress == Progress::Due {
            self.queue.insert((log.trail().is_none(), log.order, key));
        }
    }

    fn unindex(&mut self, key: Key) {
        let log = &self.logs[&key];
        if let Some(trail) = log.trail() {
            self.by_first_line.remove(&(trail.first_line, key));
        }
        self.queue.remove(&(log.trail().is_none(), log.order, key));
    }
}

impl std::ops::Index<Key> for Logs {
    type Output = Log;

    fn index(&self, key: Key) -> &Log {
        &self.logs[&key]
    }
}
