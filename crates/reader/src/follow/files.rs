//! Keeps track of files as they appear, are renamed, copied, truncated and removed.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io, mem};

use foldhash::HashMap;
use sareplay_engine::Error;
use serde::{Deserialize, Serialize};

use super::tracked::{FileId, Tracked, id_of};
use super::trail::{Trail, read_at};

/// How long a file that may be a copy waits for its original to be truncated.
const GRACE: Duration = Duration::from_secs(2);
const MAX_ORPHANS: usize = 64;
const MAX_OPEN: usize = 32;

/// What a checkpoint stores.
#[derive(Default, Deserialize, Serialize)]
pub struct Files {
    /// In reading order, with those that have gone first.
    pub tracked: Vec<Tracked>,
    /// The trails of content that has left its file, and may turn up in another.
    orphans: Vec<Orphan>,
}

#[derive(Deserialize, Serialize)]
struct Orphan {
    trail: Trail,
    of: FileId,
    #[serde(skip)]
    truncated: Option<Instant>,
}

impl Files {
    /// Brings the list up to date with `paths`.
    pub fn update(&mut self, paths: Vec<PathBuf>, notify: fn(&str)) -> Result<(), Error> {
        let mut known =
            HashMap::from_iter(mem::take(&mut self.tracked).into_iter().map(|it| (it.id, it)));
        let mut listed = foldhash::HashSet::default();
        for path in paths {
            let metadata = match fs::metadata(&path) {
                Err(absent) if absent.kind() == io::ErrorKind::NotFound => continue,
                other => other.map_err(|cause| Error::read(path.display(), cause))?,
            };
            let id = id_of(&path, &metadata);
            if metadata.is_file() && listed.insert(id) {
                let file = known.remove(&id).unwrap_or_else(|| Tracked::new(id, path.clone()));
                self.tracked.push(Tracked { path, has_gone: false, ..file });
                let index = self.tracked.len() - 1;
                if self.tracked[index].see(&metadata) {
                    self.check(index, notify).map_err(|cause| self.failure(index, cause))?;
                    self.close_some(index);
                }
            }
        }
        for (_, mut file) in known {
            file.has_gone = true;
            let metadata = file.handle.as_ref().and_then(|handle| handle.metadata().ok());
            let is_open = metadata.map(|metadata| file.see(&metadata)).is_some();
            // Its writer may not have noticed yet.
            let is_quiet = file.len() <= file.trail.offset
                && file.seen.is_some_and(|(.., since)| since.elapsed() > 30 * GRACE);
            if is_open && !is_quiet {
                self.tracked.insert(0, file)
            } else {
                self.orphan(file.trail, file.id, None)
            }
        }
        for index in 0..self.tracked.len() {
            self.find_original(index).map_err(|cause| self.failure(index, cause))?;
            self.close_some(index);
        }
        self.close_idle();
        Ok(())
    }

    /// Starts a file again if it no longer has what was read from it.
    pub fn check(&mut self, index: usize, notify: fn(&str)) -> io::Result<()> {
        let (file, mut start) = (&mut self.tracked[index], Vec::new());
        let trail = file.trail.clone();
        let Some(handle) = file.open()? else { return Ok(()) };
        let is_intact = trail.runs_through(handle)?;
        read_at(handle, 0, 6, &mut start)?;
        let was_unreadable =
            mem::replace(&mut file.is_unreadable, !crate::decode::is_plain(&start));
        if file.is_unreadable && !was_unreadable {
            notify(&format!(
                "{} is compressed or in UTF-16, and is passed over; run on it by itself",
                file.path.display()
            ));
        }
        if !is_intact {
            notify(&format!(
                "{} was truncated or replaced, and is read from its start",
                file.path.display()
            ));
            (file.trail, file.drained, file.is_proven) = (Trail::default(), None, false);
            let id = file.id;
            self.orphan(trail, id, Some(Instant::now()));
        }
        Ok(())
    }

    fn orphan(&mut self, trail: Trail, of: FileId, truncated: Option<Instant>) {
        if trail.offset > 0 {
            self.orphans.insert(0, Orphan { trail, of, truncated });
            self.orphans.truncate(MAX_ORPHANS);
        }
    }

    /// A file that nothing was read from may be a copy, and then goes on where its original left off.
    fn find_original(&mut self, index: usize) -> io::Result<()> {
        let file = &mut self.tracked[index];
        let Some((len @ 1.., _, since)) =
            file.seen.filter(|_| file.trail.offset == 0 && !file.is_proven)
        else {
            return Ok(());
        };
        let Some(handle) = file.open()?.map(fs::File::try_clone).transpose()? else {
            return Ok(());
        };
        let (id, was_suspect) = (file.id, file.is_suspect);
        // A longer version may have taken a file's name, as rsync has it.
        for old in self.tracked.iter_mut().filter(|it| it.has_gone && it.trail.offset > 0) {
            if old.trail.runs_through(&handle)? {
                old.end = Some(0);
                self.tracked[index].trail = mem::take(&mut old.trail);
                self.tracked[index].is_suspect = false;
                return Ok(());
            }
        }
        for (at, Orphan { trail, truncated, of }) in self.orphans.iter().enumerate() {
            // We may have read lines that were written after the copy was made.
            let is_short_copy = len < trail.offset
                && *of != id
                && (was_suspect || truncated.is_some_and(|it| it.elapsed() < GRACE));
            let inherited = match trail.runs_through(&handle)? {
                true => trail.clone(),
                false if is_short_copy && trail.starts(&handle)? => Trail::at(&handle, len)?,
                false => continue,
            };
            (self.tracked[index].trail, self.tracked[index].is_suspect) = (inherited, false);
            self.orphans.remove(at);
            return Ok(());
        }
        let mut is_alike = false;
        for other in self.tracked.iter().filter(|_| since.elapsed() < GRACE) {
            is_alike = is_alike
                || (other.trail.starts(&handle)?
                    && (len < other.trail.offset || other.trail.runs_through(&handle)?));
        }
        (self.tracked[index].is_suspect, self.tracked[index].is_proven) = (is_alike, !is_alike);
        Ok(())
    }

    /// For a walk over the files, of which there may be more than can be open.
    pub fn close_some(&mut self, index: usize) {
        if index % MAX_OPEN == MAX_OPEN - 1 {
            self.close_idle();
        }
    }

    /// Keeps open only the files that changed last.
    fn close_idle(&mut self) {
        let mut open = Vec::from_iter(
            self.tracked.iter_mut().filter(|file| file.handle.is_some() && !file.has_gone),
        );
        open.sort_by_key(|file| std::cmp::Reverse(file.seen.map(|(_, time, _)| time)));
        open.into_iter().skip(MAX_OPEN).for_each(|file| file.handle = None);
    }

    pub fn failure(&self, index: usize, cause: io::Error) -> Error {
        Error::read(self.tracked[index].path.display(), cause)
    }
}
