//! Replays records at the speed at which they happened.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use sareplay_core::{Chunk, Feed};
use sareplay_engine::{Error, Patience, Source, Translator};

const HEARTBEAT: Duration = Duration::from_millis(100);

/// Holds each line of a source back until its `time` is due.
///
/// That is measured from the first record, so one that is out of order adds no delay.
pub struct Paced {
    source: Box<dyn Source>,
    speed: f64,
    /// When the first record was sent, and its time.
    start: Option<(Instant, f64)>,
    latest: f64,
    late: Arc<AtomicU64>,
    /// Only for reading the times.
    chunk: Chunk,
    /// The lines that are left, of which the first `taken` bytes are not.
    held: Feed,
    taken: usize,
    /// The lines that are due later than those before them, and when.
    steps: VecDeque<(u64, Duration)>,
}

impl Paced {
    /// Goes `speed` times as fast as the records did, and counts the `late` ones.
    pub fn new(source: Box<dyn Source>, speed: f64, late: Arc<AtomicU64>) -> Paced {
        let (start, chunk, held, taken, steps) = Default::default();
        Paced { source, speed, start, latest: f64::MIN, late, chunk, held, taken, steps }
    }

    fn plan(&mut self) -> Result<(), Error> {
        let copy = self.chunk.refill();
        copy.bytes.clone_from(&self.held.bytes);
        (copy.encoding, copy.first_line) = (self.held.encoding, self.held.first_line);
        copy.wrapper = self.held.wrapper;
        match self.source.translator() {
            Some(translator) => self.chunk.translate(true, (translator.make)())?,
            None => self.chunk.parse(),
        }
        for record in self.chunk.records() {
            let Some(time) = record.value("time").and_then(sareplay_sensors::epoch_milliseconds)
            else {
                continue;
            };
            let (_, first) = *self.start.get_or_insert((Instant::now(), time));
            if time > self.latest {
                let due = Duration::try_from_secs_f64((time - first) / 1000.0 / self.speed);
                self.steps.push_back((record.origin().line, due.unwrap_or(Duration::MAX)));
            }
            self.late.fetch_add((time < self.latest).into(), Ordering::Relaxed);
            self.latest = self.latest.max(time);
        }
        Ok(())
    }
}

impl Source for Paced {
    fn fill(&mut self, feed: &mut Feed, patience: Patience) -> Result<bool, Error> {
        if self.taken == self.held.bytes.len() {
            (self.held, self.taken) = (Feed::default(), 0);
            if !self.source.fill(&mut self.held, patience)? {
                return Ok(false);
            }
            self.plan()?;
            (feed.oversized, feed.skipped_nuls) =
                (self.held.oversized.take(), self.held.skipped_nuls);
        }
        let elapsed = || self.start.map_or(Duration::ZERO, |(since, _)| since.elapsed());
        if let Some((_, due)) = self.steps.front().filter(|(line, _)| *line <= self.held.first_line)
        {
            std::thread::sleep(due.saturating_sub(elapsed()).min(HEARTBEAT));
        }
        while self.steps.pop_front_if(|(_, due)| *due <= elapsed()).is_some() {}

        let rest = &self.held.bytes[self.taken..];
        let lines = self
            .steps
            .front()
            .map_or(u64::MAX, |(line, _)| line.saturating_sub(self.held.first_line));
        feed.bytes.clear();
        for line in rest.split_inclusive(|&byte| byte == b'\n').take(lines as usize) {
            feed.bytes.extend_from_slice(line);
            feed.lines += 1;
        }
        (feed.file, feed.encoding, feed.first_line) =
            (Arc::clone(&self.held.file), self.held.encoding, self.held.first_line);
        feed.wrapper = self.held.wrapper;
        (self.taken, self.held.first_line) =
            (self.taken + feed.bytes.len(), feed.first_line + feed.lines);
        Ok(true)
    }

    fn translator(&self) -> Option<Translator> {
        self.source.translator()
    }
}
