//! Replays records at the speed at which they happened.

use std::ops::Range;
use std::time::{Duration, Instant};

use sareplay_core::Chunk;
use sareplay_sensors::epoch_milliseconds;

use crate::Position;
use crate::counter::Numbering;

/// The longest that one call waits.
const HEARTBEAT: Duration = Duration::from_millis(100);

/// Says when the `time` of each record is due.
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
    /// For each record of the last chunk, when it is due and whether it is out of order.
    schedule: Vec<(Duration, bool)>,
}

impl<'a> Pacer<'a> {
    pub fn new(speed: f64, numbering: Numbering, skip: &'a Position) -> Pacer<'a> {
        Pacer { speed, numbering, skip, start: None, latest: f64::MIN, schedule: Vec::new() }
    }

    /// Works out when each record of `chunk` is due.
    pub fn schedule(&mut self, chunk: &Chunk) {
        let mut is_done = Vec::new();
        let first_number = self.numbering.take(chunk, &mut is_done);
        self.schedule.clear();
        self.schedule.resize(chunk.places() as usize, (Duration::ZERO, false));
        for record in chunk.records() {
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

    /// Waits a little for the first of the records at `places`. Says how many of them are due by
    /// then, and how many of those are out of order.
    pub fn wait_for(&self, places: Range<usize>) -> (usize, u64) {
        let elapsed = || self.start.map_or(Duration::ZERO, |(since, _)| since.elapsed());
        let rest = &self.schedule[places];
        if let Some((due, _)) = rest.first() {
            std::thread::sleep(due.saturating_sub(elapsed()).min(HEARTBEAT));
        }
        let now = elapsed();
        let count = rest.iter().take_while(|(due, _)| *due <= now).count();
        let late = rest[..count].iter().filter(|(_, is_late)| *is_late).count();
        (count, late as u64)
    }
}
