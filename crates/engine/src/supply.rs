//! The first two steps of a run: reading a chunk, and finding its records.

use std::sync::Arc;

use sareplay_scheduler::Supply;

use crate::pacer::Pacer;
use crate::work::{Work, timed};
use crate::{BatchWait, Ending, Error, Options, Source, Translate};

/// A chunk weighs its bytes, and this much for each line.
const LINE_WEIGHT: usize = 64;

/// Finds the records of chunks.
pub struct Intake {
    /// Makes them, unless the source gives JSON lines.
    pub translate: Option<Translate>,
    /// Whether the fields of such records will be read.
    pub is_indexed: bool,
    pub takes_fingerprints: bool,
}

impl Intake {
    pub fn run(&mut self, work: &mut Work) -> Result<(), Error> {
        let chunk = &mut work.chunk;
        timed(&mut work.summary.overhead.indexing, || {
            match &mut self.translate {
                Some(translate) => chunk.translate(self.is_indexed, translate)?,
                None => {
                    chunk.feed().mapping.iter().for_each(|mapping| mapping.populate());
                    chunk.parse();
                }
            }
            if self.takes_fingerprints {
                chunk.take_fingerprints();
            }
            Ok(())
        })
    }
}

/// Gives the chunks of a source, after an empty one and before another. Those two carry the first
/// snapshot and the last.
pub struct Supplier<'a> {
    source: &'a mut dyn Source,
    options: &'a Options,
    wait: BatchWait,
    /// A paced run must know the times of the records here, so it finds them here too.
    pacing: Option<(Pacer<'a>, Intake)>,
    /// The bytes of the chunk that the pacer holds.
    held_bytes: u64,
    phase: Phase,
    sequence: u32,
}

#[derive(Clone, Copy)]
enum Phase {
    Starting,
    Reading,
    Ended,
}

impl<'a> Supplier<'a> {
    /// `sequence` is how many chunks the run has had already.
    pub fn new(
        source: &'a mut dyn Source,
        options: &'a Options,
        wait: BatchWait,
        pacing: Option<(Pacer<'a>, Intake)>,
        sequence: u32,
    ) -> Supplier<'a> {
        Supplier { source, options, wait, pacing, held_bytes: 0, phase: Phase::Starting, sequence }
    }

    pub fn supply(&mut self, work: &mut Work) -> Result<Supply, Error> {
        self.options.check_stop()?;
        work.reset();
        match self.phase {
            Phase::Starting => {
                self.phase = Phase::Reading;
                work.chunk.refill().bytes.clear();
            }
            Phase::Reading => {
                if !self.next_chunk(work)? {
                    // Ctrl-C also ends whatever feeds a pipe, and that end is not the true one.
                    self.options.check_stop()?;
                    (self.phase, work.ending) = (Phase::Ended, Some(Ending::EndOfInput));
                    work.chunk.refill().bytes.clear();
                }
            }
            Phase::Ended => return Ok(Supply::End),
        }
        let feed = work.chunk.feed_mut();
        feed.sequence = self.options.first_chunk.wrapping_add(self.sequence);
        self.sequence = self.sequence.wrapping_add(1);
        let len = feed.bytes.capacity().max(feed.text().len());
        Ok(Supply::Item(len + feed.lines as usize * LINE_WEIGHT))
    }

    fn next_chunk(&mut self, work: &mut Work) -> Result<bool, Error> {
        let Some((pacer, intake)) = &mut self.pacing else {
            return read(self.source, self.options, self.wait, work);
        };
        if !pacer.is_holding() {
            if !read(self.source, self.options, self.wait, work)? {
                return Ok(false);
            }
            self.held_bytes = std::mem::take(&mut work.summary.bytes);
            let feed = work.chunk.feed_mut();
            feed.own_text().map_err(|cause| Error::read(&feed.file, cause))?;
            intake.run(work)?;
            pacer.hold(&mut work.chunk);
        } else if self.options.is_stopped() {
            return Ok(false);
        }
        work.summary.late = pacer.release(&mut work.chunk);
        if !pacer.is_holding() {
            work.summary.bytes = self.held_bytes;
        }
        Ok(true)
    }
}

fn read(
    source: &mut dyn Source,
    options: &Options,
    wait: BatchWait,
    work: &mut Work,
) -> Result<bool, Error> {
    let feed = work.chunk.refill();
    if !timed(&mut work.summary.overhead.reading, || source.fill(feed, wait))? {
        return Ok(false);
    }
    if feed.requests.is_empty() {
        feed.requests.push((0, Arc::clone(&options.request)));
    }
    work.summary.bytes = feed.text().len() as u64;
    Ok(true)
}
