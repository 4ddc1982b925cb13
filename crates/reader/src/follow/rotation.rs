//! Finds content that has left its file: among the inputs, or else beside them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use sareplay_engine::Error;

use super::copies::Found;
use super::log::{Content, Place, Stamp};
use super::logs::{Key, Logs};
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
        files.sort_by_key(|(stamp, path, _)| (stamp.modified, std::cmp::Reverse(path.clone())));

        let mut series = Vec::new();
        for (order, (stamp, path, id)) in (i64::MIN..).zip(files) {
            let name = without_numbers(&path);
            let key = self.add(path, id, stamp, Content::Unknown);
            self.edit(key, |log| (log.place, log.order) = (Place::Beside, order));
            if series.contains(&name) {
                continue;
            } else if self.has_orphan_like(key) && matches!(self.examine(key)?, Found::Heir) {
                series.push(name);
            } else {
                self.remove(key);
            }
        }
        Ok(())
    }

    /// Anything may lie beside a log, and what cannot be read is not that log.
    fn has_orphan_like(&self, key: Key) -> bool {
        let Ok(Some(text)) = self.text_at(key, crate::trail::SAMPLE_LEN as u64) else {
            return false;
        };
        let others = self.starting_with(text.samples.first_line());
        let mut orphans = others.iter().filter_map(|other| self.orphans.get(other));
        orphans.any(|orphan| orphan.trail.has_head(&text.samples))
    }
}

fn files_in(folder: &Path) -> Vec<(Stamp, PathBuf, FileId)> {
    let listed = if folder == "" { Path::new(".") } else { folder };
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

/// What `a.log.2.gz` and `a.log.1` have in common.
fn without_numbers(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let bare = [".gz", ".zst", ".bz2"].iter().find_map(|ending| name.strip_suffix(ending));
    bare.unwrap_or(&name).replace(|it: char| it.is_ascii_digit(), "")
}
