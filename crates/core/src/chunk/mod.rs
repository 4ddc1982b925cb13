//! The unit of work: a run of input, and all that becomes of it.

mod blame;
mod feed;
mod fork;
mod hints;
mod intake;
mod limits;
mod pairing;
mod part;
mod pass;
mod reading;
mod seed;
mod successor;
mod tidy;
mod trace;
mod translation;
mod view;

use std::cell::RefCell;
use std::fmt;
use std::ops::AddAssign;
use std::sync::LazyLock;

use bumpalo::Bump;
use sareplay_parser::{Document, Span};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub use self::feed::{Bookmark, Feed, MappedText, RequestLines, Unreadable, Unwrapped, Wrapper};
use self::fork::Side;
pub use self::pairing::{Pairing, Twin};
pub(crate) use self::pass::Context;
use self::pass::Outbox;
pub use self::pass::{Digest, Pass, StageCounts};
pub use self::trace::{Change, Trace};
pub use self::translation::{Heading, NoRecord, Translation};
pub use self::view::View;
use crate::Request;
use crate::edits::{EditLog, Node, Tree, Version};
use crate::fields::{Fields, Grid};
use crate::reject::{Raw, Reject};

/// The position of a stage in its chain.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Deserialize, Serialize)]
pub struct StageId(pub u16);

impl StageId {
    /// The position, for indexing.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// Where a record was read.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Origin<'a> {
    /// The input's name.
    pub file: &'a str,
    /// The line on which the record starts, from 1.
    pub line: u64,
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// What has become of a record that was read.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Fate {
    /// It goes on, changed or not.
    Passed,
    /// This stage did not send it.
    Dropped(StageId),
    /// This stage rejected it, or it could not be read.
    Rejected(Option<StageId>),
    /// It is a row that its source made no record of.
    Filtered,
    /// An earlier run has dealt with it, so it is not counted.
    Skipped,
}

/// The balance of records: `read + added = written + dropped + rejected`.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Deserialize, Serialize)]
pub struct Counts {
    /// Records read, with the lines that could not be.
    pub read: u64,
    /// Records that stages derived from others.
    pub added: u64,
    /// Records that left the chain.
    pub written: u64,
    /// Records read that a stage did not send, or that their source filtered out.
    pub dropped: u64,
    /// Records read that went to the rejects.
    pub rejected: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.read += other.read;
        self.added += other.added;
        self.written += other.written;
        self.dropped += other.dropped;
        self.rejected += other.rejected;
    }
}

/// A record as it was read.
#[derive(Clone, Copy)]
struct Input {
    /// Counted from the chunk's first line.
    line: u32,
    /// The record with its envelope, or all of a line that could not be read.
    outer: Span,
    root: Node,
    fate: Fate,
}

/// A record on its way through the chain.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub version: Version,
    pub input: u32,
    /// The stage that made this record, unless it is the input's own successor.
    derived_by: Option<StageId>,
}

struct Rejection {
    input: u32,
    stage: Option<StageId>,
    reason: String,
    /// The source's bytes, if they are not in the document.
    raw: Option<Vec<u8>>,
}

/// A run of input lines and all that becomes of them. A chunk is made to be used again and again:
/// [`refill`](Chunk::refill), [`parse`](Chunk::parse), one [`pass`](Chunk::pass) a stage, and
/// [`write`](Chunk::write).
#[derive(Default)]
pub struct Chunk {
    feed: Feed,
    translation: Translation,
    /// Takes its lines once they are unwrapped.
    spare: Vec<u8>,
    document: Document,
    inputs: Vec<Input>,
    /// In output order, and so also in the order of their inputs.
    rows: Vec<Row>,
    /// In the order of their inputs.
    rejections: Vec<Rejection>,
    log: RefCell<EditLog>,
    fields: Fields,
    grid: Grid,
    outbox: Outbox,
    /// One for each row, before a stage that takes them.
    digests: Vec<Digest>,
    /// What the old one of two chains has made, and what it has made when it was run again.
    baseline: Side,
    rerun: Side,
    /// Each input that a stage has dropped or rejected, with the version that the stage was given.
    stopped: Vec<(u32, Version)>,
    /// Holds what a processor has read, where the input does not have it as it is.
    scratch: Bump,
    /// One for each input, if they have been taken.
    fingerprints: Vec<u64>,
    /// The line of the first record that was cut off the end.
    cut_at: Option<u32>,
    /// How many records of its first line were in the parts before it.
    earlier_in_line: u64,
}

impl Chunk {
    /// Empties the chunk for a source to fill.
    pub fn refill(&mut self) -> &mut Feed {
        // The text of a map is no buffer of ours.
        let mut unloaded = self.document.unload().try_into_mut().map(Vec::from).unwrap_or_default();
        let mut bytes = std::mem::take(&mut self.feed.bytes);
        if !self.translation.sources.is_empty() {
            unloaded.clear();
            self.translation.text = String::from_utf8(unloaded).expect("it is empty");
            self.translation.sources.clear();
        } else if unloaded.capacity() > bytes.capacity() {
            bytes = unloaded;
        }
        self.feed = Feed { bytes, ..Feed::default() };
        if !self.inputs.is_empty() {
            self.fields.learn(self.inputs.len());
        }
        self.grid.clear();
        self.inputs.clear();
        self.rows.clear();
        self.rejections.clear();
        self.baseline.rows.clear();
        self.rerun.rows.clear();
        self.stopped.clear();
        self.log.get_mut().clear();
        self.scratch.reset();
        self.fingerprints.clear();
        (self.cut_at, self.earlier_in_line) = (None, 0);
        &mut self.feed
    }

    /// What the source put in. Its bytes move elsewhere when they are parsed.
    pub fn feed(&self) -> &Feed {
        &self.feed
    }

    /// The same, for a source that fills it in steps.
    pub fn feed_mut(&mut self) -> &mut Feed {
        &mut self.feed
    }

    /// Takes the *fingerprint* of each record: a hash of its text as it was read.
    pub fn take_fingerprints(&mut self) {
        let mut fingerprints = std::mem::take(&mut self.fingerprints);
        fingerprints.extend((0..self.inputs.len()).map(|place| xxh3_64(self.source(place))));
        self.fingerprints = fingerprints;
    }

    /// Those fingerprints, by place. There are none unless they were taken.
    pub fn fingerprints(&self) -> &[u64] {
        &self.fingerprints
    }

    /// Keeps only the first `len` records read.
    pub fn truncate(&mut self, len: usize) {
        if let Some(first_cut) = self.inputs.get(len) {
            self.cut_at = Some(first_cut.line);
        }
        self.fingerprints.truncate(len);
        self.keep_first(len);
    }

    /// If the chunk has only the first records of its feed, the line at which it ends, counted from
    /// the feed's first.
    pub fn cut_at(&self) -> Option<u32> {
        self.cut_at
    }

    fn keep_first(&mut self, len: usize) {
        self.inputs.truncate(len);
        self.rows.retain(|row| (row.input as usize) < len);
        self.rejections.retain(|rejection| (rejection.input as usize) < len);
    }

    /// Leaves out the records that `is_skipped` names by their place among those read.
    pub fn skip(&mut self, is_skipped: impl Fn(u64) -> bool) {
        for (_, input) in (0..).zip(&mut self.inputs).filter(|&(place, _)| is_skipped(place)) {
            input.fate = Fate::Skipped;
        }
        for rows in [&mut self.rows, &mut self.baseline.rows, &mut self.rerun.rows] {
            rows.retain(|row| !is_skipped(row.input.into()));
        }
        self.rejections.retain(|rejection| !is_skipped(rejection.input.into()));
    }

    /// Ends the chunk with its reject of this `index`, and says whether there is one.
    pub fn end_at_reject(&mut self, index: usize) -> bool {
        let last = self.rejections.get(index).map(|rejection| rejection.input as usize);
        last.inspect(|last| self.truncate(last + 1)).is_some()
    }

    /// How many records were read, the skipped ones too.
    pub fn places(&self) -> u64 {
        self.inputs.len() as u64
    }

    /// About how many bytes its records and their edits take, once they are written.
    pub fn footprint(&self) -> usize {
        let record_len = self.document.text().len() / self.inputs.len().max(1);
        self.rows.len() * (record_len + 2 * size_of::<Row>()) + self.log.borrow().footprint()
    }

    /// The balance of records so far.
    pub fn counts(&self) -> Counts {
        let read = self.inputs.iter().filter(|input| input.fate != Fate::Skipped).count();
        let [read, written, rejected] =
            [read, self.rows.len(), self.rejections.len()].map(|len| len as u64);
        let added = self.rows.iter().filter(|row| row.derived_by.is_some()).count() as u64;
        Counts { read, added, written, rejected, dropped: read + added - written - rejected }
    }

    /// Appends the records to `out`, one a line, each in the envelope that it came in.
    pub fn write(&self, out: &mut Vec<u8>) {
        self.with_tree(|tree| self.splice(tree, self.rows.iter(), out));
    }

    /// The same for those at these `indexes` among the [records](Chunk::records).
    pub fn write_some(&self, indexes: impl Iterator<Item = usize>, out: &mut Vec<u8>) {
        self.with_tree(|tree| self.splice(tree, indexes.map(|index| &self.rows[index]), out));
    }

    #[inline(always)]
    fn splice<'r>(&self, tree: Tree<'_>, rows: impl Iterator<Item = &'r Row>, out: &mut Vec<u8>) {
        let (text, mut edits) = (self.document.text().as_bytes(), Vec::new());
        // The input that is yet to be copied, which grows over untouched neighbours.
        let mut run = Span::default();
        let flush = |run: &mut Span, next: u32, out: &mut Vec<u8>| {
            match &text[run.range()] {
                [] => {}
                &[newline] => out.push(newline),
                bytes => out.extend_from_slice(bytes),
            }
            run.start = next;
        };
        for row in rows {
            let Input { outer, root, .. } = self.inputs[row.input as usize];
            if outer.start != run.end {
                flush(&mut run, outer.start, out);
            }
            if row.version.is_edited() {
                run.end = root.span.start;
                flush(&mut run, root.span.end, out);
                tree.live_edits(row.version, &mut edits);
                tree.splice(row.version.root.span, &edits, out);
            }
            run.end = outer.end;
            if run.is_empty() || text[run.end as usize] != b'\n' {
                flush(&mut run, outer.end, out);
                out.push(b'\n');
            } else {
                run.end += 1;
            }
        }
        flush(&mut run, 0, out);
    }

    /// The rejected records, in input order.
    pub fn rejects(&self) -> impl Iterator<Item = Reject<'_>> {
        self.rejections.iter().map(|Rejection { input, stage, reason, raw }| {
            let bytes = Raw::Bytes(raw.as_deref().unwrap_or(self.source(*input as usize)));
            let raw = self.feed.oversized.as_ref().map_or(bytes, Raw::Spooled);
            Reject {
                origin: self.origin(*input),
                rank: self.rank(*input),
                stage: *stage,
                reason,
                heading: self.feed.heading.as_deref(),
                request: self.request(*input),
                raw,
            }
        })
    }

    /// The text of the record or row that was read at `place`, if it could be read as text.
    pub fn source(&self, place: usize) -> &[u8] {
        match self.translation.sources.get(place) {
            Some(row) => &self.feed.text()[row.range()],
            None => self.document.text()[self.inputs[place].outer.range()].as_bytes(),
        }
    }

    pub(crate) fn origin(&self, input: u32) -> Origin<'_> {
        let line = self.feed.first_line + u64::from(self.inputs[input as usize].line);
        Origin { file: &self.feed.file, line }
    }

    pub(crate) fn request(&self, input: u32) -> &Request {
        static UNKNOWN: LazyLock<Request> = LazyLock::new(Request::default);
        let (requests, line) = (&self.feed.requests, self.inputs[input as usize].line);
        let earlier = &requests[..requests.partition_point(|&(first, _)| first <= line)];
        earlier.last().map_or(&UNKNOWN, |(_, request)| request)
    }

    #[inline]
    fn rank(&self, input: u32) -> u64 {
        u64::from(self.feed.sequence) << 32 | u64::from(input)
    }

    /// The text before the record that was read at `input`, and after it.
    pub(crate) fn envelope(&self, input: u32) -> [&str; 2] {
        let (Input { outer, root, .. }, text) = (self.inputs[input as usize], self.document.text());
        let before = Span { end: root.span.start, ..outer };
        [before, Span { start: root.span.end, ..outer }].map(|span| &text[span.range()])
    }

    pub(crate) fn scratch(&self) -> &Bump {
        &self.scratch
    }
}
