//! What a source hands over.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use sareplay_parser::Document;
use serde_json::value::RawValue;

use crate::{Heading, Request};

/// What a source puts in a [`Chunk`](crate::Chunk).
pub struct Feed {
    /// Whole [units](crate::framing). Its old content is left for the source to overwrite.
    pub bytes: Vec<u8>,
    /// In place of `bytes`, a part of a mapped file.
    pub mapped: Option<Bytes>,
    /// Set if the text comes from a mapped file, even once it has been taken out.
    pub mapping: Option<Arc<dyn MappedText>>,
    /// The encoding of `bytes`, which must agree with ASCII.
    pub encoding: &'static Encoding,
    /// In place of `bytes`, one unit that is over [`MAX_RECORD_LEN`](crate::MAX_RECORD_LEN).
    pub oversized: Option<File>,
    /// The input's name.
    pub file: Arc<str>,
    /// How many chunks of the run come before this one.
    pub sequence: u32,
    /// How often the input has been read through before, in a run that loops it.
    pub lap: u64,
    /// If a source of growing files had no more than this, when it found that.
    pub caught_up_at: Option<Instant>,
    /// The number of the first line.
    pub first_line: u64,
    /// How many lines there are, which says how much memory the records will take. A source that
    /// leaves the counting to the workers gives a guess, and parsing corrects it.
    pub lines: u64,
    /// Whether the source has left `first_line` unset, since the text follows the last feed's.
    pub is_continued: bool,
    /// How many NUL bytes were left out before records: the hole that copytruncate leaves.
    pub skipped_nuls: u64,
    /// The requests that brought the records, each with its first line, counted from the feed's.
    pub requests: Vec<(u32, Arc<Request>)>,
    /// Whether the input has no end, so that no later run will give the same records.
    pub is_live: bool,
    /// Whether the senders of its records wait to hear what became of them.
    pub has_senders: bool,
    /// What the source could not read, each with a line of `bytes` that is left blank for it.
    pub unreadable: Vec<(u32, Unreadable)>,
    /// Takes off what other programs have put around its lines.
    pub wrapper: Option<Arc<dyn Wrapper>>,
    /// How to read the lines that hold records in another form.
    pub request_lines: Option<RequestLines>,
    /// What rows need beside them, if they are to be read again.
    pub heading: Option<Arc<Heading>>,
    /// Where a source of growing files stands after this feed, as far as that has changed. `None`
    /// takes a bookmark away.
    pub bookmarks: Vec<(u64, Option<Bookmark>)>,
}

/// The text of a feed where it lies in a mapped file, which someone may change while it is in use.
pub trait MappedText: Send + Sync {
    /// Has the kernel map its pages now, so that they can be prefetched.
    fn populate(&self);

    /// The file, and the offset at which the text starts.
    fn place(&self) -> (&Arc<File>, u64);

    /// Fails if it is no longer what it was.
    fn check(&self) -> io::Result<()>;
}

/// How far one growing file has been read, in its source's own words.
pub type Bookmark = Box<RawValue>;

impl Feed {
    /// The units, wherever they are held.
    #[inline]
    pub fn text(&self) -> &[u8] {
        self.mapped.as_deref().unwrap_or(&self.bytes)
    }

    /// The same, to be changed.
    pub fn text_mut(&mut self) -> &mut Vec<u8> {
        if let Some(mapped) = self.mapped.take() {
            mapped[..].clone_into(&mut self.bytes);
        }
        &mut self.bytes
    }

    /// Copies them out of a mapped file, for a caller that will hold them for long.
    pub fn own_text(&mut self) -> io::Result<()> {
        self.text_mut();
        self.mapping.take().map_or(Ok(()), |mapping| mapping.check())
    }

    /// Takes the units out.
    pub fn take_text(&mut self) -> Bytes {
        self.mapped.take().unwrap_or_else(|| std::mem::take(&mut self.bytes).into())
    }

    /// Fails if they are of a mapped file that has changed.
    pub fn check_text(&self) -> io::Result<()> {
        self.mapping.as_ref().map_or(Ok(()), |mapping| mapping.check())
    }

    /// Whether it holds nothing at all.
    pub fn is_empty(&self) -> bool {
        self.text().is_empty() && self.oversized.is_none() && self.skipped_nuls == 0
    }

    /// Whether its records are only being tried. Such a request has a chunk to itself.
    pub fn is_dry_run(&self) -> bool {
        self.requests.first().is_some_and(|(_, request)| request.is_dry_run)
    }
}

impl Default for Feed {
    fn default() -> Feed {
        Feed {
            bytes: Vec::new(),
            mapped: None,
            mapping: None,
            encoding: UTF_8,
            oversized: None,
            file: Arc::default(),
            sequence: 0,
            lap: 0,
            caught_up_at: None,
            first_line: 1,
            lines: 0,
            is_continued: false,
            skipped_nuls: 0,
            requests: Vec::new(),
            is_live: false,
            has_senders: false,
            unreadable: Vec::new(),
            wrapper: None,
            request_lines: None,
            heading: None,
            bookmarks: Vec::new(),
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

/// What other programs put around the lines of a log.
pub trait Wrapper: Send + Sync {
    /// Whether `line` is to be unwrapped.
    fn wraps(&self, line: &[u8]) -> bool;

    /// Appends to `out` a line for each of `text`: what it holds, or else the line itself. One that
    /// holds nothing is left blank, and gets an entry in `unreadable` if that is a fault.
    /// `document` is only room to work in.
    fn unwrap(
        &self,
        text: &Bytes,
        document: &mut Document,
        out: &mut Vec<u8>,
        unreadable: &mut Vec<(u32, Unreadable)>,
    );
}

/// A kind of line that is not JSON, and holds records. Each line is judged by itself.
#[derive(Clone, Copy)]
pub struct RequestLines {
    /// Whether a line is of this kind.
    pub wraps: fn(&[u8]) -> bool,
    /// Reads one that is.
    pub unwrap: fn(&[u8]) -> Unwrapped,
    /// Reads the JSON of a reject as if its request brought it again.
    pub receive: fn(&[u8], Arc<Request>) -> Unwrapped,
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
