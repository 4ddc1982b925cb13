use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

use sareplay_engine::Error;
use tempfile::NamedTempFile;

use crate::Part;

/// One thing to read.
#[derive(Clone, Debug)]
pub enum Input {
    /// Standard input.
    Stdin,
    /// A file, pipe or device.
    File(PathBuf),
    /// Some lines of a file.
    Part(Part),
    /// A temporary file that stands for another input.
    Copy {
        /// The name of that input.
        name: String,
        /// The file, which is removed with its last clone.
        file: Arc<NamedTempFile>,
    },
}

impl Input {
    /// A temporary file with what `write` writes, under another input's `name`.
    pub fn copy(
        name: impl ToString,
        write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
    ) -> Result<Input, Error> {
        let written = NamedTempFile::new().and_then(|file| {
            let mut out = io::BufWriter::new(file);
            write(&mut out)?;
            Ok(Arc::new(out.into_inner()?))
        });
        let name = name.to_string();
        Ok(Input::Copy { file: written.map_err(|cause| Error::read(&name, cause))?, name })
    }

    /// Whether this is standard input.
    pub fn is_stdin(&self) -> bool {
        matches!(self, Input::Stdin)
    }

    /// Whether it can be read more than once.
    pub fn is_repeatable(&self) -> bool {
        !self.is_stdin() && self.size().is_some()
    }

    /// The size in bytes, if this is a regular file.
    pub fn size(&self) -> Option<u64> {
        let metadata = match self {
            Input::Stdin => self.open().and_then(|file| file.metadata()),
            Input::File(path) => fs::metadata(path),
            Input::Part(part) => return Some(part.bytes.end - part.bytes.start),
            Input::Copy { file, .. } => file.as_file().metadata(),
        };
        metadata.ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len())
    }

    /// Opens the input. For a named pipe, this waits for a writer.
    pub fn open(&self) -> io::Result<File> {
        match self {
            Input::Stdin => same_file::Handle::stdin()?.as_file().try_clone(),
            Input::File(path) | Input::Part(Part { path, .. }) => File::open(path),
            Input::Copy { file, .. } => file.reopen(),
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Input::Stdin => out.write_str("<stdin>"),
            Input::File(path) | Input::Part(Part { path, .. }) => path.display().fmt(out),
            Input::Copy { name, .. } => out.write_str(name),
        }
    }
}
