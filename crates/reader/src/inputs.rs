//! Turns what the user named into a list of files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use sareplay_engine::Error;
use tempfile::NamedTempFile;
use walkdir::WalkDir;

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

/// Lists the inputs that `arguments` name: `-`, files, directories and glob patterns.
///
/// A directory gives all the files below it in plain name order, hidden ones apart. An argument
/// that gives no file is an error.
pub fn expand(arguments: &[PathBuf]) -> Result<Vec<Input>, Error> {
    let mut inputs = Vec::new();
    for argument in arguments {
        if argument == Path::new("-") {
            inputs.push(Input::Stdin);
            continue;
        }
        let earlier = inputs.len();
        for path in find(argument)? {
            inputs.push(Input::File(path?));
        }
        if inputs.len() == earlier {
            return Err(Error::read(
                argument.display(),
                io::Error::other("no file is found there"),
            ));
        }
    }
    Ok(inputs)
}

/// The same for files that come and go, so that it is no error if there are none.
pub fn list(arguments: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let has_gone = |found: &Result<_, _>| matches!(found, Err(Error::Read { cause, .. }) if cause.kind() == io::ErrorKind::NotFound);
    let found = arguments.iter().map(|argument| find(argument)).collect::<Result<Vec<_>, _>>()?;
    found.into_iter().flatten().filter(|found| !has_gone(found)).collect()
}

fn find(argument: &Path) -> Result<impl Iterator<Item = Result<PathBuf, Error>> + use<>, Error> {
    Ok(matches(argument)
        .map_err(|cause| Error::read(argument.display(), cause))?
        .into_iter()
        .flat_map(walk))
}

fn matches(argument: &Path) -> io::Result<Vec<PathBuf>> {
    let is_pattern = |text: &&str| text.contains(['*', '?', '[']) && !argument.exists();
    let Some(pattern) = argument.to_str().filter(is_pattern) else {
        return Ok(vec![argument.to_owned()]);
    };
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let paths = glob::glob_with(pattern, options).map_err(io::Error::other)?;
    paths.map(|path| path.map_err(io::Error::other)).collect()
}

fn walk(root: PathBuf) -> impl Iterator<Item = Result<PathBuf, Error>> {
    let is_hidden = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(&root).follow_links(true).sort_by_file_name();
    entries.into_iter().filter_entry(move |entry| !is_hidden(entry)).filter_map(move |entry| {
        match entry {
            // A pipe or a device is read only if it is named.
            Ok(entry) => (entry.file_type().is_file()
                || (entry.depth() == 0 && !entry.file_type().is_dir()))
            .then(|| Ok(entry.into_path())),
            Err(error) => {
                let name = error.path().unwrap_or(&root).display().to_string();
                let cause = error.into_io_error();
                Some(Err(Error::read(
                    name,
                    cause.unwrap_or_else(|| io::Error::other("it links back to itself")),
                )))
            }
        }
    })
}
