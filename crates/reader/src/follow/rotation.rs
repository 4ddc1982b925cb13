//! Finds content that has left its file: among the inputs, or else beside them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use foldhash::{HashMap, HashSet};
use sareplay_engine::Error;

use super::copies::Found;
use super::log::{Content, Log, Place, Stamp};
use super::logs::{Key, Logs};
use super::names::{Series, file_name, originals};
use crate::listing::{FileId, id_of};

impl Logs {
    /// Looks among the inputs for the content of these `orphans`.
    pub fn find_heirs(&mut self, orphans: &[Key]) -> Result<(), Error> {
        let lines = orphans.iter().map(|key| self.orphans[key].trail.first_line);
        let lines = BTreeSet::from_iter(lines);
        let may_be_heir = |content: &Content| match content {
            Content::Unknown => true,
            Content::Copy(trail) => lines.contains(&trail.first_line),
            Content::Original | Content::Read(_) => false,
        };
        let candidates = self.iter().filter(|log| !orphans.is_empty() && may_be_heir(&log.content));
        for (_, key) in BTreeSet::from_iter(candidates.map(|log| (log.order, log.key))) {
            self.examine(key)?;
        }
        Ok(())
    }

    /// Looks in `folder` for the content of the orphans, among the files that are no inputs and
    /// were written at `since` or later. The logs that were rotated after one that is found are
    /// taken too. No file that `is_own` is.
    pub fn look_beside(
        &mut self,
        folder: &Path,
        since: u64,
        is_own: &dyn Fn(&Path) -> bool,
    ) -> Result<(), Error> {
        let mut files = files_in(folder);
        // gzip keeps the time of a file, but only to the second.
        let since = since.saturating_sub(1_000_000_000);
        files.retain(|(stamp, path, id)| {
            stamp.modified >= since && self.key_of(*id).is_none() && !is_own(path)
        });
        sort_by_age(&mut files);

        let mut series = Vec::new();
        for (order, (stamp, path, id)) in (i64::MIN..).zip(files) {
            let name = file_name(&path);
            let key = self.add_beside(path, id, stamp, order);
            let orphan = self.orphan_like(key).map(|path| path.as_deref().map(file_name));
            match orphan {
                Some(earlier_name) if matches!(self.examine(key)?, Found::Heir) => {
                    series.extend(earlier_name.and_then(|it| Series::of(&name, &it)));
                }
                _ if series.iter().any(|series| series.has(&name)) => {}
                _ => self.remove(key),
            }
        }
        Ok(())
    }

    /// Takes what these logs have been rotated to. Their content was never seen, so it goes by
    /// names and times. Gives back those of which it finds no trace.
    pub fn find_rotations(
        &mut self,
        unread: Vec<Unread>,
        is_own: &dyn Fn(&Path) -> bool,
    ) -> Vec<Unread> {
        let folders = BTreeSet::from_iter(unread.iter().filter_map(|log| log.path.parent()));
        let mut files = Vec::from_iter(folders.into_iter().flat_map(files_in));
        sort_by_age(&mut files);
        // A log that is a rotation itself goes by the name of the input that it once was.
        let inputs = self.iter().filter(|log| !unread.is_empty() && log.place == Place::Listed);
        let inputs = HashSet::from_iter(inputs.map(|log| log.path.clone()));
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for log in &unread {
            let first_names = originals(&log.path).into_iter().filter(|it| inputs.contains(it));
            for name in first_names.chain([log.path.clone()]) {
                by_name.entry(name).or_default().push(log);
            }
        }
        let mut found = HashSet::default();
        for (order, (stamp, path, id)) in (i64::MIN / 2..).zip(files) {
            // An input that has the log's name is its successor, and no rotation of it.
            let own_name = (!inputs.contains(&path)).then(|| path.clone());
            let names = originals(&path).into_iter().chain(own_name);
            let logs = names.filter_map(|name| by_name.get(&name)).flatten();
            let logs =
                Vec::from_iter(logs.filter(|log| log.may_be(&path, id, stamp)).map(|log| log.id));
            if logs.is_empty() || is_own(&path) {
                continue;
            }
            found.extend(logs);
            if self.key_of(id).is_none() {
                self.add_beside(path, id, stamp, order);
            }
        }
        unread
            .into_iter()
            .filter(|log| !found.contains(&log.id) && self.key_of(log.id).is_none())
            .collect()
    }

    fn add_beside(&mut self, path: PathBuf, id: FileId, stamp: Stamp, order: i64) -> Key {
        let key = self.add(path, id, stamp, Content::Unknown);
        self.edit(key, |log| (log.place, log.order) = (Place::Beside, order));
        key
    }

    /// The name, if it has one, of an orphan that starts as this log does. Anything may lie beside a
    /// log, and what cannot be read is not that log.
    fn orphan_like(&self, key: Key) -> Option<Option<PathBuf>> {
        let text = self.text_at(key, crate::trail::SAMPLE_LEN as u64).ok()??;
        let others = self.starting_with(text.samples.first_line());
        let mut orphans = others.iter().filter_map(|other| self.orphans.get(other));
        orphans.find(|orphan| orphan.trail.has_head(&text.samples)).map(|it| it.path.clone())
    }
}

/// A log that may have been rotated to files which were never seen.
pub struct Unread {
    pub path: PathBuf,
    pub id: FileId,
    pub stamp: Stamp,
}

impl Unread {
    pub fn of(log: &Log) -> Unread {
        Unread { path: log.path.clone(), id: log.id, stamp: log.stamp }
    }

    /// Whether a file that is named after it may be this log, or a later one.
    fn may_be(&self, path: &Path, id: FileId, stamp: Stamp) -> bool {
        const SECOND: u64 = 1_000_000_000;
        // gzip keeps the time of a file, but may do so only to the second.
        let has_same_time =
            [self.stamp.modified, self.stamp.modified / SECOND * SECOND].contains(&stamp.modified);
        let is_as_new =
            stamp.modified > self.stamp.modified || (has_same_time && self.stamp.len > 0);
        id == self.id || (is_as_new && !was_made_before(path, self.stamp.modified))
    }
}

/// A file that was there before a log was last written is no rotation of it, but some other
/// writer's, such as `app-2.log` beside `app.log`. Not every file system tells.
pub fn was_made_before(path: &Path, nanosecond: u64) -> bool {
    let made = fs::metadata(path).and_then(|metadata| metadata.created());
    made.is_ok_and(|made| made < UNIX_EPOCH + Duration::from_nanos(nanosecond))
}

fn sort_by_age(files: &mut [(Stamp, PathBuf, FileId)]) {
    files.sort_by(|a, b| a.0.modified.cmp(&b.0.modified).then_with(|| b.1.cmp(&a.1)));
}

pub fn files_in(folder: &Path) -> Vec<(Stamp, PathBuf, FileId)> {
    let listed = if folder.is_empty() { Path::new(".") } else { folder };
    let mut files = Vec::new();
    for entry in fs::read_dir(listed).into_iter().flatten().flatten() {
        let path = folder.join(entry.file_name());
        if let Some(metadata) = fs::metadata(&path).ok().filter(fs::Metadata::is_file) {
            let id = id_of(&path, &metadata);
            files.push((Stamp::of(&metadata), path, id));
        }
    }
    files
}
