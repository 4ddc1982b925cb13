use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{ffi::OsString, fmt};

use same_file::Handle;
use sareplay_engine::Error;
use tempfile::TempPath;

use crate::bulk::Bulk;

/// Somewhere to write.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Target {
    /// Standard output.
    Stdout,
    /// A pipe or a device, which is written directly.
    Device(PathBuf),
    /// A file, which is replaced.
    File(PathBuf),
    /// A file, which is added to.
    Appended(PathBuf),
}

impl Target {
    /// What `path` names, where `-` is standard output.
    pub fn new(path: &Path) -> Target {
        // These may lead to a file that the shell has opened, which is not ours to replace.
        let is_descriptor = ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|d| path.starts_with(d));
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            Target::Stdout
        } else if is_descriptor || fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            Target::Device(path.to_owned())
        } else {
            Target::File(path.to_owned())
        }
    }

    /// The same, but a file keeps what it has.
    pub fn appended(self) -> Target {
        if let Target::File(path) = self { Target::Appended(path) } else { self }
    }

    /// The path, unless this is standard output.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Target::Stdout => None,
            Target::Device(path) | Target::File(path) | Target::Appended(path) => Some(path),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().unwrap_or(Path::new("<stdout>")).display().fmt(out)
    }
}

/// An open [`Target`]. A file is written under a hidden name beside it and appears at
/// the end; if that is never reached, the old file stays as it was.
pub struct Destination {
    target: Target,
    file: File,
    pending: Option<Pending>,
}

/// A file that has not appeared yet.
struct Pending {
    hidden: TempPath,
    path: PathBuf,
    bulk: Bulk,
}

impl Destination {
    /// Opens `target`. A file that is replaced keeps its permissions.
    pub fn open(target: Target) -> Result<Destination, Error> {
        Destination::open_with(target, false)
    }

    /// Opens `target` for its owner's eyes only.
    pub(crate) fn open_private(target: Target) -> Result<Destination, Error> {
        Destination::open_with(target, true)
    }

    fn open_with(target: Target, is_private: bool) -> Result<Destination, Error> {
        let opened = match &target {
            Target::Stdout => Handle::stdout()
                .and_then(|stdout| stdout.as_file().try_clone())
                .map(|file| (file, None)),
            Target::Device(path) => {
                OpenOptions::new().append(true).open(path).map(|file| (file, None))
            }
            Target::Appended(path) => {
                options(is_private).append(true).create(true).open(path).map(|file| (file, None))
            }
            Target::File(path) => start_replacing(path, is_private),
        };
        match opened {
            Ok((file, pending)) => Ok(Destination { target, file, pending }),
            Err(cause) => Err(Error::write(target, cause)),
        }
    }

    /// Writes `bytes` as all that there is.
    pub fn write_whole(self, bytes: &[u8]) -> Result<(), Error> {
        self.write_last(bytes)?.finish()
    }

    /// The same, in a way that outlasts a power cut.
    pub fn write_durably(self, bytes: &[u8]) -> Result<(), Error> {
        let mut written = self.write_last(bytes)?;
        written.file.sync_data().map_err(|cause| Error::write(&written.target, cause))?;
        written.finish()
    }

    /// Writes the last `bytes`, so that only [`Destination::finish`] is left. That hardly fails.
    pub fn write_last(mut self, bytes: &[u8]) -> Result<Destination, Error> {
        self.write(bytes)?;
        let flushed =
            self.pending.as_mut().map_or(Ok(()), |pending| pending.bulk.flush(&self.file));
        flushed.map_err(|cause| Error::write(&self.target, cause))?;
        Ok(self)
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let is_appended = matches!(self.target, Target::Appended(_));
        if is_appended && self.has_moved() {
            *self = Destination::open(self.target.clone())?;
        }
        // The SDKs take this lock too.
        let start = is_appended.then(|| self.file.lock().and_then(|()| self.file.metadata()));
        let written = self.write_with(|out| out.write_all(bytes));
        if let Some(Ok(start)) = start {
            // Whatever comes of these, the write's own result is the one to report.
            let _ = written.is_err().then(|| self.file.set_len(start.len()));
            let _ = self.file.unlock();
        }
        written
    }

    /// Whether the file has been removed or rotated away.
    fn has_moved(&self) -> bool {
        let open = self.file.try_clone().and_then(Handle::from_file).ok();
        self.target.path().is_some_and(|path| Handle::from_path(path).ok() != open)
    }

    pub(crate) fn target(&self) -> &Target {
        &self.target
    }

    /// Lets `write` write, and names the target in its error.
    pub(crate) fn write_with(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        let written = match &mut self.pending {
            Some(pending) => write(&mut pending.bulk.to(&self.file)),
            None => write(&mut self.file),
        };
        written.map_err(|cause| Error::write(&self.target, cause))
    }

    /// Makes a file appear under its name now. What is written later is appended to it.
    pub fn finish(&mut self) -> Result<(), Error> {
        let Some(Pending { hidden, path, mut bulk }) = self.pending.take() else { return Ok(()) };
        let finished = bulk.flush(&self.file).and_then(|()| Ok(hidden.persist(path)?));
        finished.map_err(|cause| Error::write(&self.target, cause))
    }
}

fn options(is_private: bool) -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    if is_private {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    options
}

fn start_replacing(path: &Path, is_private: bool) -> io::Result<(File, Option<Pending>)> {
    // A link stays a link: the file behind it is the one replaced.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::IsADirectory.into());
    };
    let kept = fs::metadata(&path).ok().filter(|_| !is_private).map(|old| old.permissions());
    let mut options = options(is_private || kept.is_some());
    options.write(true).create_new(true);
    let short_name: String = name.to_string_lossy().chars().take(40).collect();
    let (file, hidden) = tempfile::Builder::new()
        .prefix(&OsString::from(format!(".{short_name}.")))
        .suffix(".partial")
        .make_in(folder, |hidden| options.open(hidden))?
        .into_parts();
    if let Some(permissions) = kept {
        file.set_permissions(permissions)?;
    }
    Ok((file, Some(Pending { hidden, path, bulk: Bulk::default() })))
}
