//! What a sink has done since the last checkpoint, as a file of numbers.
//!
//! The first number is the journal's *generation*, which the checkpoint has too. A journal of
//! another generation is one that the checkpoint covers already.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use sareplay_engine::Error;

use crate::{private, sync_name};

pub struct Journal {
    path: PathBuf,
    generation: u64,
    /// It is made at the first entry.
    file: Option<File>,
}

impl Journal {
    pub fn new(path: PathBuf) -> Journal {
        Journal { path, generation: 0, file: None }
    }

    /// The entries that were made in this `generation`. With none, the file has no first number.
    pub fn read(&self, generation: Option<u64>) -> Result<Vec<u64>, Error> {
        let bytes = match fs::read(&self.path) {
            Err(absent) if absent.kind() == io::ErrorKind::NotFound => Vec::new(),
            other => other.map_err(|cause| Error::read(self.path.display(), cause))?,
        };
        let mut numbers = bytes.as_chunks().0.iter().map(|&number| u64::from_le_bytes(number));
        let is_current = generation.is_none() || numbers.next() == generation;
        Ok(if is_current { numbers.collect() } else { Vec::new() })
    }

    /// Starts a generation, for a checkpoint that is about to be stored.
    pub fn next_generation(&mut self) -> u64 {
        self.generation = fastrand::u64(..);
        self.generation
    }

    /// Forgets the last generation, once that checkpoint is stored.
    pub fn clear(&mut self) -> Result<(), Error> {
        self.file = None;
        match fs::remove_file(&self.path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(self.failure(cause)),
            _ => Ok(()),
        }
    }

    /// Adds `entries`, which then outlast the process.
    pub fn add(&mut self, entries: impl IntoIterator<Item = u64>) -> io::Result<()> {
        let head = self.file.is_none().then_some(self.generation);
        let numbers = Vec::from_iter(head.into_iter().chain(entries).map(u64::to_le_bytes));
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                let file = private().write(true).create(true).truncate(true).open(&self.path)?;
                sync_name(&self.path)?;
                none.insert(file)
            }
        };
        file.write_all(numbers.as_flattened())
    }

    /// Makes them outlast a power cut too.
    pub fn sync(&self) -> io::Result<()> {
        self.file.iter().try_for_each(File::sync_data)
    }

    pub fn failure(&self, cause: io::Error) -> Error {
        Error::write(self.path.display(), cause)
    }
}
