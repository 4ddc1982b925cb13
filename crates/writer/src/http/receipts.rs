use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;
use sareplay_core::{Chunk, View};
use sareplay_engine::Error;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::rename_durably;

/// A file of eight bytes for each record that a server has acknowledged since the last checkpoint.
///
/// A receipt stands for the text and the origin of what was read, so it holds in whatever order a
/// resumed run meets the records again.
pub struct Receipts {
    path: PathBuf,
    file: Mutex<File>,
    /// Those of an earlier run, until this one has come past their records.
    inherited: Mutex<HashSet<u64>>,
}

impl Receipts {
    /// Opens the file at `path`, and empties it if the run `is_new`.
    pub fn open(path: PathBuf, is_new: bool) -> Result<Receipts, Error> {
        let opened = OpenOptions::new().append(true).create(true).open(&path).and_then(|file| {
            let bytes = if is_new { Vec::new() } else { fs::read(&path)? };
            let (receipts, _half_written) = bytes.as_chunks();
            file.set_len(size_of_val(receipts) as u64)?;
            Ok((file, receipts.iter().map(|&receipt| u64::from_le_bytes(receipt)).collect()))
        });
        let (file, inherited) = opened.map_err(|cause| Error::write(path.display(), cause))?;
        Ok(Receipts { path, file: Mutex::new(file), inherited: Mutex::new(inherited) })
    }

    /// Forgets the records of the chunks that have been committed, which a checkpoint now covers.
    pub fn forget_committed(&self) -> Result<(), Error> {
        let (draft, mut file) = (self.path.with_added_extension("new"), lock(&self.file));
        let replaced = File::create(&draft).and_then(|new| {
            append(&new, lock(&self.inherited).iter())?;
            new.sync_data()?;
            rename_durably(&draft, &self.path).map(|()| *file = new)
        });
        replaced.map_err(|cause| Error::write(self.path.display(), cause))
    }

    /// The receipt for each place in `chunk`.
    pub(super) fn of(chunk: &Chunk) -> Vec<u64> {
        let file = xxh3_64_with_seed(chunk.feed().file.as_bytes(), 0);
        let (mut receipts, mut last) = (Vec::new(), (0, 0));
        chunk.trace(|trace| {
            let line = trace.origin().line;
            last = (line, if last.0 == line { last.1 + 1 } else { 0_u64 });
            receipts
                .push(xxh3_64_with_seed(chunk.source(receipts.len()), file ^ line ^ last.1 << 40));
        });
        receipts
    }

    pub(super) fn leave_out_delivered(&self, records: &mut Vec<View<'_>>, receipts: &[u64]) {
        let inherited = lock(&self.inherited);
        records.retain(|record| {
            inherited.is_empty() || !inherited.contains(&receipts[record.place() as usize])
        });
    }

    pub(super) fn add<'a>(&self, receipts: impl Iterator<Item = &'a u64>) -> Result<(), Error> {
        append(&lock(&self.file), receipts)
            .map_err(|cause| Error::write(self.path.display(), cause))
    }

    pub(super) fn pass(&self, receipts: &[u64]) {
        let mut inherited = lock(&self.inherited);
        receipts
            .iter()
            .take(if inherited.is_empty() { 0 } else { usize::MAX })
            .for_each(|it| _ = inherited.remove(it));
    }
}

fn append<'a>(mut file: &File, receipts: impl Iterator<Item = &'a u64>) -> io::Result<()> {
    file.write_all(Vec::from_iter(receipts.map(|receipt| receipt.to_le_bytes())).as_flattened())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
