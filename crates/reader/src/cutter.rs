//! Cuts the text of one input into chunks of whole records.
//!
//! Where finished input is cut depends on its content alone, and not on how it is read.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sareplay_core::{Feed, MAX_RECORD_LEN};
use sareplay_engine::BatchWait;

use crate::Framing;
use crate::oversized::Oversized;
use crate::timer::{SystemTimer, Timer};
use crate::trail::Samples;
use crate::window::Window;

/// Less costs system calls, and more falls out of a core's L2 cache.
pub const CHUNK_SIZE: usize = 256 << 10;
/// Live input that is silent for this long is not in mid-flow.
const LULL: Duration = Duration::from_millis(10);
/// How often to return while live input has nothing.
const HEARTBEAT: Duration = Duration::from_millis(100);
/// How much of a chunk is enough to guess its lines from.
const LINE_SAMPLE: usize = 1024;
/// A record and its newline.
const MAX_WINDOW: usize = MAX_RECORD_LEN + 1;

pub struct Cutter {
    window: Box<dyn Window>,
    framing: Arc<dyn Framing>,
    chunk_size: usize,
    next_line: u64,
    counts_lines: bool,
    has_begun: bool,
    has_ended: bool,
    /// When the oldest line that waits for a batch to fill arrived.
    held_since: Option<Instant>,
    /// The record over the limit that is being read.
    oversized: Option<Oversized>,
    /// What has left the window, if someone wants to know.
    samples: Option<Samples>,
    timer: Arc<dyn Timer>,
}

impl Cutter {
    pub fn new(
        window: Box<dyn Window>,
        framing: Arc<dyn Framing>,
        chunk_size: usize,
        next_line: u64,
    ) -> Cutter {
        Cutter {
            window,
            framing,
            chunk_size,
            next_line,
            counts_lines: true,
            has_begun: false,
            has_ended: false,
            held_since: None,
            oversized: None,
            samples: None,
            timer: Arc::new(SystemTimer),
        }
    }

    /// Adds to `samples` all that it cuts off.
    pub fn with_samples(self, samples: Samples) -> Cutter {
        Cutter { samples: Some(samples), ..self }
    }

    /// Without the counting, it reads only the ends of each chunk.
    pub fn counting_lines(self, counts_lines: bool) -> Cutter {
        Cutter { counts_lines, ..self }
    }

    pub fn with_timer(self, timer: Arc<dyn Timer>) -> Cutter {
        Cutter { timer, ..self }
    }

    /// After a feed that is not empty, they are of the text up to that feed's end.
    pub fn samples(&self) -> &Samples {
        self.samples.as_ref().expect("they were asked for")
    }

    pub fn next_line(&self) -> u64 {
        self.next_line
    }

    pub fn is_finished(&self) -> bool {
        self.has_ended && self.window.text().is_empty()
    }

    /// Whether whole records are waiting for their batch to fill.
    pub fn is_holding(&self) -> bool {
        self.held_since.is_some()
    }

    /// Whether a file that grows has stopped in the middle of its compressed data.
    pub fn is_cut_off(&self) -> bool {
        self.window.is_cut_off()
    }

    /// What has been read of a record that has not ended, unless that is over the limit.
    pub fn unfinished(&self) -> Option<&[u8]> {
        self.oversized.is_none().then(|| self.window.text())
    }

    /// Makes what has been read of the last record a `feed`, as if the text had ended there.
    pub fn take_unfinished(&mut self, feed: &mut Feed) -> io::Result<()> {
        let had_ended = std::mem::replace(&mut self.has_ended, true);
        self.fill(feed, BatchWait::NONE)?;
        self.has_ended = had_ended;
        Ok(())
    }

    /// Gives `feed` the next records. It is left empty if live input has none that are due.
    pub fn fill(&mut self, feed: &mut Feed, wait: BatchWait) -> io::Result<()> {
        self.window.borrow_buffer(feed);
        feed.first_line = self.next_line;
        feed.is_continued = std::mem::replace(&mut self.has_begun, true) && !self.counts_lines;
        let len = if self.oversized.is_some() { 0 } else { self.find_cut(feed, wait)? };
        if self.oversized.is_some() {
            self.read_oversized(feed)?;
        }
        if let Some(samples) = &mut self.samples {
            samples.add(&self.window.text()[..len]);
        }
        self.window.hand_over(len, feed);
        feed.lines += self.lines_in(feed.text());
        feed.encoding = self.window.encoding();
        self.framing.describe(feed);
        self.next_line += feed.lines;
        if !feed.is_empty() {
            self.held_since = None;
        }
        Ok(())
    }

    fn lines_in(&self, text: &[u8]) -> u64 {
        if self.counts_lines || text.len() <= LINE_SAMPLE {
            return self.framing.count_lines(text);
        }
        self.framing.count_lines(&text[text.len() - LINE_SAMPLE..])
            * (text.len() / LINE_SAMPLE) as u64
    }

    /// Reads until the window has whole records, and gives their length.
    fn find_cut(&mut self, feed: &mut Feed, wait: BatchWait) -> io::Result<usize> {
        loop {
            let held = self.window.text().len();
            let room = (held + self.chunk_size.max(held)).min(MAX_WINDOW);
            let is_lull = self.read(room, wait.timeout)?;
            let nuls = self.window.text().iter().take_while(|&&byte| byte == 0).count();
            self.skip(nuls);
            feed.skipped_nuls += nuls as u64;

            let len = self.window.text().len();
            if self.has_ended {
                return Ok(len);
            }
            let whole = self.framing.whole(self.window.text());
            if is_lull {
                return Ok(if self.is_due(whole, wait) { whole } else { 0 });
            } else if whole > 0 || nuls > 0 {
                return Ok(whole);
            } else if len == MAX_WINDOW {
                self.oversized = Some(Oversized::new(self.window.text())?);
                self.held_since = None;
                return Ok(0);
            }
        }
    }

    /// Fills the window up to `room`, unless the text ends. Says whether it had a lull first.
    fn read(&mut self, room: usize, timeout: Duration) -> io::Result<bool> {
        while self.window.text().len() < room && !self.has_ended {
            let wait = match self.held_since {
                Some(since) => timeout.saturating_sub(self.timer.now() - since).min(LULL),
                None => HEARTBEAT,
            };
            match self.window.grow(room, wait)? {
                None => return Ok(true),
                Some(0) => self.has_ended = true,
                Some(_) => self.held_since = self.held_since.or_else(|| Some(self.timer.now())),
            }
        }
        Ok(false)
    }

    /// Whether live input should stop waiting for more than the `whole` bytes of records it has.
    fn is_due(&mut self, whole: usize, wait: BatchWait) -> bool {
        if whole == 0 {
            self.held_since = None;
            return false;
        }
        let since = *self.held_since.get_or_insert_with(|| self.timer.now());
        self.timer.now() - since >= wait.timeout
            || self.framing.count_lines(&self.window.text()[..whole]) >= wait.records as u64
    }

    /// Reads on in the record that is over the limit, and gives it to `feed` once it is whole.
    fn read_oversized(&mut self, feed: &mut Feed) -> io::Result<()> {
        while let Some(mut oversized) = self.oversized.take() {
            let taken = oversized.take(self.window.text())?;
            self.skip(taken);
            if oversized.is_whole || self.has_ended {
                feed.lines = oversized.lines;
                feed.oversized = Some(oversized.into_file()?);
                break;
            }
            self.oversized = Some(oversized);
            match self.window.grow(self.chunk_size.max(64 << 10), HEARTBEAT)? {
                None => break,
                Some(more) => self.has_ended = more == 0,
            }
        }
        Ok(())
    }

    fn skip(&mut self, len: usize) {
        if len == 0 {
            return;
        }
        if let Some(samples) = &mut self.samples {
            samples.add(&self.window.text()[..len]);
        }
        self.window.skip(len);
    }
}
