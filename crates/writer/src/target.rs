use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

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

    /// Whether its name asks for compression.
    pub fn is_compressed(&self) -> bool {
        self.path().and_then(crate::compression::Compression::of).is_some()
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

/// The absolute name of the file that writing to `path` makes or replaces. A link stays a link,
/// even if there is no file behind it yet.
pub fn behind_links(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(next) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(next);
    }
    Err(io::Error::other("it is a link that leads back to itself"))
}
