//! Keeps the list of logs up to date as files appear, are renamed, truncated and removed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use foldhash::{HashMap, HashSet};
use sareplay_engine::{CheckpointProblem, Error};

use super::Follower;
use super::bookmark::Stored;
use super::log::{Content, Place, Progress, Stamp};
use super::logs::{Key, Orphan};
use crate::listing::id_of;

/// The writer of a file that has gone may not have noticed yet. It is given this long.
const QUIET: Duration = Duration::from_secs(60);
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
        let paths = self.listing.files()?;
        let listed =
            HashSet::from_iter(self.list(&paths, &Content::Unknown)?.into_iter().flatten());
        let unlisted = self.logs.iter().map(|log| log.key).filter(|key| !listed.contains(key));
        for key in Vec::from_iter(unlisted) {
            self.see_unlisted(key)?;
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
        let mut keys = Vec::with_capacity(paths.len());
        for (order, path) in (0..).zip(paths) {
            let metadata = match fs::metadata(path) {
                Err(absent) if absent.kind() == io::ErrorKind::NotFound => None,
                other => Some(other.map_err(|cause| Error::read(path.display(), cause))?),
            };
            let Some(metadata) = metadata.filter(fs::Metadata::is_file) else {
                keys.push(None);
                continue;
            };
            let (id, stamp) = (id_of(path, &metadata), Stamp::of(&metadata));
            let key = self.logs.key_of(id);
            let key =
                key.unwrap_or_else(|| self.logs.add(path.clone(), id, stamp, content.clone()));
            let log = &self.logs[key];
            if log.path != *path {
                self.logs.edit(key, |log| log.path.clone_from(path));
                self.logs.touch(key);
            }
            if (self.logs[key].place, self.logs[key].order) != (Place::Listed, order) {
                self.logs.edit(key, |log| (log.place, log.order) = (Place::Listed, order));
            }
            self.see(key, stamp)?;
            keys.push(Some(key));
        }
        self.last = keys.iter().rev().find_map(|&key| key);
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

    /// Keeps a log that is not among the inputs for as long as it may have more.
    fn see_unlisted(&mut self, key: Key) -> Result<(), Error> {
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
            return Ok(());
        }
        let log = &self.logs[key];
        if log.progress != Progress::Drained && log.stamp.len > 0 {
            (self.how.notify)(&format!(
                "{} has gone before it was read to its end, which only a copy can now supply",
                log.path.display()
            ));
        }
        self.new_orphans.extend(self.logs.orphan_content(key));
        self.logs.remove(key);
        Ok(())
    }

    fn restore(&mut self, bookmarks: Vec<Stored>) -> Result<(), Error> {
        let by_path = self.logs.iter().map(|log| (log.path.clone(), log.key));
        let by_path = HashMap::from_iter(by_path);
        let with_name = |stored: &Stored| by_path.get(Path::new(stored.name.as_ref()?)).copied();
        let live = bookmarks.iter().filter(|stored| !stored.is_orphan);
        let latest = live.map(|stored| stored.stamp.modified).max();

        // After a restart of the machine, or a move to another, the names hold and the inodes do not.
        let mut homeless = Vec::new();
        for stored in bookmarks {
            if !self.give_back(self.logs.key_of(stored.id), &stored)? {
                homeless.push(stored);
            }
        }
        let mut lost = Vec::new();
        for stored in homeless {
            if self.give_back(with_name(&stored), &stored)? {
                continue;
            }
            let Content::Read(trail) = stored.content.clone() else { continue };
            let path = stored.name.as_ref().map(PathBuf::from);
            let orphan = Orphan { trail, path, id: stored.id, stamp: stored.stamp, left_at: None };
            let key = self.logs.add_orphan(orphan);
            if !stored.is_orphan {
                lost.push((key, stored));
            }
        }
        let keys = Vec::from_iter(lost.iter().map(|(key, _)| *key));
        self.logs.find_heirs(&keys)?;
        self.look_beside(&keys)?;

        for (key, stored) in lost {
            let (Some(orphan), Some(file)) = (self.logs.orphans.get(&key), &stored.name) else {
                continue;
            };
            // Old logs are removed all the time. One that was still being written is another matter.
            let has_successor =
                with_name(&stored).is_some_and(|it| self.logs[it].trail().is_none());
            if stored.is_drained && Some(stored.stamp.modified) != latest && !has_successor {
                continue;
            } else if !self.how.accepts_loss {
                let (file, read) = (file.clone(), orphan.trail.offset);
                return Err(CheckpointProblem::LogMissing { file, read }.into());
            }
            (self.how.notify)(&format!("going on without what followed in the earlier {file}"));
        }
        self.logs.forget_old_orphans();
        Ok(())
    }

    /// Gives a log the content that was `stored` for it, and says whether its file still has that.
    fn give_back(&mut self, key: Option<Key>, stored: &Stored) -> Result<bool, Error> {
        let is_free = |key: &Key| matches!(self.logs[*key].content, Content::Unknown);
        let Some(key) = key.filter(is_free) else { return Ok(false) };
        let is_unchanged = (self.logs[key].id, self.logs[key].stamp) == (stored.id, stored.stamp);
        let content = match &stored.content {
            Content::Read(trail) | Content::Copy(trail)
                if !is_unchanged && !self.logs.has(key, trail)? =>
            {
                return Ok(false);
            }
            Content::Original if !is_unchanged => Content::Unknown,
            content => content.clone(),
        };
        self.logs.set_content(key, content);
        let is_drained = is_unchanged && stored.is_drained;
        self.logs.edit(key, |log| {
            log.progress = if is_drained { Progress::Drained } else { Progress::Due };
        });
        Ok(true)
    }

    /// Looks for those of the `orphans` that are still that, in the folders where they were.
    fn look_beside(&mut self, orphans: &[Key]) -> Result<(), Error> {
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
