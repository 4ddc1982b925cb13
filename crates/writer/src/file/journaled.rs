//! A file that is appended to, in a run with a checkpoint.
//!
//! After a crash, what the run appended since the checkpoint must go, and what other programs
//! appended must stay. So each write is first noted in a journal: its offset, its length, and a hash
//! for each page that it touches. A write that a crash cuts short ends with a page.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sareplay_engine::Error;
use xxhash_rust::xxh3::xxh3_64;

use crate::append_lock::AppendLock;
use crate::journal::Journal;
use crate::{Destination, Target, Unsynced, private, sync_name};

const PAGE: u64 = 4096;
/// Another program's line can start with this many of the bytes that ours would have had.
const CHANCE_LEN: u64 = 256;
/// Each write costs a sync of the journal, so bytes are gathered for this long or up to this many.
pub const GATHERING: Duration = Duration::from_millis(20);
const MAX_GATHERED: usize = 4 << 20;

pub struct Journaled {
    path: PathBuf,
    is_private: bool,
    journal: Journal,
    destination: Option<Destination>,
    unsynced: Unsynced,
    gathered: Vec<u8>,
    last_write: Option<Instant>,
}

impl Journaled {
    pub fn new(path: PathBuf, journal: PathBuf, is_private: bool) -> Journaled {
        Journaled {
            path,
            is_private,
            journal: Journal::new(journal),
            destination: None,
            unsynced: Unsynced::default(),
            gathered: Vec::new(),
            last_write: None,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn open(&mut self) -> Result<(), Error> {
        if self.destination.is_none() {
            let target = Target::Appended(self.path.clone());
            let destination = Destination::open_as(target, self.is_private)?;
            self.destination.insert(destination).note_in(&self.unsynced)?;
        }
        Ok(())
    }

    pub fn write_with(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        write(&mut Gatherer(self)).map_err(|cause| self.failure(cause))?;
        self.flush_if_due()
    }

    pub fn flush_if_due(&mut self) -> Result<(), Error> {
        let has_waited = self.last_write.is_none_or(|last| last.elapsed() >= GATHERING);
        if has_waited || self.gathered.len() >= MAX_GATHERED { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        if self.gathered.is_empty() {
            return Ok(());
        }
        self.open()?;
        let Journaled { destination, journal, gathered, .. } = self;
        append_noted(destination.as_mut().expect("it is open"), journal, &[], gathered)?;
        gathered.clear();
        self.last_write = Some(Instant::now());
        Ok(())
    }

    /// Puts all on the disk, and gives the generation of the journal from here on.
    pub fn save(&mut self) -> Result<u64, Error> {
        self.flush()?;
        self.unsynced.sync().map_err(|cause| self.failure(cause))?;
        Ok(self.journal.next_generation())
    }

    pub fn stored(&mut self) -> Result<(), Error> {
        self.journal.clear()
    }

    /// Takes out what the journal of this `generation` says that we wrote. While other
    /// programs' bytes are being moved down, they are also kept in the file `aside`.
    pub fn undo(&self, generation: u64, aside: &Path) -> Result<(), Error> {
        let entries = self.journal.read(Some(generation))?;
        if entries.is_empty() { Ok(()) } else { take_back(&self.path, &entries, aside) }
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::write(self.path.display(), cause)
    }
}

/// Appends `bytes`, once the `journal` has an entry for them. A `label` goes before that.
pub fn append_noted(
    destination: &mut Destination,
    journal: &mut Journal,
    label: &[u64],
    bytes: &[u8],
) -> Result<(), Error> {
    destination.append_with(|mut file, offset| {
        note(journal, label, offset, bytes)?;
        file.write_all(bytes)?;
        // A writer that takes no lock may have come first.
        match file.stream_position()?.saturating_sub(bytes.len() as u64) {
            start if start == offset => Ok(()),
            start => note(journal, label, start, bytes),
        }
    })
}

/// Splits off the first of the `entries` of a journal, unless a crash has cut it short.
pub fn split_entry<'a>(entries: &mut &'a [u64]) -> Option<&'a [u64]> {
    let [offset, len, ..] = **entries else { return None };
    let pages = offset.saturating_add(len).div_ceil(PAGE) - offset / PAGE;
    entries.split_off(..2 + pages as usize)
}

/// Takes what the `entries` describe out of the file at `path`, or out of one that it has become.
pub fn take_back(path: &Path, entries: &[u64], aside: &Path) -> Result<(), Error> {
    for path in with_rotations(path) {
        // On Windows the lock keeps out all other writers.
        let file = OpenOptions::new().read(true).write(true).append(cfg!(unix)).open(&path);
        let Ok(file) = file else { continue };
        let _lock = AppendLock::take(&file);
        let undone = own_ranges(&file, entries).and_then(|own| remove(&file, &own, aside));
        undone
            .and_then(|()| file.sync_data())
            .map_err(|cause| Error::write(path.display(), cause))?;
    }
    Ok(())
}

/// `path`, and the files such as `PATH.1` that it may have been rotated to since.
fn with_rotations(path: &Path) -> Vec<PathBuf> {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let is_rotation = |other: &OsString| match other.as_encoded_bytes().strip_prefix(name) {
        Some([b'.' | b'-' | b'_', number @ ..]) => {
            number.iter().all(|it| it.is_ascii_digit() || *it == b'-')
        }
        _ => false,
    };
    let folder = path.parent().filter(|it| !it.is_empty()).unwrap_or(Path::new("."));
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let rotations = names.filter(is_rotation).map(|name| path.with_file_name(name));
    std::iter::once(path.to_owned()).chain(rotations).collect()
}

struct Gatherer<'a>(&'a mut Journaled);

impl Write for Gatherer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Only a reject that is far over the limit of a record gets this long.
        if self.0.gathered.len() >= 12 * MAX_GATHERED {
            self.0.flush().map_err(io::Error::other)?;
        }
        self.0.gathered.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The parts of a write that are each in one page of the file.
fn pieces(write: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    (write.start / PAGE..write.end.div_ceil(PAGE))
        .map(move |page| write.start.max(page * PAGE)..write.end.min((page + 1) * PAGE))
}

fn note(journal: &mut Journal, label: &[u64], offset: u64, bytes: &[u8]) -> io::Result<()> {
    let len = bytes.len() as u64;
    let hash = |piece: Range<u64>| {
        xxh3_64(&bytes[(piece.start - offset) as usize..(piece.end - offset) as usize])
    };
    let head = label.iter().copied().chain([offset, len]);
    journal.add(head.chain(pieces(offset..offset + len).map(hash)))?;
    journal.sync()
}

/// Where `file` has what the `entries` of a journal describe, in order.
fn own_ranges(mut file: &File, mut entries: &[u64]) -> io::Result<Vec<Range<u64>>> {
    let (file_len, mut ranges, mut page) = (file.metadata()?.len(), Vec::new(), [0; PAGE as usize]);
    while let Some([offset, len, hashes @ ..]) = split_entry(&mut entries) {
        let write = *offset..offset.saturating_add(*len);
        let mut end = write.start;
        for (piece, &hash) in pieces(write.clone()).zip(hashes) {
            let bytes = &mut page[..(piece.end - piece.start) as usize];
            file.seek(SeekFrom::Start(piece.start))?;
            if piece.end > file_len || file.read_exact(bytes).map(|()| xxh3_64(bytes))? != hash {
                break;
            }
            end = piece.end;
        }
        let is_sure = end == write.end || end == file_len || end - write.start >= CHANCE_LEN;
        if end > write.start && is_sure {
            ranges.push(write.start..end);
        }
    }
    ranges.sort_by_key(|range| range.start);
    Ok(ranges)
}

fn remove(mut file: &File, ranges: &[Range<u64>], aside: &Path) -> io::Result<()> {
    let Some(first) = ranges.first() else { return Ok(()) };
    let later_starts = ranges[1..].iter().map(|range| range.start).chain([file.metadata()?.len()]);
    let gaps = ranges.iter().zip(later_starts).map(|(range, next)| range.end..next);
    let gaps = Vec::from_iter(gaps.filter(|gap| !gap.is_empty()));
    if gaps.is_empty() {
        return file.set_len(first.start);
    }
    let (mut kept, start) = keep_aside(file, &gaps, aside)?;
    super::cut(file, first.start)?;
    kept.seek(SeekFrom::Start(start))?;
    io::copy(&mut kept, &mut file)?;
    file.sync_data()?;
    if start == 0 { fs::remove_file(aside) } else { kept.set_len(start) }
}

/// Appends these `ranges` of `file` to the file `aside`. Gives that, and where they start in it.
pub fn keep_aside(mut file: &File, ranges: &[Range<u64>], aside: &Path) -> io::Result<(File, u64)> {
    let mut kept = private().read(true).write(true).create(true).truncate(false).open(aside)?;
    let start = kept.seek(SeekFrom::End(0))?;
    for range in ranges {
        file.seek(SeekFrom::Start(range.start))?;
        io::copy(&mut file.take(range.end - range.start), &mut kept)?;
    }
    kept.sync_data()?;
    sync_name(aside)?;
    Ok((kept, start))
}
