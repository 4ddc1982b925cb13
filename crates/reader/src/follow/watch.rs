//! Keeps the list of logs up to date as files appear, are renamed, truncated and removed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use foldhash::HashSet;
use sareplay_engine::Error;

use super::Follower;
use super::bookmark::Stored;
use super::log::{Content, Place, Progress, Stamp};
use super::logs::{Key, Orphan};
use super::names::reading_order;
use super::rotation::Unread;
use crate::listing::id_of;

/// The writer of a file that has gone may not have noticed yet. It is given this long.
const QUIET: Duration = Duration::from_secs(60);
/// A listing that is later than this may have missed something.
const BLIND: Duration = Duration::from_millis(250);
/// How many of the logs that were read last are looked at between two listings.
const GLANCED: usize = 4;

impl Follower {
    /// The first listing. It goes on from `bookmarks`, if there are any.
    pub(super) fn begin(&mut self, bookmarks: Vec<Stored>) -> Result<(), Error> {
        let content = if bookmarks.is_empty() { Content::Original } else { Content::Unknown };
        let paths = self.listing.files()?;
        let keys = self.list(&paths, &content)?;
        let mut bounds = self.how.bounds.clone();
        bounds.start.take_if(|_| !bookmarks.is_empty());
        for (key, range) in keys.into_iter().zip(bounds.ranges(&paths, self.how.encoding)?) {
            let Some(key) = key else { continue };
            self.logs.edit(key, |log| log.end = range.end);
            if range.end < u64::MAX {
                self.stops_in.get_or_insert(key);
            }
            if range.start > 0
                && let Some(text) = self.logs.text_at(key, range.start)?
                && text.samples.offset > 0
            {
                self.logs.set_content(key, Content::Read(text.samples.trail(text.known_lines())));
            }
        }
        self.restore(bookmarks)
    }

    /// Lists the files again.
    pub(super) fn refresh(&mut self) -> Result<(), Error> {
        // While an output made us wait, a log may have been rotated to files that we never saw.
        let has_waited = self.next_listing.is_some_and(|due| self.logs.timer.now() > due + BLIND);
        let unbegun = self
            .logs
            .iter()
            .filter(|log| has_waited && log.place == Place::Listed && log.trail().is_none());
        let mut unread = Vec::from_iter(unbegun.map(Unread::of));
        let paths = self.listing.files()?;
        let listed =
            HashSet::from_iter(self.list(&paths, &Content::Unknown)?.into_iter().flatten());
        let unlisted = self.logs.iter().map(|log| log.key).filter(|key| !listed.contains(key));
        // One that has changed before any of it was read may have been copied and truncated.
        let has_changed = |log: &Unread| {
            self.logs.key_of(log.id).is_some_and(|key| self.logs[key].stamp != log.stamp)
        };
        unread.retain(has_changed);
        for key in Vec::from_iter(unlisted) {
            let left = has_waited.then(|| Unread::of(&self.logs[key]));
            unread.extend(self.see_unlisted(key)?.or(left));
        }
        let is_left = |key: &Key| match self.logs[*key].progress {
            Progress::Unfinished(rule) => rule != self.rule_for(*key),
            Progress::Due | Progress::Drained => false,
        };
        for key in Vec::from_iter(self.logs.iter().map(|log| log.key).filter(is_left)) {
            self.logs.edit(key, |log| log.progress = Progress::Due);
        }

        let orphans = std::mem::take(&mut self.new_orphans);
        self.logs.find_heirs(&orphans)?;
        self.look_beside(&orphans)?;
        self.logs.find_rotations(unread, &|path| self.listing.is_own(path));
        self.logs.forget_old_orphans();
        Ok(())
    }

    /// Looks at the few logs that were read last, which is much less work than a listing.
    pub(super) fn glance(&mut self) {
        let now = self.logs.timer.now();
        for key in Vec::from_iter(self.logs.open.iter().rev().take(GLANCED).copied()) {
            let log = &self.logs[key];
            let metadata = log.open.as_ref().and_then(|open| open.file.metadata().ok());
            // A log that has not been begun may be the heir of one that only a listing will miss.
            if let Some(stamp) = metadata.map(|it| Stamp::of(&it))
                && stamp != log.stamp
                && log.trail().is_some()
            {
                self.logs.edit(key, |log| log.see(stamp, now));
            }
        }
    }

    /// Starts a log again, because its file no longer has what was read from it.
    pub(super) fn start_again(&mut self, key: Key) {
        let name = self.logs[key].path.display();
        (self.how.notify)(&format!("{name} was truncated or replaced, and is read from its start"));
        self.new_orphans.extend(self.logs.orphan_content(key));
    }

    /// Gives the key of each of the `paths` that is a file. A new one has this `content`.
    fn list(&mut self, paths: &[PathBuf], content: &Content) -> Result<Vec<Option<Key>>, Error> {
        let mut files = Vec::with_capacity(paths.len());
        for path in paths {
            let metadata = match fs::metadata(path) {
                Err(absent) if absent.kind() == io::ErrorKind::NotFound => None,
                other => Some(other.map_err(|cause| Error::read(path.display(), cause))?),
            };
            let file = metadata.filter(fs::Metadata::is_file);
            files.push(file.map(|it| (id_of(path, &it), Stamp::of(&it))));
        }
        // The files of the first start are read as any other run reads them.
        let indexes = match content {
            Content::Original => Vec::from_iter(0..paths.len()),
            _ => reading_order(paths, |index| files[index].map_or(0, |(_, it)| it.modified)),
        };
        let mut keys = vec![None; paths.len()];
        let mut is_past_stop = self
            .stops_in
            .is_some_and(|key| self.logs.get(key).is_none_or(|log| log.place != Place::Listed));
        for (order, index) in (0..).zip(indexes) {
            let (path, Some((id, stamp))) = (&paths[index], files[index]) else { continue };
            let key = self.logs.key_of(id).unwrap_or_else(|| {
                let key = self.logs.add(path.clone(), id, stamp, content.clone());
                if is_past_stop {
                    self.logs.edit(key, |log| log.end = 0);
                }
                key
            });
            is_past_stop |= self.stops_in == Some(key);
            let log = &self.logs[key];
            if log.path != *path {
                self.logs.edit(key, |log| log.path.clone_from(path));
                self.logs.touch(key);
            }
            if (self.logs[key].place, self.logs[key].order) != (Place::Listed, order) {
                self.logs.edit(key, |log| (log.place, log.order) = (Place::Listed, order));
            }
            self.see(key, stamp)?;
            (keys[index], self.last) = (Some(key), Some(key));
        }
        Ok(keys)
    }

    fn see(&mut self, key: Key, stamp: Stamp) -> Result<(), Error> {
        if self.logs[key].stamp == stamp {
            return Ok(());
        }
        let now = self.logs.timer.now();
        self.logs.edit(key, |log| log.see(stamp, now));
        // A log that is being read checks this as it goes.
        let log = &self.logs[key];
        if let Some(trail) = log.trail()
            && log.open.as_ref().is_none_or(|open| open.reading.is_none())
            && !self.logs.has(key, trail)?
        {
            self.start_again(key);
        }
        Ok(())
    }

    /// Keeps a log that is not among the inputs for as long as it may have more. Gives it
    /// back if it has gone unread.
    fn see_unlisted(&mut self, key: Key) -> Result<Option<Unread>, Error> {
        if self.logs[key].place == Place::Listed {
            self.logs.edit(key, |log| (log.place, log.order) = (Place::Gone, i64::MIN));
            self.logs.touch(key);
        }
        let file = self.logs[key].file().ok().flatten();
        if let Some(metadata) = file.and_then(|file| file.metadata().ok()) {
            self.see(key, Stamp::of(&metadata))?;
            let log = &self.logs[key];
            if log.progress == Progress::Drained && self.logs.timer.now() - log.changed_at >= QUIET
            {
                self.logs.orphan_content(key);
                self.logs.remove(key);
            }
            return Ok(None);
        }
        let log = &self.logs[key];
        if log.progress != Progress::Drained && log.stamp.len > 0 {
            (self.how.notify)(&format!(
                "{} has gone before it was read to its end, which only a copy can now supply",
                log.path.display()
            ));
        }
        let is_unread = matches!(log.content, Content::Original | Content::Unknown);
        let unread = is_unread.then(|| Unread::of(log));
        self.new_orphans.extend(self.logs.orphan_content(key));
        self.logs.remove(key);
        Ok(unread)
    }

    /// Looks for those of the `orphans` that are still that, in the folders where they were.
    pub(super) fn look_beside(&mut self, orphans: &[Key]) -> Result<(), Error> {
        let folder_of = |path: &Path| path.parent().unwrap_or(path).to_owned();
        let (mut folders, mut has_nameless) = (BTreeMap::new(), false);
        for Orphan { path, stamp, .. } in
            orphans.iter().filter_map(|key| self.logs.orphans.get(key))
        {
            let Some(path) = path else {
                has_nameless = true;
                continue;
            };
            let since = folders.entry(folder_of(path)).or_insert(u64::MAX);
            *since = stamp.modified.min(*since);
        }
        if has_nameless {
            let all = BTreeSet::from_iter(self.logs.iter().map(|log| folder_of(&log.path)));
            folders.extend(all.into_iter().map(|folder| (folder, 0)));
        }
        for (folder, since) in folders {
            self.logs.look_beside(&folder, since, &|path| self.listing.is_own(path))?;
        }
        Ok(())
    }
}
