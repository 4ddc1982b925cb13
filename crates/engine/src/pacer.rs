//! Replays records at the speed at which they happened.

use std::time::{Duration, Instant};

use sareplay_core::Chunk;
use sareplay_sensors::epoch_milliseconds;

use crate::Position;
use crate::counter::Numbering;

/// The longest that one call waits.
const HEARTBEAT: Duration = Duration::from_millis(100);

/// Holds one chunk, and hands each of its records on when its `time` is due.
///
/// That is measured from the first record, so one that is out of order adds no delay.
pub struct Pacer<'a> {
    speed: f64,
    /// The records that are done or left out need no wait.
    numbering: Numbering,
    skip: &'a Position,
    /// When the first record was sent, and its time.
    start: Option<(Instant, f64)>,
    latest: f64,
    held: Chunk,
    /// For each of its records, when it is due and whether it is out of order.
    schedule: Vec<(Duration, bool)>,
    /// How many of them have been handed on.
    sent: usize,
}

impl<'a> Pacer<'a> {
    pub fn new(speed: f64, numbering: Numbering, skip: &'a Position) -> Pacer<'a> {
        Pacer {
            speed,
            numbering,
            skip,
            start: None,
            latest: f64::MIN,
            held: Chunk::default(),
            schedule: Vec::new(),
            sent: 0,
        }
    }

    pub fn is_holding(&self) -> bool {
        self.sent < self.schedule.len()
    }

    /// Takes `chunk`, whose records have been found, and leaves a spare one in its place.
    pub fn hold(&mut self, chunk: &mut Chunk) {
        std::mem::swap(&mut self.held, chunk);
        let mut is_done = Vec::new();
        let first_number = self.numbering.take(&self.held, &mut is_done);
        self.schedule.clear();
        self.schedule.resize(self.held.places() as usize, (Duration::ZERO, false));
        self.sent = 0;
        for record in self.held.records() {
            let place = record.place() as usize;
            let is_left_out = is_done.get(place) == Some(&true)
                || self.skip.contains(first_number + place as u64);
            let time = record.value("time").and_then(epoch_milliseconds);
            let Some(time) = time.filter(|_| !is_left_out) else { continue };
            let (_, first) = *self.start.get_or_insert((Instant::now(), time));
            let seconds = (time - first).max(0.0) / 1000.0 / self.speed;
            let due = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
            self.schedule[place] = (due, time < self.latest);
            self.latest = self.latest.max(time);
        }
    }

    /// Waits a little for the next record, and makes `chunk` those that are due by then. Says how
    /// many of them are out of order.
    pub fn release(&mut self, chunk: &mut Chunk) -> u64 {
        let elapsed = || self.start.map_or(Duration::ZERO, |(since, _)| since.elapsed());
        let rest = &self.schedule[self.sent..];
        if let Some((due, _)) = rest.first() {
            std::thread::sleep(due.saturating_sub(elapsed()).min(HEARTBEAT));
        }
        let now = elapsed();
        let count = rest.iter().take_while(|(due, _)| *due <= now).count();
        let late = rest[..count].iter().filter(|(_, is_late)| *is_late).count();
        if count == self.schedule.len() {
            std::mem::swap(&mut self.held, chunk);
        } else {
            chunk.copy_part(&mut self.held, self.sent..self.sent + count);
            chunk.take_fingerprints();
        }
        self.sent += count;
        late as u64
    }
}
