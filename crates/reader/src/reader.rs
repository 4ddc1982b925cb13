//! The source of finished input.

use std::collections::VecDeque;
use std::io;
use std::num::NonZero;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use sareplay_core::Feed;
use sareplay_engine::{BatchWait, Error, Source};

use crate::cutter::{CHUNK_SIZE, Cutter};
use crate::decode::{self, Text};
use crate::framing::JsonLines;
use crate::mapped::Mapped;
use crate::stream::Stream;
use crate::window::{Buffered, Window};
use crate::{Framing, InputFile, Mapping, Progress, ahead};

/// Reads inputs one after another. A chunk never spans two of them.
pub struct Reader {
    inputs: std::vec::IntoIter<InputFile>,
    /// The next inputs, each with its text if that is being unpacked already.
    upcoming: VecDeque<(InputFile, Option<io::Result<Text>>)>,
    unpacked_at_once: usize,
    current: Option<(Arc<str>, Cutter)>,
    encoding: &'static Encoding,
    framing: Arc<dyn Framing>,
    chunk_size: usize,
    mapping: Mapping,
    progress: Progress,
    leaves_work: bool,
}

impl Reader {
    /// A reader of logs in UTF-8. Each is opened shortly before its turn.
    pub fn new(inputs: Vec<InputFile>) -> Reader {
        Reader {
            inputs: inputs.into_iter(),
            upcoming: VecDeque::new(),
            unpacked_at_once: 0,
            current: None,
            encoding: UTF_8,
            framing: Arc::new(JsonLines),
            chunk_size: CHUNK_SIZE,
            mapping: Mapping::default(),
            progress: Progress::default(),
            leaves_work: false,
        }
    }

    /// Sets the encoding of the inputs that have no byte-order mark.
    pub fn encoding(self, encoding: &'static Encoding) -> Reader {
        Reader { encoding, ..self }
    }

    /// Reads rows, which end where `framing` says, in place of JSON.
    pub fn framing(self, framing: Arc<dyn Framing>) -> Reader {
        Reader { framing, ..self }
    }

    /// Sets how many bytes are read at a time.
    pub fn chunk_size(self, bytes: usize) -> Reader {
        Reader { chunk_size: bytes.max(1), ..self }
    }

    /// Sets which files are mapped.
    pub fn mapping(self, mapping: Mapping) -> Reader {
        Reader { mapping, ..self }
    }

    /// Counts in `progress`, which other readers may count in too.
    pub fn progress(self, progress: &Progress) -> Reader {
        Reader { progress: progress.clone(), ..self }
    }

    /// Says how many workers the run has. With more, more files are unpacked at once.
    pub fn threads(self, threads: NonZero<usize>) -> Reader {
        Reader { unpacked_at_once: ahead::files_at_once(threads.get()), ..self }
    }

    fn next_input(&mut self) -> Option<(InputFile, Option<io::Result<Text>>)> {
        while self.upcoming.len() < self.unpacked_at_once.max(1)
            && let Some(input) = self.inputs.next()
        {
            let text = self.start_unpacking(&input).transpose();
            self.upcoming.push_back((input, text));
        }
        self.upcoming.pop_front()
    }

    fn start_unpacking(&self, input: &InputFile) -> io::Result<Option<Text>> {
        if self.unpacked_at_once == 0
            || !input.is_repeatable()
            || matches!(input, InputFile::Memory { .. })
            || decode::plain_encoding(&input.open()?, self.encoding)?.is_some()
        {
            return Ok(None);
        }
        match Stream::open(input, self.encoding, &self.progress)? {
            Stream::Finished(Text { bytes, encoding }) => {
                Ok(Some(Text { bytes: ahead::read(bytes, self.unpacked_at_once)?, encoding }))
            }
            _ => Ok(None),
        }
    }

    fn open(&self, input: &InputFile, unpacked: Option<io::Result<Text>>) -> io::Result<Cutter> {
        let window: Box<dyn Window> = if let Some(text) = unpacked {
            Box::new(Buffered::new(Stream::Finished(text?)))
        } else if let Some(mapped) =
            Mapped::open(input, self.mapping, self.encoding, &self.progress)?
        {
            Box::new(mapped.populating(!self.leaves_work))
        } else {
            Box::new(Buffered::new(Stream::open(input, self.encoding, &self.progress)?))
        };
        let first_line = if let InputFile::Part(part) = input { part.first_line } else { 1 };
        let cutter = Cutter::new(window, Arc::clone(&self.framing), self.chunk_size, first_line);
        Ok(cutter.counting_lines(!self.leaves_work))
    }
}

impl Source for Reader {
    fn fill(&mut self, feed: &mut Feed, wait: BatchWait) -> Result<bool, Error> {
        if self.current.as_ref().is_none_or(|(_, cutter)| cutter.is_finished()) {
            let Some((input, unpacked)) = self.next_input() else { return Ok(false) };
            let cutter = self.open(&input, unpacked).map_err(|cause| Error::read(&input, cause))?;
            self.current = Some((input.to_string().into(), cutter));
        }
        let (name, cutter) = self.current.as_mut().expect("one is open");
        feed.file = Arc::clone(name);
        cutter.fill(feed, wait).map_err(|cause| Error::read(name, cause))?;
        Ok(true)
    }

    fn leave_work_to_workers(&mut self) {
        self.leaves_work = true;
    }
}
