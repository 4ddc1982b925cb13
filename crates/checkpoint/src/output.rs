//! A file that a run appends to, and how long it was at the checkpoint.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use sareplay_engine::Error;
use sareplay_writer::Target;
use serde::{Deserialize, Serialize};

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
        (self.len, self.inode) = match measured {
            Err(absent) if absent.kind() == io::ErrorKind::NotFound => (0, None),
            other => {
                other.map(|it| (it.len(), Some(inode(&it)))).map_err(|cause| self.failure(cause))?
            }
        };
        Ok(())
    }

    pub fn cut_back(&self) -> Result<(), Error> {
        let is_own = |found: &fs::Metadata| {
            found.len() >= self.len && self.inode.is_none_or(|it| it == inode(found))
        };
        let cut = match fs::metadata(&self.path).ok().filter(is_own) {
            Some(_) if self.inode.is_none() => fs::remove_file(&self.path),
            Some(_) => OpenOptions::new()
                .write(true)
                .open(&self.path)
                .and_then(|file| file.set_len(self.len)),
            None if self.published.is_some() && self.len > 0 => Err(io::Error::other(
                "what was written so far has gone; remove the checkpoint to start again",
            )),
            // It has been rotated away.
            None => Ok(()),
        };
        cut.map_err(|cause| self.failure(cause))
    }

    /// Gives it its own name, unless it has that already.
    pub fn publish(&self) -> Result<(), Error> {
        let Some(name) = &self.published else { return Ok(()) };
        match (self.path.exists(), name.exists()) {
            (true, _) => fs::rename(&self.path, name).map_err(|cause| self.failure(cause)),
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
    // A link stays a link: the file behind it is the one replaced.
    let real = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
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
