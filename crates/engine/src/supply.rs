//! The first two steps of a run: reading a chunk, and finding its records.

use std::sync::Arc;

use sareplay_scheduler::Supply;

use crate::held::Held;
use crate::pacer::Pacer;
use crate::weight::{CHUNK_WEIGHT, Growth, LINE_WEIGHT};
use crate::work::{Work, timed};
use crate::{BatchWait, Ending, Error, Options, Source, Translate};

/// A chunk with more bytes may hold a long array. It goes through the stages in parts.
const MAX_WHOLE_LEN: usize = 4 * CHUNK_WEIGHT;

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
        if work.has_records {
            return Ok(());
        }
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
/// snapshot and the last. It ends early if another chain is waiting, and can then start again.
pub struct Supplier<'a> {
    source: &'a mut dyn Source,
    options: &'a Options,
    pub wait: BatchWait,
    growth: &'a Growth,
    /// Finds the records here, where a chunk must be paced or split. Rows are never split.
    intake: Option<Intake>,
    pacer: Option<Pacer<'a>>,
    held: Option<Held>,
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
        growth: &'a Growth,
        intake: Option<Intake>,
        pacer: Option<Pacer<'a>>,
        sequence: u32,
    ) -> Supplier<'a> {
        let phase = Phase::Starting;
        Supplier { source, options, wait, growth, intake, pacer, held: None, phase, sequence }
    }

    pub fn supply(&mut self, work: &mut Work) -> Result<Supply, Error> {
        self.options.check_stop()?;
        work.reset();
        match self.phase {
            Phase::Starting => {
                self.phase = Phase::Reading;
                work.chunk.refill().bytes.clear();
            }
            Phase::Reading if self.held.is_none() && self.options.next_chain.is_waiting() => {
                self.phase = Phase::Starting;
                return Ok(Supply::End);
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
        feed.is_live = self.options.is_live;
        feed.sequence = self.options.first_chunk.wrapping_add(self.sequence);
        self.sequence = self.sequence.wrapping_add(1);
        let len = feed.bytes.capacity().max(work.summary.bytes as usize);
        work.weight = len + feed.lines as usize * LINE_WEIGHT;
        Ok(Supply::Item(work.weight * self.growth.factor()))
    }

    fn next_chunk(&mut self, work: &mut Work) -> Result<bool, Error> {
        let held = match self.held.take() {
            Some(_) if self.pacer.is_some() && self.options.is_stopped() => return Ok(false),
            Some(held) => held,
            None => {
                if !read(self.source, self.options, self.wait, work)? {
                    return Ok(false);
                }
                let Some(held) = self.hold(work)? else { return Ok(true) };
                held
            }
        };
        let part = held.next_part();
        let mut count = part.len();
        if let Some(pacer) = &self.pacer {
            (count, work.summary.late) = pacer.wait_for(part);
        }
        self.held = held.release(count, work);
        Ok(true)
    }

    /// Takes the chunk of `work`, if it must be paced or split.
    fn hold(&mut self, work: &mut Work) -> Result<Option<Held>, Error> {
        let feed = work.chunk.feed_mut();
        let is_long = feed.text().len() > MAX_WHOLE_LEN && !feed.is_dry_run();
        let Some(intake) = self.intake.as_mut().filter(|_| is_long || self.pacer.is_some()) else {
            return Ok(None);
        };
        feed.own_text().map_err(|cause| Error::read(&feed.file, cause))?;
        intake.run(work)?;
        if let Some(pacer) = &mut self.pacer {
            pacer.schedule(&work.chunk);
        }
        Ok(Some(Held::take(work)))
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
