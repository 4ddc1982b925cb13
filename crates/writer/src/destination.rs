use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use same_file::Handle;
use sareplay_engine::Error;
use tempfile::TempPath;

use crate::append_lock::AppendLock;
use crate::bulk::Bulk;
use crate::{Target, Unsynced, behind_links, partial, private, sync_name};

/// An open [`Target`]. A file is written under a hidden name beside it and appears at
/// the end; if that is never reached, the old file stays as it was.
pub struct Destination {
    target: Target,
    file: Arc<File>,
    is_private: bool,
    pending: Option<Pending>,
    unsynced: Option<Unsynced>,
}

/// A file that has not appeared yet.
struct Pending {
    hidden: TempPath,
    path: PathBuf,
    bulk: Bulk,
    /// Whether it must be on the disk before it appears.
    is_durable: bool,
    /// Whether only the rename is left.
    is_sealed: bool,
}

impl Destination {
    /// Opens `target`. A file that is replaced keeps its permissions, and is not lost until the
    /// new one is on the disk.
    pub fn open(target: Target) -> Result<Destination, Error> {
        Destination::open_as(target, false)
    }

    /// The same, for its owner's eyes only if it `is_private`.
    pub fn open_as(target: Target, is_private: bool) -> Result<Destination, Error> {
        let opened = match &target {
            Target::Stdout => Handle::stdout()
                .and_then(|stdout| stdout.as_file().try_clone())
                .map(|file| (file, None)),
            Target::Device(path) => {
                OpenOptions::new().append(true).open(path).map(|file| (file, None))
            }
            Target::Appended(path) => {
                let mut options = if is_private { private() } else { OpenOptions::new() };
                options.append(true).create(true).open(path).map(|file| (file, None))
            }
            Target::File(path) => start_replacing(path, is_private),
        };
        let (file, pending) = opened.map_err(|cause| Error::write(&target, cause))?;
        sareplay_reader::widen_pipe(&file);
        Ok(Destination { target, file: Arc::new(file), is_private, pending, unsynced: None })
    }

    /// Has a file on the disk before it appears, even if it replaces nothing.
    pub fn make_durable(&mut self) {
        if let Some(pending) = &mut self.pending {
            pending.is_durable = true;
        }
    }

    /// Notes in `unsynced` each time that a file is written.
    pub(crate) fn note_in(&mut self, unsynced: &Unsynced) -> Result<(), Error> {
        match &self.target {
            Target::Stdout | Target::Device(_) => return Ok(()),
            Target::File(_) => self.make_durable(),
            Target::Appended(path) => behind_links(path)
                .and_then(|path| sync_name(&path))
                .map_err(|cause| self.failure(cause))?,
        }
        self.unsynced = Some(unsynced.clone());
        Ok(())
    }

    /// Writes `bytes` as all that there is.
    pub fn write_whole(self, bytes: &[u8]) -> Result<(), Error> {
        self.write_last(bytes)?.finish()
    }

    /// Writes the last `bytes`, so that only [`Destination::finish`] is left. That hardly fails.
    pub fn write_last(self, bytes: &[u8]) -> Result<Destination, Error> {
        self.write_last_with(|out| out.write_all(bytes))
    }

    /// The same for what `write` writes.
    pub fn write_last_with(
        mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Destination, Error> {
        self.write_with(write)?;
        self.seal()?;
        Ok(self)
    }

    /// Writes more `bytes`.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.write_with(|out| out.write_all(bytes))
    }

    /// A writer of more bytes, for a target that is not appended to.
    #[cfg(feature = "parquet")]
    pub(crate) fn writer(&mut self) -> Box<dyn Write + Send + '_> {
        match &mut self.pending {
            Some(pending) => Box::new(pending.bulk.to(&self.file)),
            None => Box::new(&*self.file),
        }
    }

    /// Lets `write` write, and names the target in its error.
    pub(crate) fn write_with(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        let written = match &mut self.pending {
            Some(pending) => write(&mut pending.bulk.to(&self.file)),
            None if matches!(self.target, Target::Appended(_)) => {
                return self.append_with(|mut file, _| write(&mut file));
            }
            None => write(&mut &*self.file),
        };
        self.note_write(written)
    }

    /// Adds all that `write` writes, or nothing. It is given the file and where that ends.
    pub(crate) fn append_with(
        &mut self,
        write: impl FnOnce(&File, u64) -> io::Result<()>,
    ) -> Result<(), Error> {
        if self.has_moved() {
            self.reopen()?;
        }
        // A file system without locks is written all the same.
        let lock = AppendLock::take(&self.file);
        let written = (&*self.file).seek(SeekFrom::End(0)).and_then(|end| {
            write(&self.file, end).inspect_err(|_| {
                if lock.is_ok() {
                    // The write's own error is the one to report.
                    let _ = self.file.set_len(end);
                }
            })
        });
        self.note_write(written)
    }

    fn note_write(&self, written: io::Result<()>) -> Result<(), Error> {
        if let Some(unsynced) = &self.unsynced {
            unsynced.add(&self.file);
        }
        written.map_err(|cause| self.failure(cause))
    }

    /// Whether the file has been removed or rotated away.
    fn has_moved(&self) -> bool {
        let open = self.file.try_clone().and_then(Handle::from_file).ok();
        self.target.path().is_some_and(|path| Handle::from_path(path).ok() != open)
    }

    fn reopen(&mut self) -> Result<(), Error> {
        let unsynced = self.unsynced.take();
        *self = Destination::open_as(self.target.clone(), self.is_private)?;
        unsynced.map_or(Ok(()), |unsynced| self.note_in(&unsynced))
    }

    /// Does all that can fail before a file appears. Nothing more may be written until it has.
    pub(crate) fn seal(&mut self) -> Result<(), Error> {
        let Some(pending) = self.pending.as_mut().filter(|pending| !pending.is_sealed) else {
            return Ok(());
        };
        pending.is_sealed = true;
        // Another run may have made the file meanwhile.
        pending.is_durable |= pending.path.exists();
        let mut sealed = pending.bulk.flush(&self.file);
        if pending.is_durable {
            sealed = sealed.and_then(|()| self.file.sync_all());
        }
        sealed.map_err(|cause| self.failure(cause))
    }

    /// Makes a file appear under its name now. What is written later is appended to it.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.seal()?;
        let Some(Pending { hidden, path, is_durable, .. }) = self.pending.take() else {
            return Ok(());
        };
        hidden.persist(&path).map_err(|refused| self.failure(refused.error))?;
        // The lock only told that the hidden file was alive.
        let _ = self.file.unlock();
        self.target = self.target.clone().appended();
        if is_durable {
            sync_name(&path).map_err(|cause| self.failure(cause))?;
        }
        Ok(())
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::write(&self.target, cause)
    }
}

fn start_replacing(path: &Path, is_private: bool) -> io::Result<(File, Option<Pending>)> {
    let path = behind_links(path)?;
    let (file, hidden) = partial::create_like(&path, is_private, |it| partial::create(&path, it))?;
    let is_durable = path.exists();
    let bulk = Bulk::new(is_durable);
    Ok((file, Some(Pending { hidden, path, bulk, is_durable, is_sealed: false })))
}
