//! The file of a sink, through the sink's life: written, saved, restored and published.

pub(crate) mod journaled;
mod staged;
#[cfg(test)]
mod tests;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sareplay_engine::{CheckpointProblem, Error, Notify, State, from_state, to_state};
use serde::{Deserialize, Serialize};

use self::journaled::{Journaled, keep_aside};
pub use self::staged::Extent;
pub(crate) use self::staged::Staged;
use crate::{Destination, Target, Unsynced};

/// What a sink is told of the run's checkpoint.
#[derive(Clone)]
pub struct Keeping {
    /// Tells the checkpoint from any other.
    pub tag: u64,
    /// The file in which this sink may note what it has done since.
    pub journal: PathBuf,
    /// The file for bytes that are taken out of an output and may not be ours.
    pub aside: PathBuf,
    /// Whether the run that stored it had come to its end.
    pub had_ended: bool,
    /// Whether this run has a limit, so that one with a higher limit may go on from its end.
    pub has_limit: bool,
    /// Is told if such bytes stay there.
    pub notify: Notify,
}

/// What a checkpoint keeps of a file.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileState {
    /// Nothing, since what a stream has been given cannot be taken back.
    Stream,
    /// It replaces another file.
    Staged(Extent),
    /// It is appended to.
    Appended {
        /// Its name.
        path: PathBuf,
        /// That of its journal.
        generation: u64,
    },
    /// It is appended to, and a checkpoint of version 1 has only its length.
    Measured {
        /// Its name.
        path: PathBuf,
        /// All after this is taken to be the run's.
        len: u64,
        /// Tells it from a file that has taken its name since. There is none if it did not exist.
        inode: Option<u64>,
    },
}

/// Nothing is made until it is opened or written.
pub struct SinkFile {
    target: Target,
    is_private: bool,
    keeping: Option<Keeping>,
    unsynced: Option<Unsynced>,
    body: Body,
}

enum Body {
    /// The run has no checkpoint, or the target is a stream.
    Direct(Option<Destination>),
    Staged(Staged),
    Journaled(Journaled),
}

impl SinkFile {
    /// A file that `is_private` can be read by its owner alone.
    pub fn new(
        target: Target,
        is_private: bool,
        keeping: Option<Keeping>,
    ) -> Result<SinkFile, Error> {
        let body = match (&target, &keeping) {
            (Target::File(path), Some(keeping)) => {
                Body::Staged(Staged::new(path, keeping.tag, is_private)?)
            }
            (Target::Appended(path), Some(keeping)) => {
                Body::Journaled(Journaled::new(path.clone(), keeping.journal.clone(), is_private))
            }
            _ => Body::Direct(None),
        };
        Ok(SinkFile { target, is_private, keeping, unsynced: None, body })
    }

    /// A file like this one, at another `target`.
    pub fn moved_to(&self, target: Target) -> Result<SinkFile, Error> {
        let moved = SinkFile::new(target, self.is_private, self.keeping.clone())?;
        Ok(SinkFile { unsynced: self.unsynced.clone(), ..moved })
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn has_checkpoint(&self) -> bool {
        self.keeping.is_some()
    }

    /// Whether an earlier run has written all or part of it.
    pub fn has_content(&self) -> bool {
        match (&self.body, &self.target) {
            (Body::Staged(staged), _) => !staged.is_empty(),
            (_, Target::Appended(path)) => path.metadata().is_ok_and(|found| found.len() > 0),
            _ => false,
        }
    }

    /// Notes in `unsynced` each time that it is written, unless a checkpoint syncs it anyway.
    pub fn note_in(&mut self, unsynced: &Unsynced) {
        self.unsynced = Some(unsynced.clone());
    }

    pub fn open(&mut self) -> Result<(), Error> {
        match &mut self.body {
            Body::Direct(Some(_)) => Ok(()),
            Body::Direct(none) => {
                let destination = Destination::open_as(self.target.clone(), self.is_private)?;
                let destination = none.insert(destination);
                self.unsynced.iter().try_for_each(|unsynced| destination.note_in(unsynced))
            }
            Body::Staged(staged) => staged.open(),
            Body::Journaled(journaled) => journaled.open(),
        }
    }

    pub fn write_with(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        match &mut self.body {
            Body::Direct(Some(destination)) => destination.write_with(write),
            Body::Direct(None) => self.open().and_then(|()| self.write_with(write)),
            Body::Staged(staged) => staged.write_with(write),
            Body::Journaled(journaled) => journaled.write_with(write),
        }
    }

    /// Is called for a chunk that has nothing for it, so that no bytes are held back for long.
    pub fn idle(&mut self) -> Result<(), Error> {
        if let Body::Journaled(journaled) = &mut self.body {
            journaled.flush_if_due()
        } else {
            Ok(())
        }
    }

    pub fn save(&mut self) -> Result<State, Error> {
        Ok(to_state(&match &mut self.body {
            Body::Direct(_) => FileState::Stream,
            Body::Staged(staged) => FileState::Staged(staged.save()?),
            Body::Journaled(journaled) => {
                FileState::Appended { generation: journaled.save()?, path: journaled.path().into() }
            }
        }))
    }

    pub fn stored(&mut self) -> Result<(), Error> {
        if let Body::Journaled(journaled) = &mut self.body { journaled.stored() } else { Ok(()) }
    }

    /// Becomes the file that `state` names, as it was then.
    pub fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let Some(keeping) = self.keeping.clone() else { return Ok(()) };
        match from_state(state)? {
            FileState::Stream => {}
            FileState::Staged(extent) => {
                let staged = Staged::restore(extent, keeping.had_ended, self.is_private)?;
                let own = self.target.path().and_then(|path| crate::behind_links(path).ok());
                if own.as_deref() != staged.target().path() {
                    self.target = staged.target();
                }
                self.body = Body::Staged(staged);
            }
            FileState::Appended { path, generation } => {
                *self = self.moved_to(Target::Appended(path))?;
                if let Body::Journaled(journaled) = &self.body {
                    journaled.undo(generation, &keeping.aside)?;
                }
            }
            FileState::Measured { path, len, inode } => {
                *self = self.moved_to(Target::Appended(path.clone()))?;
                if !keeping.had_ended {
                    self.cut_back(&path, len, inode, &keeping)?;
                }
            }
        }
        Ok(())
    }

    fn cut_back(
        &self,
        path: &Path,
        len: u64,
        inode: Option<u64>,
        keeping: &Keeping,
    ) -> Result<(), Error> {
        let Ok(found) = fs::metadata(path) else { return Ok(()) };
        let is_rotated = inode.is_some_and(|inode| inode != inode_of(&found));
        if is_rotated || found.len() <= len {
            return Ok(());
        }
        let cut = OpenOptions::new().read(true).write(true).open(path).and_then(|file| {
            if !self.is_private {
                keep_aside(&file, std::slice::from_ref(&(len..found.len())), &keeping.aside)?;
                (keeping.notify)(&format!(
                    "the last {} bytes of {} came after the checkpoint, and are taken back; if \
                     another program wrote there, its lines are now in {}",
                    found.len() - len,
                    path.display(),
                    keeping.aside.display()
                ));
            }
            file.set_len(len)
        });
        cut.map_err(|cause| Error::write(path.display(), cause))
    }

    /// Does all that can fail before it appears. It is on the disk first if it `is_durable`.
    pub fn seal(&mut self, is_durable: bool) -> Result<(), Error> {
        match &mut self.body {
            Body::Direct(Some(destination)) => {
                if is_durable {
                    destination.make_durable();
                }
                destination.seal()
            }
            Body::Journaled(journaled) => journaled.flush(),
            Body::Direct(None) | Body::Staged(_) => Ok(()),
        }
    }

    /// Makes it appear under its name. What is written later is appended to it.
    pub fn publish(&mut self) -> Result<(), Error> {
        match &mut self.body {
            Body::Direct(Some(destination)) => destination.finish(),
            Body::Staged(staged) => staged.publish(),
            Body::Direct(None) | Body::Journaled(_) => Ok(()),
        }
    }
}

/// Shortens `file`, and has the next write go to its end. Windows cannot shorten one that was opened
/// to append.
fn cut(mut file: &File, len: u64) -> io::Result<()> {
    file.set_len(len)?;
    file.seek(SeekFrom::End(0)).map(drop)
}

/// The error for an output that no longer has what a checkpoint says was written.
pub(crate) fn gone(file: impl ToString) -> Error {
    CheckpointProblem::OutputGone { file: file.to_string() }.into()
}

#[cfg(unix)]
fn inode_of(metadata: &fs::Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
fn inode_of(_: &fs::Metadata) -> u64 {
    0
}
