//! Files that gain their records as the run goes on.
//!
//! With a checkpoint they share one journal, in which each entry follows the name of its file.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use sareplay_engine::Error;

use super::MAX_OPEN;
use crate::file::journaled::{append_noted, split_entry, take_back};
use crate::journal::Journal;
use crate::records::ends_mid_line;
use crate::{Destination, Target, Unsynced, sync_name};

pub struct Appending {
    root: PathBuf,
    is_text: bool,
    pub journal: Option<Journal>,
    /// Set if what is written must be synced, for a checkpoint or before a request is answered.
    pub unsynced: Option<Unsynced>,
    open: HashMap<String, Destination>,
}

impl Appending {
    /// For files inside `root`. A line that one of them ends in is ended if it `is_text`.
    pub fn new(root: &Path, is_text: bool, journal: Option<PathBuf>) -> Appending {
        let unsynced = journal.is_some().then(Unsynced::default);
        let (root, journal) = (root.to_owned(), journal.map(Journal::new));
        Appending { root, is_text, journal, unsynced, open: HashMap::default() }
    }

    pub fn write(&mut self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        if !self.open.contains_key(name) {
            let path = self.root.join(name);
            let owes_newline = self.is_text && ends_mid_line(&path);
            self.open(name, path)?;
            if owes_newline {
                self.write(name, b"\n")?;
            }
        }
        let destination = self.open.get_mut(name).expect("it is open");
        match &mut self.journal {
            Some(journal) => append_noted(destination, journal, &label(name), bytes),
            None => destination.write(bytes),
        }
    }

    fn open(&mut self, name: &str, path: PathBuf) -> Result<(), Error> {
        if self.open.len() == MAX_OPEN {
            // A file stays open until it is synced.
            self.sync()?;
            self.open.clear();
        }
        self.make_folders(name).map_err(|cause| Error::write(path.display(), cause))?;
        let mut destination = Destination::open(Target::Appended(path))?;
        self.unsynced.iter().try_for_each(|unsynced| destination.note_in(unsynced))?;
        self.open.insert(name.to_owned(), destination);
        Ok(())
    }

    fn make_folders(&self, name: &str) -> io::Result<()> {
        for folder in name.match_indices('/').map(|(end, _)| self.root.join(&name[..end])) {
            if !folder.is_dir() {
                fs::create_dir_all(&folder)?;
                self.unsynced.iter().try_for_each(|_| sync_name(&folder))?;
            }
        }
        Ok(())
    }

    pub fn sync(&self) -> Result<(), Error> {
        let synced = self.unsynced.iter().try_for_each(Unsynced::sync);
        synced.map_err(|cause| Error::write(self.root.display(), cause))
    }

    /// Takes out what the journal of this `generation` says that we wrote.
    pub fn undo(&self, generation: u64, aside: &Path) -> Result<(), Error> {
        let Some(journal) = &self.journal else { return Ok(()) };
        let (words, mut by_name) = (journal.read(Some(generation))?, BTreeMap::<_, Vec<_>>::new());
        let mut rest = &words[..];
        while let Some((name, entry)) = split_label(&mut rest).zip(split_entry(&mut rest)) {
            by_name.entry(name).or_default().extend(entry);
        }
        by_name
            .iter()
            .try_for_each(|(name, entries)| take_back(&self.root.join(name), entries, aside))
    }
}

/// The length of `name`, and then its bytes.
fn label(name: &str) -> Vec<u64> {
    let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    [name.len() as u64].into_iter().chain(name.as_bytes().chunks(8).map(word)).collect()
}

fn split_label(words: &mut &[u64]) -> Option<String> {
    let len = *words.split_off_first()? as usize;
    let bytes = words.split_off(..len.div_ceil(8))?.iter().flat_map(|word| word.to_le_bytes());
    String::from_utf8(bytes.take(len).collect()).ok()
}
