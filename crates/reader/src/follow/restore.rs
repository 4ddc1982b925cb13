//! Finds the logs of a checkpoint again, wherever they have gone since.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use sareplay_engine::{CheckpointProblem, Error};

use super::Follower;
use super::bookmark::{Standing, Stored};
use super::log::{Content, Progress};
use super::logs::{Key, Orphan};
use super::rotation::Unread;

impl Follower {
    /// Is called after the first listing.
    pub(super) fn restore(&mut self, bookmarks: Vec<Stored>) -> Result<(), Error> {
        let by_path = HashMap::from_iter(self.logs.iter().map(|log| (log.path.clone(), log.key)));
        let with_name = |stored: &Stored| by_path.get(Path::new(stored.name.as_ref()?)).copied();
        let live = bookmarks.iter().filter(|stored| stored.standing == Standing::Live);
        let latest = live.map(|stored| stored.stamp.modified).max();
        let unread = Vec::from_iter(bookmarks.iter().filter_map(|it| self.unread_and_changed(it)));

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
            if stored.standing != Standing::Orphan {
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
            let is_old =
                stored.is_drained && Some(stored.stamp.modified) != latest && !has_successor;
            if stored.standing == Standing::Live && !is_old {
                self.miss(file, orphan.trail.offset)?;
            }
        }
        let is_own = |path: &Path| self.listing.is_own(path);
        for Unread { path, stamp, .. } in self.logs.find_rotations(unread, &is_own) {
            if stamp.len > 0 && !path.exists() {
                self.miss(&path.to_string_lossy(), 0)?;
            }
        }
        self.logs.forget_old_orphans();
        Ok(())
    }

    /// The log, if none of it had been read and its file is not as it was.
    fn unread_and_changed(&self, stored: &Stored) -> Option<Unread> {
        let is_unread = matches!(stored.content, Content::Original | Content::Unknown);
        let is_unchanged =
            self.logs.key_of(stored.id).is_some_and(|key| self.logs[key].stamp == stored.stamp);
        let path = stored.name.as_ref().filter(|_| is_unread && !is_unchanged)?;
        Some(Unread { path: path.into(), id: stored.id, stamp: stored.stamp })
    }

    /// Stops the run for a log that is in no file, unless the loss is accepted.
    fn miss(&self, file: &str, read: u64) -> Result<(), Error> {
        if !self.how.accepts_loss {
            return Err(CheckpointProblem::LogMissing { file: file.to_owned(), read }.into());
        }
        (self.how.notify)(&format!("going on without what was not read of the earlier {file}"));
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
}
