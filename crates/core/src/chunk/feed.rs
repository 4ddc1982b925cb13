//! What a source hands over.

use std::fs::File;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use crate::{Heading, Request};

/// What a source puts in a [`Chunk`](crate::Chunk).
pub struct Feed {
    /// Whole [units](crate::framing). Its old content is left for the source to overwrite.
    pub bytes: Vec<u8>,
    /// The encoding of `bytes`, which must agree with ASCII.
    pub encoding: &'static Encoding,
    /// In place of `bytes`, one unit that is over [`MAX_RECORD_LEN`](crate::MAX_RECORD_LEN).
    pub oversized: Option<File>,
    /// The input's name.
    pub file: Arc<str>,
    /// How many chunks of the run come before this one.
    pub sequence: u32,
    /// The number of the first line.
    pub first_line: u64,
    /// How many lines there are, which says how much memory the records will take.
    pub lines: u64,
    /// How many NUL bytes were left out before records: the hole that copytruncate leaves.
    pub skipped_nuls: u64,
    /// The requests that brought the records, each with its first line, counted from the feed's.
    pub requests: Vec<(u32, Arc<Request>)>,
    /// What the source could not read, each with a line of `bytes` that is left blank for it.
    pub unreadable: Vec<(u32, Unreadable)>,
    /// How to read the lines that hold records in another form.
    pub wrapper: Option<Wrapper>,
    /// What rows need beside them, if they are to be read again.
    pub heading: Option<Arc<Heading>>,
    /// Set if a checkpoint follows the chunk: where the source then stands.
    pub mark: Option<String>,
}

impl Feed {
    /// Whether its records are only being tried. Such a request has a chunk to itself.
    pub fn is_dry_run(&self) -> bool {
        self.requests.first().is_some_and(|(_, request)| request.is_dry_run)
    }
}

impl Default for Feed {
    fn default() -> Feed {
        Feed {
            bytes: Vec::new(),
            encoding: UTF_8,
            oversized: None,
            file: Arc::default(),
            sequence: 0,
            first_line: 1,
            lines: 0,
            skipped_nuls: 0,
            requests: Vec::new(),
            unreadable: Vec::new(),
            wrapper: None,
            heading: None,
            mark: None,
        }
    }
}

/// Bytes that are no record, for the rejects.
#[derive(Clone)]
pub struct Unreadable {
    /// Why not.
    pub reason: String,
    /// The bytes.
    pub raw: Vec<u8>,
}

/// A kind of line that is not JSON, and holds records. Each line is judged by itself.
#[derive(Clone, Copy)]
pub struct Wrapper {
    /// Whether a line is of this kind.
    pub wraps: fn(&[u8]) -> bool,
    /// Reads one that is.
    pub unwrap: fn(&[u8]) -> Unwrapped,
}

/// What a wrapped line, or a request, holds.
#[derive(Default)]
pub struct Unwrapped {
    /// Valid JSON objects, each with a newline.
    pub records: Vec<u8>,
    /// Whatever else there is.
    pub unreadable: Vec<Unreadable>,
    /// The request that brought them.
    pub request: Option<Arc<Request>>,
}
