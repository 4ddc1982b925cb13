//! Turns what the user named into a list of files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use sareplay_engine::Error;
use tempfile::NamedTempFile;
use walkdir::WalkDir;

/// One thing to read.
#[derive(Clone, Debug)]
pub enum Input {
    /// Standard input.
    Stdin,
    /// A file, pipe or device.
    File(PathBuf),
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
            Input::Copy { file, .. } => file.as_file().metadata(),
        };
        metadata.ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len())
    }

    /// Opens the input. For a named pipe, this waits for a writer.
    pub fn open(&self) -> io::Result<File> {
        match self {
            Input::Stdin => same_file::Handle::stdin()?.as_file().try_clone(),
            Input::File(path) => File::open(path),
            Input::Copy { file, .. } => file.reopen(),
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Input::Stdin => out.write_str("<stdin>"),
            Input::File(path) => path.display().fmt(out),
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
        for path in matches(argument).map_err(|cause| Error::read(argument.display(), cause))? {
            walk(&path, &mut inputs)?;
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

fn walk(root: &Path, inputs: &mut Vec<Input>) -> Result<(), Error> {
    let is_hidden = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name();
    for entry in entries.into_iter().filter_entry(|entry| !is_hidden(entry)) {
        let entry = entry.map_err(|error| {
            let name = error.path().unwrap_or(root).display().to_string();
            let cause = error.into_io_error();
            Error::read(name, cause.unwrap_or_else(|| io::Error::other("it links back to itself")))
        })?;
        // A pipe or a device is read only if it is named.
        if entry.file_type().is_file() || (entry.depth() == 0 && !entry.file_type().is_dir()) {
            inputs.push(Input::File(entry.into_path()));
        }
    }
    Ok(())
}
