//! A finished plain file as a store: the workers index it where it lies in the page cache.
//!
//! Only a few megabytes are mapped at a time, and each chunk keeps its own alive. So memory stays
//! flat however large the file is.

mod region;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use encoding_rs::Encoding;
use sareplay_core::{Feed, MappedText};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use self::region::Region;
use crate::stream::shrank;
use crate::window::Window;
use crate::{InputFile, Progress, decode};

/// Less costs more calls to map and unmap, and more only takes memory.
const REGION_LEN: usize = 4 << 20;
/// A smaller file is read sooner than it is mapped.
const SMALLEST_MAPPED: u64 = 1 << 20;

/// Which files are mapped into memory. The others are read, with the same result.
///
/// On Unix the first map installs a handler of SIGBUS, which makes an error of a mapped file that
/// shrinks. It passes any other such signal on to the handler that was there before.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Mapping {
    /// Those for which it is as fast.
    #[default]
    Auto,
    /// Every finished file that is neither compressed nor in UTF-16.
    Always,
    /// None.
    Never,
}

pub struct Mapped {
    file: Arc<File>,
    encoding: &'static Encoding,
    /// Where the window starts in the file, and how long it is.
    offset: u64,
    len: usize,
    region: Option<Arc<Region>>,
    /// The bytes of that region from the window on.
    ahead: Bytes,
    /// The text that was handed over last. While that stays the same, so does the file.
    last: Option<Arc<Piece>>,
    /// Where the text ends. A whole file may grow while it is read.
    end: u64,
    is_whole_file: bool,
    populates: bool,
    progress: Progress,
}

/// The text of one feed.
struct Piece {
    file: Arc<File>,
    offset: u64,
    region: Arc<Region>,
    text: Bytes,
    /// A hash of its two ends. A file that is cut short and grows again raises no signal.
    ends: u64,
}

impl Mapped {
    /// Gives `None` if `input` is to be read.
    pub fn open(
        input: &InputFile,
        mapping: Mapping,
        declared: &'static Encoding,
        progress: &Progress,
    ) -> io::Result<Option<Mapped>> {
        let smallest = match mapping {
            Mapping::Auto => SMALLEST_MAPPED,
            Mapping::Always => 1,
            Mapping::Never => return Ok(None),
        };
        let is_file = !matches!(input, InputFile::Stdin | InputFile::Memory { .. });
        let Some(size) = input.size().filter(|&size| is_file && size >= smallest) else {
            return Ok(None);
        };
        let file = input.open()?;
        let Some(encoding) = decode::plain_encoding(&file, declared)? else { return Ok(None) };
        let part = if let InputFile::Part(part) = input { Some(part.bytes.clone()) } else { None };
        let Range { start, end } = part.clone().unwrap_or(0..size);
        Ok(Some(Mapped {
            file: Arc::new(file),
            encoding,
            offset: start,
            len: 0,
            region: None,
            ahead: Bytes::new(),
            last: None,
            end,
            is_whole_file: part.is_none(),
            populates: true,
            progress: progress.clone(),
        }))
    }

    /// Without this, each worker populates the text that it is given.
    pub fn populating(self, populates: bool) -> Mapped {
        Mapped { populates, ..self }
    }

    /// The file's length now, unless it has lost any of the text.
    fn check_len(&self) -> io::Result<u64> {
        let len = self.file.metadata()?.len();
        let has_lost_pages = self.region.as_ref().is_some_and(|region| region.has_lost_pages());
        if len < self.end || has_lost_pages { Err(shrank()) } else { Ok(len) }
    }
}

impl Window for Mapped {
    fn text(&self) -> &[u8] {
        &self.ahead[..self.len]
    }

    fn grow(&mut self, room: usize, _: Duration) -> io::Result<Option<usize>> {
        if let Some(last) = &self.last {
            last.check()?;
        }
        if self.offset + self.len as u64 == self.end {
            let file_len = self.check_len()?;
            if self.is_whole_file {
                self.end = file_len;
            }
        }
        let left = usize::try_from(self.end - self.offset).unwrap_or(usize::MAX);
        let len = room.min(left);
        if len > self.ahead.len() {
            self.check_len()?;
            let region = Region::map(&self.file, self.offset, len.max(REGION_LEN).min(left))?;
            self.ahead = region.bytes();
            if self.populates {
                populate(&self.ahead);
            }
            self.region = Some(region);
        }
        let more = len - std::mem::replace(&mut self.len, len);
        self.progress.add(more);
        Ok(Some(more))
    }

    fn skip(&mut self, len: usize) {
        self.ahead = self.ahead.slice(len..);
        (self.offset, self.len) = (self.offset + len as u64, self.len - len);
    }

    fn hand_over(&mut self, len: usize, feed: &mut Feed) {
        let text = self.ahead.slice(..len);
        if let Some(region) = self.region.clone() {
            let piece = Arc::new(Piece {
                file: Arc::clone(&self.file),
                offset: self.offset,
                region,
                ends: hash_of_ends(&text),
                text: text.clone(),
            });
            self.last = Some(Arc::clone(&piece));
            feed.mapping = Some(piece);
        }
        feed.mapped = Some(text);
        self.skip(len);
    }

    fn encoding(&self) -> &'static Encoding {
        self.encoding
    }
}

impl MappedText for Piece {
    fn populate(&self) {
        populate(&self.text);
    }

    fn place(&self) -> (&Arc<File>, u64) {
        (&self.file, self.offset)
    }

    fn check(&self) -> io::Result<()> {
        let is_same = hash_of_ends(&self.text) == self.ends;
        if is_same && !self.region.has_lost_pages() { Ok(()) } else { Err(shrank()) }
    }
}

/// A prefetch of a page that is not mapped does nothing. Linux maps 64 KiB around each fault, and
/// does that sooner than it follows advice to populate them.
fn populate(text: &[u8]) {
    for &byte in text.iter().step_by(64 << 10) {
        std::hint::black_box(byte);
    }
}

fn hash_of_ends(text: &[u8]) -> u64 {
    let len = text.len().min(64);
    xxh3_64_with_seed(&text[..len], xxh3_64(&text[text.len() - len..]))
}
