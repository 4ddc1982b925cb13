//! Cuts the text of one input into chunks of whole records.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use memchr::memchr;
use sareplay_core::framing::{Block, Line};
use sareplay_core::{Feed, MAX_RECORD_LEN};
use sareplay_engine::Patience;

use crate::Framing;
use crate::stream::Stream;

/// Live input that is silent for this long is not in mid-flow.
const LULL: Duration = Duration::from_millis(10);
/// How often to return while live input has nothing.
const HEARTBEAT: Duration = Duration::from_millis(100);
/// A record and its newline.
const MAX_BUFFER: usize = MAX_RECORD_LEN + 1;

pub struct Cutter {
    stream: Stream,
    framing: Arc<dyn Framing>,
    chunk_size: usize,
    /// Read, but not handed over yet.
    held: Vec<u8>,
    /// When the oldest line that waits for a batch to fill arrived.
    held_since: Option<Instant>,
    next_line: u64,
    has_ended: bool,
}

impl Cutter {
    pub fn new(
        stream: Stream,
        framing: Arc<dyn Framing>,
        chunk_size: usize,
        next_line: u64,
    ) -> Cutter {
        let held = Vec::new();
        Cutter { stream, framing, chunk_size, held, held_since: None, next_line, has_ended: false }
    }

    pub fn is_finished(&self) -> bool {
        self.has_ended && self.held.is_empty()
    }

    pub fn fill(&mut self, feed: &mut Feed, patience: Patience) -> io::Result<()> {
        let buffer = &mut feed.bytes;
        // Overwritten and not cleared, to spare the zeroing before each read.
        let mut len = self.held.len();
        buffer.resize(buffer.len().max(len), 0);
        buffer[..len].copy_from_slice(&self.held);
        feed.first_line = self.next_line;

        let cut = loop {
            let room = (len + self.chunk_size.max(len)).min(MAX_BUFFER);
            buffer.reserve_exact(room.next_multiple_of(16 << 10).saturating_sub(buffer.len()));
            buffer.resize(room, 0);
            len = self.read(buffer, len, patience.timeout)?;
            let is_lull = len < room && !self.has_ended;

            let nuls = buffer[..len].iter().take_while(|&&byte| byte == 0).count();
            if nuls > 0 {
                buffer.copy_within(nuls..len, 0);
                len -= nuls;
                feed.skipped_nuls += nuls as u64;
            }
            match self.framing.whole(&buffer[..len]) {
                _ if self.has_ended => break len,
                whole if is_lull && !self.is_due(&buffer[..whole], patience) => break 0,
                0 if len == MAX_BUFFER => {
                    self.held = std::mem::take(buffer);
                    feed.oversized = Some(self.spool_oversized()?);
                    return Ok(());
                }
                0 if nuls == 0 && !is_lull => {}
                whole => break whole,
            }
        };

        self.held.clear();
        self.held.extend_from_slice(&buffer[cut..len]);
        buffer.truncate(cut);
        feed.lines = self.framing.count_lines(buffer);
        self.next_line += feed.lines;
        self.held_since = self.held_since.filter(|_| cut == 0);
        feed.encoding = self.stream.encoding();
        Ok(())
    }

    /// Fills `buffer` from `len` on, unless the input ends or has a lull. Returns the new length.
    fn read(&mut self, buffer: &mut [u8], mut len: usize, timeout: Duration) -> io::Result<usize> {
        while len < buffer.len() && !self.has_ended {
            let left = |since: Instant| timeout.saturating_sub(since.elapsed()).min(LULL);
            match self.stream.read(&mut buffer[len..], self.held_since.map_or(HEARTBEAT, left))? {
                None => break,
                Some(0) => self.has_ended = true,
                Some(more) => {
                    len += more;
                    self.held_since.get_or_insert_with(Instant::now);
                }
            }
        }
        Ok(len)
    }

    /// Whether live input should stop waiting for more than the `whole` records that it has.
    fn is_due(&mut self, whole: &[u8], patience: Patience) -> bool {
        self.held_since = self.held_since.filter(|_| !whole.is_empty());
        self.held_since.is_some_and(|since| {
            since.elapsed() >= patience.timeout
                || self.framing.count_lines(whole) >= patience.records as u64
        })
    }

    /// Moves the unit that `held` starts with to a temporary file, so that the rejects can have all
    /// of it however long it is.
    fn spool_oversized(&mut self) -> io::Result<std::fs::File> {
        let mut spool = BufWriter::new(tempfile::tempfile()?);
        let mut block =
            memchr(b'\n', &self.held).and_then(|end| Block::opened_by(&self.held[..end]));
        let (mut start, mut is_line_start, mut is_closing) = (0, false, block.is_none());
        loop {
            if start == self.held.len() {
                (self.held, start) = (self.read_more()?, 0);
            }
            let rest = &self.held[start..];
            let newline = memchr(b'\n', rest);
            let line = &rest[..newline.unwrap_or(rest.len())];
            if rest.is_empty() {
                break;
            } else if is_line_start && let Some(block) = &mut block {
                match block.read(&rest[..line.len().max(1)]) {
                    Line::IsOutside => break,
                    verdict => is_closing = matches!(verdict, Line::Closes),
                }
                spool.write_all(b"\n")?;
            } else if let Some(block) = &mut block {
                block.read_on(line);
            }
            spool.write_all(line)?;
            is_line_start = newline.is_some();
            start += line.len() + usize::from(is_line_start);
            self.next_line += u64::from(is_line_start);
            if is_line_start && is_closing {
                break;
            }
        }
        self.held = self.held[start..].to_vec();
        spool.into_inner().map_err(io::IntoInnerError::into_error)
    }

    /// The next bytes of the input, however long they take. None at its end.
    fn read_more(&mut self) -> io::Result<Vec<u8>> {
        let mut buffer = vec![0; self.chunk_size.max(64 << 10)];
        let len = loop {
            if let Some(len) = self.stream.read(&mut buffer, HEARTBEAT)? {
                break len;
            }
        };
        buffer.truncate(len);
        self.has_ended = len == 0;
        Ok(buffer)
    }
}
