//! The source of finished input.

use std::num::NonZero;
use std::sync::Arc;

use encoding_rs::Encoding;
use sareplay_core::Feed;
use sareplay_engine::{BatchWait, Error, Source};

use crate::cutter::{CHUNK_SIZE, Cutter};
use crate::queue::{Next, Queue};
use crate::{Framing, InputFile, JsonLines, Mapping, Progress, ahead};

/// Reads inputs one after another. A chunk never spans two of them.
pub struct Reader {
    queue: Queue,
    current: Option<(Arc<str>, Cutter)>,
    framing: Arc<dyn Framing>,
    chunk_size: usize,
    counts_lines: bool,
}

impl Reader {
    /// A reader of logs in UTF-8. Each is opened shortly before its turn.
    pub fn new(inputs: Vec<InputFile>) -> Reader {
        Reader {
            queue: Queue::new(inputs),
            current: None,
            framing: Arc::new(JsonLines::default()),
            chunk_size: CHUNK_SIZE,
            counts_lines: true,
        }
    }

    /// Sets the encoding of the inputs that have no byte-order mark.
    pub fn encoding(mut self, encoding: &'static Encoding) -> Reader {
        self.queue.encoding = encoding;
        self
    }

    /// Sets where records or rows end.
    pub fn framing(self, framing: Arc<dyn Framing>) -> Reader {
        Reader { framing, ..self }
    }

    /// Sets how many bytes are read at a time.
    pub fn chunk_size(self, bytes: usize) -> Reader {
        Reader { chunk_size: bytes.max(1), ..self }
    }

    /// Sets which files are mapped.
    pub fn mapping(mut self, mapping: Mapping) -> Reader {
        self.queue.mapping = mapping;
        self
    }

    /// Counts in `progress`, which other readers may count in too.
    pub fn progress(mut self, progress: &Progress) -> Reader {
        self.queue.progress = progress.clone();
        self
    }

    /// Says how many workers the run has. With more, more files are unpacked at once.
    pub fn threads(mut self, threads: NonZero<usize>) -> Reader {
        self.queue.unpacked_at_once = ahead::files_at_once(threads.get());
        self
    }
}

impl Source for Reader {
    fn fill(&mut self, feed: &mut Feed, wait: BatchWait) -> Result<bool, Error> {
        if self.current.as_ref().is_none_or(|(_, cutter)| cutter.is_finished()) {
            match self.queue.next()? {
                Next::Open { name, first_line, window } => {
                    let framing = Arc::clone(&self.framing);
                    let cutter = Cutter::new(window, framing, self.chunk_size, first_line);
                    self.current = Some((name.into(), cutter.counting_lines(self.counts_lines)));
                }
                Next::NotYet => {
                    feed.bytes.clear();
                    return Ok(true);
                }
                Next::End => return Ok(false),
            }
        }
        let (name, cutter) = self.current.as_mut().expect("one is open");
        feed.file = Arc::clone(name);
        cutter.fill(feed, wait).map_err(|cause| Error::read(name, cause))?;
        Ok(true)
    }

    fn leave_work_to_workers(&mut self) {
        (self.counts_lines, self.queue.populates) = (false, false);
    }
}
