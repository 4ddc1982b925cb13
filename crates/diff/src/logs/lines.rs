//! One log as a queue of lines, each of which is one record, to be looked ahead in.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use encoding_rs::UTF_8;
use sareplay_core::{Chunk, Fate, MappedText};
use sareplay_engine::{BatchWait, Error, Options, Source};

use super::work::{Input, Provenance, Side};

/// The most that is read ahead.
pub const MAX_AHEAD: usize = 36 << 20;
const PREFETCH_DISTANCE: usize = 4096;

pub struct Lines<'a> {
    source: Box<dyn Source + 'a>,
    options: &'a Options,
    chunk: Chunk,
    next_line: u64,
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
    bytes: Bytes,
    input: Arc<Input>,
    /// Set if the bytes are where the input's file is mapped.
    mapping: Option<Arc<dyn MappedText>>,
    offset: u64,
    first_line: u64,
}

struct Line {
    block: usize,
    range: Range<u32>,
    /// Counted from the first of its block.
    number: u32,
    /// It stands for text that is no record, as a line of a rejects file that a worker will reject.
    is_unreadable: bool,
}

impl<'a> Lines<'a> {
    pub fn new(mut source: Box<dyn Source + 'a>, options: &'a Options) -> Lines<'a> {
        source.leave_work_to_workers();
        Lines {
            source,
            options,
            chunk: Chunk::default(),
            next_line: 1,
            blocks: VecDeque::new(),
            blocks_gone: 0,
            bytes_ahead: 0,
            spare_buffers: Vec::new(),
            lines: VecDeque::new(),
            lines_gone: 0,
            has_ended: false,
        }
    }

    /// Reads until `wanted` lines are ahead, if there are so many within `most` bytes. Says how many
    /// are.
    #[inline]
    pub fn look_ahead(&mut self, wanted: usize, most: usize) -> Result<usize, Error> {
        while self.lines.len() < wanted && !self.has_ended {
            self.free_blocks()?;
            // The next block may be as long as the last.
            let last = self.blocks.back().map_or(0, |block| block.bytes.len());
            if self.bytes_ahead + last >= most {
                break;
            }
            self.read()?;
        }
        Ok(self.lines.len().min(wanted))
    }

    /// Whether the log ends just before the line at `index`.
    #[inline]
    pub fn ends_at(&self, index: usize) -> bool {
        self.has_ended && index == self.lines.len()
    }

    /// Whether the log has no more than `len` lines left.
    #[inline]
    pub fn ends_within(&self, len: usize) -> bool {
        self.has_ended && self.lines.len() <= len
    }

    #[inline]
    pub fn text(&self, index: usize) -> &[u8] {
        let line = &self.lines[index];
        &self.blocks[line.block - self.blocks_gone].bytes
            [line.range.start as usize..line.range.end as usize]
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

    /// Passes the next line, and gives it to `side`.
    #[inline]
    pub fn hand_over(&mut self, side: &mut Side) {
        let line = &self.lines[0];
        let block = &self.blocks[line.block - self.blocks_gone];
        let provenance = Provenance {
            input: side.number_of(&block.input),
            line: block.first_line + u64::from(line.number),
            ordinal: self.lines_gone,
            offset: block.offset + u64::from(line.range.start),
            len: line.range.end - line.range.start,
        };
        side.push(&block.bytes[line.range.start as usize..line.range.end as usize], provenance);
        self.advance();
    }

    #[inline]
    pub fn advance(&mut self) {
        self.lines.pop_front();
        self.lines_gone += 1;
    }

    /// Frees the blocks that have been passed. It fails if a mapped one has changed meanwhile.
    pub fn free_blocks(&mut self) -> Result<(), Error> {
        let needed =
            self.lines.front().map_or(self.blocks.len(), |line| line.block - self.blocks_gone);
        self.blocks_gone += needed;
        for Block { bytes, input, mapping, .. } in self.blocks.drain(..needed) {
            self.bytes_ahead -= bytes.len();
            match mapping {
                Some(mapping) => {
                    mapping.check().map_err(|cause| Error::read(&input.name, cause))?
                }
                None if bytes.len() < 1 << 20 && self.spare_buffers.len() < 2 => {
                    self.spare_buffers.push(bytes.into());
                }
                None => {}
            }
        }
        Ok(())
    }

    fn read(&mut self) -> Result<(), Error> {
        self.options.check_stop()?;

        let feed = self.chunk.refill();
        feed.bytes = self.spare_buffers.pop().unwrap_or_default();
        self.has_ended = !self.source.fill(feed, BatchWait::NONE)?;
        if self.has_ended {
            return Ok(());
        }
        if feed.is_continued {
            feed.first_line = self.next_line;
        }
        if feed.oversized.is_some() {
            let why = "the record is over the limit of 16 MiB; `sareplay run` can take it out";
            return Err(Error::input_at(&feed.file, feed.first_line, why));
        }
        let (name, first_line, earlier) =
            (Arc::clone(&feed.file), feed.first_line, self.lines.len());
        let (bytes, mapping) = match self.split_plain() {
            Some(bytes) => (bytes, self.chunk.feed_mut().mapping.take()),
            None => {
                self.lines.truncate(earlier);
                self.chunk.feed_mut().own_text().map_err(|cause| Error::read(&name, cause))?;
                (self.split_parsed().into(), None)
            }
        };
        self.next_line = first_line + self.chunk.feed().lines;
        let (file, offset) = mapping.as_ref().map(|mapping| mapping.place()).unzip();
        let input = Arc::new(Input { name, file: file.cloned() });
        self.bytes_ahead += bytes.len();
        self.blocks.push_back(Block {
            bytes,
            input,
            offset: offset.unwrap_or(0),
            mapping,
            first_line,
        });
        if let Some(left) = self.options.limit.map(|limit| limit - self.lines_gone)
            && self.lines.len() as u64 >= left
        {
            self.lines.truncate(left as usize);
            self.has_ended = true;
        }
        Ok(())
    }

    /// Queues the lines of a chunk in which each looks like one record, and gives its bytes.
    fn split_plain(&mut self) -> Option<Bytes> {
        let (block, feed) = (self.blocks_gone + self.blocks.len(), self.chunk.feed_mut());
        if feed.encoding != UTF_8 {
            return None;
        }
        feed.mapping.iter().for_each(|mapping| mapping.populate());
        let (bytes, mut start, mut count) = (feed.text(), 0, 0);
        let is_wrapped = |line| feed.wrapper.as_ref().is_some_and(|wrapper| wrapper.wraps(line));
        for (number, newline) in (0..).zip(memchr::memchr_iter(b'\n', bytes).chain([bytes.len()])) {
            let ahead = bytes.get(
                start + PREFETCH_DISTANCE
                    ..(newline + PREFETCH_DISTANCE).min(start + 2 * PREFETCH_DISTANCE),
            );
            ahead.unwrap_or_default().iter().step_by(64).for_each(sareplay_parser::prefetch);
            match bytes[start..newline] {
                [] | [b'\r'] => {}
                [b'{', .., b'}'] | [b'{', .., b'}', b'\r']
                    if !is_wrapped(&bytes[start..newline]) =>
                {
                    let range =
                        start as u32..newline as u32 - u32::from(bytes[newline - 1] == b'\r');
                    self.lines.push_back(Line { block, range, number, is_unreadable: false });
                }
                _ => return None,
            }
            (start, count) = (newline + 1, number);
        }
        feed.lines = count.into();
        Some(feed.take_text())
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
                range: start as u32..bytes.len() as u32,
                number: (trace.origin().line - self.chunk.feed().first_line) as u32,
                is_unreadable,
            });
        });
        bytes
    }
}
