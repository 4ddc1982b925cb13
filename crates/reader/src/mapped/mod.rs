//! A finished plain file as a store: the workers index it where it lies in the page cache.
//!
//! Only a few megabytes are mapped at a time, and each chunk keeps its own alive. So memory stays
//! flat however large the file is.

mod region;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use encoding_rs::Encoding;
use sareplay_core::{Feed, Guard};

use crate::stream::shrank;
use crate::window::Window;
use crate::{InputFile, Progress, decode};

/// Less costs more calls to map and unmap, and more only takes memory.
const REGION_LEN: usize = 4 << 20;
/// A smaller file is read sooner than it is mapped.
const SMALLEST_MAPPED: u64 = 1 << 20;

/// Which files are mapped into memory. The others are read, with the same result.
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
    /// The mapped bytes from there on.
    region: Bytes,
    /// Where the text ends. A whole file may grow while it is read.
    end: u64,
    is_whole_file: bool,
    /// Set once a page of any of its regions was found to have gone.
    has_lost_pages: Arc<AtomicBool>,
    progress: Progress,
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
            region: Bytes::new(),
            end,
            is_whole_file: part.is_none(),
            has_lost_pages: Arc::default(),
            progress: progress.clone(),
        }))
    }

    /// Fails unless the file still has all that it had.
    fn guard(&self) -> Guard {
        let (file, has_lost_pages) = (Arc::clone(&self.file), Arc::clone(&self.has_lost_pages));
        let end = self.end;
        Arc::new(move || {
            // The rest of the page in which the file now ends turns to zeros with no signal.
            let is_short = file.metadata()?.len() < end;
            if is_short || has_lost_pages.load(Ordering::Acquire) { Err(shrank()) } else { Ok(()) }
        })
    }
}

impl Window for Mapped {
    fn text(&self) -> &[u8] {
        &self.region[..self.len]
    }

    fn grow(&mut self, room: usize, _: Duration) -> io::Result<Option<usize>> {
        if self.offset + self.len as u64 == self.end {
            self.guard()()?;
            if self.is_whole_file {
                self.end = self.file.metadata()?.len().max(self.end);
            }
        }
        let left = usize::try_from(self.end - self.offset).unwrap_or(usize::MAX);
        let len = room.min(left);
        if len > self.region.len() {
            self.guard()()?;
            let region_len = len.max(REGION_LEN).min(left);
            self.region = region::map(&self.file, self.offset, region_len, &self.has_lost_pages)?;
        }
        let more = len - std::mem::replace(&mut self.len, len);
        self.progress.add(more);
        Ok(Some(more))
    }

    fn skip(&mut self, len: usize) {
        self.region = self.region.slice(len..);
        (self.offset, self.len) = (self.offset + len as u64, self.len - len);
    }

    fn hand_over(&mut self, len: usize, feed: &mut Feed) {
        (feed.mapped, feed.guard) = (Some(self.region.slice(..len)), Some(self.guard()));
        self.skip(len);
    }

    fn encoding(&self) -> &'static Encoding {
        self.encoding
    }
}
