//! A file that a run appends to, and how long it was at the checkpoint.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use sareplay_engine::Error;
use sareplay_writer::{Target, behind_links, rename_durably, sync_name};
use serde::{Deserialize, Serialize};

use crate::file::private;

const GONE: &str = "what was written so far has gone; remove the checkpoint to start again";

#[derive(Deserialize, Serialize)]
pub struct Output {
    pub path: PathBuf,
    /// The name that it gets when the run has finished, if that is another.
    published: Option<PathBuf>,
    len: u64,
    /// Tells it from a file that has taken its name since.
    inode: Option<u64>,
}

impl Output {
    /// Gives `None` for a stream, which cannot be cut back. A file that is replaced grows under a
    /// hidden name if it `is_staged`.
    pub fn begin(target: &Target, is_staged: bool) -> Result<Option<Output>, Error> {
        let begun = match target {
            Target::Stdout | Target::Device(_) => return Ok(None),
            Target::Appended(path) => Ok((path.clone(), None)),
            Target::File(path) if is_staged => {
                stage(path).map(|(hidden, path)| (hidden, Some(path)))
            }
            Target::File(path) => remove(path).map(|()| (path.clone(), None)),
        };
        let (path, published) = begun.map_err(|cause| Error::write(target, cause))?;
        Ok(Some(Output { path, published, len: 0, inode: None }))
    }

    /// Notes how long it is, once that much is on the disk.
    pub fn measure(&mut self) -> Result<(), Error> {
        let measured =
            File::open(&self.path).and_then(|file| file.sync_data().and_then(|()| file.metadata()));
        let (len, inode) = match measured {
            Err(absent) if absent.kind() == io::ErrorKind::NotFound => (0, None),
            other => {
                other.map(|it| (it.len(), Some(inode(&it)))).map_err(|cause| self.failure(cause))?
            }
        };
        if self.published.is_some()
            && self.inode.is_some()
            && (inode != self.inode || len < self.len)
        {
            return Err(self.failure(io::Error::other(GONE)));
        }
        if inode.is_some() && inode != self.inode {
            sync_name(&self.path).map_err(|cause| self.failure(cause))?;
        }
        (self.len, self.inode) = (len, inode);
        Ok(())
    }

    /// Appends to `copy` what [`Output::cut_back`] will take off, if others may have written that.
    pub fn rescue(&self, copy: &Path) -> Result<u64, Error> {
        if self.published.is_some() || self.found().is_none_or(|found| found.len() == self.len) {
            return Ok(0);
        }
        let copied = File::open(&self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.len))?;
            let mut kept = private().append(true).create(true).open(copy)?;
            let len = io::copy(&mut file, &mut kept)?;
            kept.sync_data()?;
            sync_name(copy)?;
            Ok(len)
        });
        copied.map_err(|cause| Error::write(copy.display(), cause))
    }

    /// Gives `None` if the name no longer has what the run wrote.
    fn found(&self) -> Option<fs::Metadata> {
        let is_own = |found: &fs::Metadata| {
            found.len() >= self.len && self.inode.is_none_or(|it| it == inode(found))
        };
        fs::metadata(&self.path).ok().filter(is_own)
    }

    pub fn cut_back(&self) -> Result<(), Error> {
        let cut = match self.found() {
            Some(_) if self.inode.is_none() => fs::remove_file(&self.path),
            Some(_) => OpenOptions::new()
                .write(true)
                .open(&self.path)
                .and_then(|file| file.set_len(self.len)),
            None if self.published.is_some() && self.len > 0 => Err(io::Error::other(GONE)),
            // It has been rotated away.
            None => Ok(()),
        };
        cut.map_err(|cause| self.failure(cause))
    }

    /// Gives it its own name, unless it has that already.
    pub fn publish(&self) -> Result<(), Error> {
        let Some(name) = &self.published else { return Ok(()) };
        match (self.path.exists(), name.exists()) {
            (true, _) => rename_durably(&self.path, name).map_err(|cause| self.failure(cause)),
            (false, true) => Ok(()),
            (false, false) => Err(Error::Refused(format!(
                "the run has finished, but {} has gone; remove the checkpoint to make it again",
                name.display()
            ))),
        }
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::write(self.path.display(), cause)
    }
}

/// Starts an empty file beside `path`, with its permissions and its extension. Gives both names.
fn stage(path: &Path) -> io::Result<(PathBuf, PathBuf)> {
    let real = if path.is_symlink() { behind_links(path)? } else { path.to_owned() };
    let hidden =
        real.with_file_name(format!(".partial.{}", path.file_name().unwrap_or_default().display()));
    remove(&hidden)?;
    let file = File::create_new(&hidden)?;
    fs::metadata(&real).map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
    Ok((hidden, real))
}

fn remove(path: &Path) -> io::Result<()> {
    if path.exists() { fs::remove_file(path) } else { Ok(()) }
}

fn inode(metadata: &fs::Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    return 0;
}
