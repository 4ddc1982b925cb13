use std::fs::{self, File};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

use bytes::Bytes;
use sareplay_engine::Error;
use tempfile::NamedTempFile;

/// One thing to read.
#[derive(Clone, Debug)]
pub enum InputFile {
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
    /// Bytes that a program has given.
    Memory {
        /// What stands for a file's name in the origin of their records.
        name: String,
        /// The bytes.
        bytes: Bytes,
    },
}

/// Whole records of a file.
#[derive(Clone, Debug)]
pub struct Part {
    pub(crate) of: Box<InputFile>,
    /// Where they are in its text. If it is compressed, that is not where they are in the file.
    pub(crate) bytes: Range<u64>,
    pub(crate) first_line: u64,
    /// How many bytes of the file are read for them.
    pub(crate) size: u64,
}

impl InputFile {
    /// A temporary file with what `write` writes, under another input's `name`.
    pub fn copy(
        name: impl ToString,
        write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
    ) -> Result<InputFile, Error> {
        let written = NamedTempFile::new().and_then(|file| {
            let mut out = io::BufWriter::new(file);
            write(&mut out)?;
            Ok(Arc::new(out.into_inner()?))
        });
        let name = name.to_string();
        Ok(InputFile::Copy { file: written.map_err(|cause| Error::read(&name, cause))?, name })
    }

    /// Whether this is standard input.
    pub fn is_stdin(&self) -> bool {
        matches!(self, InputFile::Stdin)
    }

    /// Whether it can be read more than once.
    pub fn is_repeatable(&self) -> bool {
        !self.is_stdin() && self.size().is_some()
    }

    /// The size in bytes, if this is a regular file.
    pub fn size(&self) -> Option<u64> {
        let metadata = match self {
            InputFile::Stdin => self.open().and_then(|file| file.metadata()),
            InputFile::File(path) => fs::metadata(path),
            InputFile::Part(part) => return Some(part.size),
            InputFile::Memory { bytes, .. } => return Some(bytes.len() as u64),
            InputFile::Copy { file, .. } => file.as_file().metadata(),
        };
        metadata.ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len())
    }

    /// Opens the input. For a named pipe, this waits for a writer.
    pub fn open(&self) -> io::Result<File> {
        match self {
            InputFile::Stdin => same_file::Handle::stdin()?.as_file().try_clone(),
            InputFile::File(path) => File::open(path),
            InputFile::Part(part) => part.of.open(),
            InputFile::Memory { .. } => Err(io::Error::other("it is no file")),
            InputFile::Copy { file, .. } => file.reopen(),
        }
    }
}

impl fmt::Display for InputFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            InputFile::Stdin => out.write_str("<stdin>"),
            InputFile::File(path) => path.display().fmt(out),
            InputFile::Part(part) => part.of.fmt(out),
            InputFile::Copy { name, .. } | InputFile::Memory { name, .. } => out.write_str(name),
        }
    }
}
