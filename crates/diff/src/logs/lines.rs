//! One log as a queue of lines, each of which is one record, to be looked ahead in.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use encoding_rs::UTF_8;
use sareplay_core::{Chunk, Fate};
use sareplay_engine::{BatchWait, Error, Options, Source};

use super::work::Provenance;

/// The most that is read ahead.
const MAX_AHEAD: usize = 96 << 20;

pub struct Lines<'a> {
    source: Box<dyn Source + 'a>,
    options: &'a Options,
    chunk: Chunk,
    blocks: VecDeque<Block>,
    /// How many blocks have left the queue.
    blocks_gone: usize,
    bytes_ahead: usize,
    spare_buffers: Vec<Vec<u8>>,
    lines: VecDeque<Line>,
    /// How many lines have left the queue.
    lines_gone: u64,
    has_ended: bool,
}

struct Block {
    bytes: Vec<u8>,
    file: Arc<str>,
}

struct Line {
    block: usize,
    range: Range<usize>,
    number: u64,
    /// It stands for text that is no record, as a line of a rejects file that a worker will reject.
    is_unreadable: bool,
}

impl<'a> Lines<'a> {
    pub fn new(source: Box<dyn Source + 'a>, options: &'a Options) -> Lines<'a> {
        Lines {
            source,
            options,
            chunk: Chunk::default(),
            blocks: VecDeque::new(),
            blocks_gone: 0,
            bytes_ahead: 0,
            spare_buffers: Vec::new(),
            lines: VecDeque::new(),
            lines_gone: 0,
            has_ended: false,
        }
    }

    /// Reads until `wanted` lines are ahead, if there are so many and they fit. Says how many are.
    #[inline]
    pub fn look_ahead(&mut self, wanted: usize) -> Result<usize, Error> {
        while self.lines.len() < wanted && !self.has_ended && self.make_room() {
            self.read()?;
        }
        Ok(self.lines.len().min(wanted))
    }

    /// Whether the log ends just before the line at `index`.
    #[inline]
    pub fn ends_at(&self, index: usize) -> bool {
        self.has_ended && index == self.lines.len()
    }

    #[inline]
    pub fn text(&self, index: usize) -> &[u8] {
        let line = &self.lines[index];
        &self.blocks[line.block - self.blocks_gone].bytes[line.range.clone()]
    }

    /// The line at `index`, if it has been read and may be a record.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        self.lines.get(index).filter(|line| !line.is_unreadable).map(|_| self.text(index))
    }

    /// How many lines have been passed.
    #[inline]
    pub fn position(&self) -> u64 {
        self.lines_gone
    }

    pub fn provenance(&self, index: usize) -> Provenance {
        let line = &self.lines[index];
        let file = Arc::clone(&self.blocks[line.block - self.blocks_gone].file);
        Provenance { file, line: line.number, ordinal: self.lines_gone + index as u64 }
    }

    #[inline]
    pub fn advance(&mut self) {
        self.lines.pop_front();
        self.lines_gone += 1;
    }

    /// Frees the blocks that have been passed, and says whether another may be read.
    fn make_room(&mut self) -> bool {
        let needed =
            self.lines.front().map_or(self.blocks.len(), |line| line.block - self.blocks_gone);
        for Block { bytes, .. } in self.blocks.drain(..needed) {
            self.bytes_ahead -= bytes.len();
            self.spare_buffers.push(bytes);
        }
        self.blocks_gone += needed;
        self.spare_buffers.truncate(2);
        self.bytes_ahead < MAX_AHEAD
    }

    fn read(&mut self) -> Result<(), Error> {
        self.options.check_stop()?;

        let feed = self.chunk.refill();
        feed.bytes = self.spare_buffers.pop().unwrap_or_default();
        self.has_ended = !self.source.fill(feed, BatchWait::NONE)?;
        if self.has_ended {
            return Ok(());
        }
        if feed.oversized.is_some() {
            let why = "the record is over the limit of 16 MiB; `sareplay run` can take it out";
            return Err(Error::input_at(&feed.file, feed.first_line, why));
        }
        // The lines are held for a while, and are not to change meanwhile.
        feed.text_mut();
        feed.check_text().map_err(|cause| Error::read(&feed.file, cause))?;
        let (file, earlier) = (Arc::clone(&feed.file), self.lines.len());
        let bytes = self.split_plain().unwrap_or_else(|| {
            self.lines.truncate(earlier);
            self.split_parsed()
        });
        self.bytes_ahead += bytes.len();
        self.blocks.push_back(Block { bytes, file });
        if let Some(left) = self.options.limit.map(|limit| limit - self.lines_gone)
            && self.lines.len() as u64 >= left
        {
            self.lines.truncate(left as usize);
            self.has_ended = true;
        }
        Ok(())
    }

    /// Queues the lines of a chunk in which each looks like one record, and gives its bytes.
    fn split_plain(&mut self) -> Option<Vec<u8>> {
        let (block, feed) = (self.blocks_gone + self.blocks.len(), self.chunk.feed_mut());
        if feed.encoding != UTF_8 {
            return None;
        }
        let (bytes, mut start) = (&feed.bytes, 0);
        for (number, newline) in
            (feed.first_line..).zip(memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]))
        {
            match bytes[start..newline] {
                [] | [b'\r'] => {}
                [b'{', .., b'}'] | [b'{', .., b'}', b'\r'] => {
                    let end = newline - usize::from(bytes[newline - 1] == b'\r');
                    self.lines.push_back(Line {
                        block,
                        range: start..end,
                        number,
                        is_unreadable: false,
                    });
                }
                _ => return None,
            }
            start = newline + 1;
        }
        Some(std::mem::take(&mut feed.bytes))
    }

    fn split_parsed(&mut self) -> Vec<u8> {
        self.chunk.parse();
        let (block, mut bytes, mut rejects) =
            (self.blocks_gone + self.blocks.len(), Vec::new(), self.chunk.rejects());
        self.chunk.trace(|trace| {
            if trace.fate() == Fate::Filtered {
                return;
            }
            let (start, is_unreadable) = (bytes.len(), trace.fate() != Fate::Passed);
            if is_unreadable && let Some(reject) = rejects.next() {
                reject.write(&[], &mut bytes).expect("a vector takes any bytes");
                bytes.pop();
            } else {
                bytes.extend_from_slice(trace.with_envelope().as_bytes());
            }
            self.lines.push_back(Line {
                block,
                range: start..bytes.len(),
                number: trace.origin().line,
                is_unreadable,
            });
        });
        bytes
    }
}
