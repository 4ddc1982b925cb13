//! How far a file has been read, and how to know that file again.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// How much of a file's start, and of what was read last, is remembered.
pub const SAMPLE_LEN: u64 = 1024;

/// Checkpoints store these. A name or an inode can pass to other content, but the samples cannot.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Trail {
    /// The start of the first line that has not been read.
    pub offset: u64,
    /// How many lines come before it, once they have been counted.
    pub lines: Option<u64>,
    head: u64,
    tail: u64,
}

impl Trail {
    pub fn at(file: &File, offset: u64) -> io::Result<Trail> {
        let len = offset.min(SAMPLE_LEN);
        let (head, tail) = (sample(file, 0, len)?, sample(file, offset - len, len)?);
        Ok(Trail { offset, lines: (offset == 0).then_some(0), head, tail })
    }

    /// Whether `file` starts as the one that was read did.
    pub fn starts(&self, file: &File) -> io::Result<bool> {
        Ok(self.offset > 0 && sample(file, 0, self.sample_len())? == self.head)
    }

    /// Whether `file` has what was read, as far as the samples tell.
    pub fn runs_through(&self, file: &File) -> io::Result<bool> {
        let len = self.sample_len();
        Ok(self.offset == 0
            || (self.starts(file)? && sample(file, self.offset - len, len)? == self.tail))
    }

    pub fn sample_len(&self) -> u64 {
        self.offset.min(SAMPLE_LEN)
    }

    /// Whether `window`, which was read from [`Trail::sample_len`] before the offset, goes on from it.
    pub fn leads_to(&self, window: &[u8]) -> bool {
        self.offset == 0
            || window.get(..self.sample_len() as usize).is_some_and(|it| xxh3_64(it) == self.tail)
    }

    /// Moves to the end of such a `window`.
    pub fn advance(&mut self, window: &[u8], lines: u64) {
        let is_head_short = self.offset < SAMPLE_LEN;
        self.offset += window.len() as u64 - self.sample_len();
        let len = self.sample_len() as usize;
        self.tail = xxh3_64(&window[window.len() - len..]);
        self.head = if is_head_short { xxh3_64(&window[..len]) } else { self.head };
        self.lines = self.lines.map(|earlier| earlier + lines);
    }

    pub fn count_lines(&mut self, file: &File) -> io::Result<u64> {
        let (mut lines, mut at, mut bytes) = (0, 0, Vec::new());
        while self.lines.is_none() && at < self.offset {
            read_at(file, at, (self.offset - at).min(1 << 20), &mut bytes)?;
            (lines, at) = (lines + bytecount::count(&bytes, b'\n') as u64, at + (1 << 20));
        }
        Ok(*self.lines.get_or_insert(lines))
    }
}

/// Replaces `bytes` with up to `len` of them from `offset` on.
pub fn read_at(mut file: &File, offset: u64, len: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    bytes.clear();
    bytes.reserve(len as usize);
    file.take(len).read_to_end(bytes).map(drop)
}

fn sample(file: &File, offset: u64, len: u64) -> io::Result<u64> {
    let mut bytes = Vec::new();
    read_at(file, offset, len, &mut bytes).map(|()| xxh3_64(&bytes))
}
