//! Gives finished input over and over.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::Arc;

use sareplay_core::Feed;
use sareplay_engine::{BatchWait, Error, Source, Translator};
use sareplay_reader::InputFile;

use super::{Opened, Reopen};

/// Opening so few bytes again would take longer than sending them.
const SMALL: u64 = 1 << 20;

struct Laps<F> {
    source: Box<dyn Source>,
    again: Again,
    lap: u64,
    is_over: F,
}

/// How the next lap is read.
enum Again {
    Never,
    Reopen(Reopen),
    Tape(Tape),
}

/// The feeds of the first lap, with their bytes in a temporary file.
struct Tape {
    file: File,
    feeds: Vec<(Feed, usize)>,
    next: usize,
}

impl Opened {
    /// Has it end once it `is_over`, and until then start again if it `loops`.
    pub fn in_laps(
        mut self,
        loops: bool,
        is_over: impl Fn() -> bool + Send + 'static,
    ) -> Result<Opened, Error> {
        let files = &self.facts.files;
        let is_large = files.iter().filter_map(InputFile::size).sum::<u64>() > SMALL;
        let again = match self.reopen.take() {
            _ if !loops => Again::Never,
            Some(reopen) if is_large && files.iter().all(InputFile::is_repeatable) => {
                Again::Reopen(reopen)
            }
            _ => {
                let file = tempfile::tempfile().map_err(failure)?;
                Again::Tape(Tape { file, feeds: Vec::new(), next: 0 })
            }
        };
        self.source = Box::new(Laps { source: self.source, again, lap: 0, is_over });
        Ok(self)
    }
}

impl<F: Fn() -> bool + Send> Source for Laps<F> {
    fn fill(&mut self, feed: &mut Feed, wait: BatchWait) -> Result<bool, Error> {
        if (self.is_over)() {
            return Ok(false);
        }
        let is_filled = match &mut self.again {
            Again::Tape(tape) if self.lap > 0 => tape.play(feed).map_err(failure)?,
            _ => self.source.fill(feed, wait)?,
        };
        match &mut self.again {
            Again::Never if !is_filled => return Ok(false),
            Again::Reopen(reopen) if !is_filled => self.source = reopen(),
            Again::Tape(tape) if !is_filled => tape.rewind().map_err(failure)?,
            Again::Tape(tape) if self.lap == 0 => tape.record(feed).map_err(failure)?,
            _ => {}
        }
        if !is_filled {
            self.lap += 1;
            feed.bytes.clear();
        }
        feed.lap = self.lap;
        Ok(true)
    }

    fn translator(&self) -> Option<Translator> {
        self.source.translator()
    }
}

impl Tape {
    fn record(&mut self, feed: &Feed) -> io::Result<()> {
        if !feed.text().is_empty() {
            let mut label = Feed::default();
            describe(feed, &mut label);
            self.feeds.push((label, feed.text().len()));
        }
        self.file.write_all(feed.text())
    }

    fn rewind(&mut self) -> io::Result<()> {
        self.next = 0;
        self.file.rewind()
    }

    fn play(&mut self, feed: &mut Feed) -> io::Result<bool> {
        let Some((label, len)) = self.feeds.get(self.next) else { return Ok(false) };
        self.next += 1;
        describe(label, feed);
        feed.bytes.resize(*len, 0);
        self.file.read_exact(&mut feed.bytes).map(|()| true)
    }
}

/// Copies what it takes to read the bytes of a feed.
fn describe(from: &Feed, to: &mut Feed) {
    (to.file, to.first_line, to.lines) = (Arc::clone(&from.file), from.first_line, from.lines);
    (to.encoding, to.request_lines) = (from.encoding, from.request_lines);
    to.wrapper.clone_from(&from.wrapper);
    to.heading.clone_from(&from.heading);
}

fn failure(cause: io::Error) -> Error {
    Error::write("a copy of the input in TMPDIR", cause)
}
