//! How far a log has been read, and how to know that log again.
//!
//! A name or an inode can pass to other content. So a log is known by two samples of its text: its
//! start, and what was read last. Before a file is taken for a copy, a checksum of it all must agree.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub const SAMPLE_LEN: usize = 1024;

/// The samples of a text up to some offset.
#[derive(Clone)]
pub struct Samples {
    pub offset: u64,
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
    /// The CRC-32 of all of it, unless a part was passed over unread.
    pub checksum: Option<u32>,
}

impl Default for Samples {
    fn default() -> Samples {
        Samples { offset: 0, head: Vec::new(), tail: Vec::new(), checksum: Some(0) }
    }
}

impl Samples {
    /// Moves past more of the `text`.
    pub fn add(&mut self, text: &[u8]) {
        self.offset += text.len() as u64;
        if let Some(checksum) = &mut self.checksum {
            let mut hasher = crc32fast::Hasher::new_with_initial(*checksum);
            hasher.update(text);
            *checksum = hasher.finalize();
        }
        self.head.extend_from_slice(&text[..text.len().min(SAMPLE_LEN - self.head.len())]);
        self.tail.extend_from_slice(&text[text.len().saturating_sub(SAMPLE_LEN)..]);
        self.tail.drain(..self.tail.len().saturating_sub(SAMPLE_LEN));
    }

    /// A hash that the log and all its copies share, however long each is.
    pub fn first_line(&self) -> u64 {
        let end = memchr::memchr2(b'\r', b'\n', &self.head).unwrap_or(self.head.len());
        xxh3_64(&self.head[..end])
    }

    /// `lines` is how many come before the offset, if they have been counted.
    pub fn trail(&self, lines: Option<u64>) -> Trail {
        Trail {
            offset: self.offset,
            lines,
            head: xxh3_64(&self.head),
            tail: xxh3_64(&self.tail),
            first_line: Some(self.first_line()),
            checksum: self.checksum,
        }
    }
}

/// The hashes of [`Samples`], which checkpoints store.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Trail {
    /// The start of the first line that has not been read.
    pub offset: u64,
    /// How many lines come before it, once they have been counted.
    pub lines: Option<u64>,
    head: u64,
    tail: u64,
    /// Checkpoints of version 1 lack it.
    #[serde(default)]
    pub first_line: Option<u64>,
    #[serde(default)]
    pub checksum: Option<u32>,
}

impl Trail {
    /// Whether these are the samples that it was made from.
    pub fn is_of(&self, samples: &Samples) -> bool {
        self.offset == samples.offset
            && self.has_head(samples)
            && self.tail == xxh3_64(&samples.tail)
    }

    /// Whether the text of `samples` starts with all of its first sample.
    pub fn has_head(&self, samples: &Samples) -> bool {
        let len = self.offset.min(SAMPLE_LEN as u64) as usize;
        samples.head.get(..len).is_some_and(|head| xxh3_64(head) == self.head)
    }
}
