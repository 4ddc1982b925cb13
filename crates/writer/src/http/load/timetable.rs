//! Says when each record of a load test is due, and stamps it with that time.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use sareplay_core::{Batch, Clock, Path, Processor, Record, Result};
use sareplay_engine::Stage;
use sareplay_sensors::{epoch_milliseconds, is_event};

/// The first requests are made ready meanwhile.
const LEAD: Duration = Duration::from_millis(100);
/// A request that was due before the end is still sent so long after it.
const GRACE: Duration = Duration::from_millis(250);
/// A paced test waits no longer for the next record, whose time may well be wrong.
const LONGEST_LULL: f64 = 10.0;
/// Once so many records in a row are over a minute older than the latest, the log has started again.
const STRAGGLERS: u32 = 100;
const MINUTE: f64 = 60_000.0;

/// When the records of a load test are due.
pub struct Timetable {
    /// Records a second. If there is none, records keep their own distances, divided by `speed`.
    pub(super) rate: Option<f64>,
    speed: f64,
    pub(super) duration: Option<Duration>,
    /// When the test starts, and that as milliseconds since the epoch.
    start: OnceLock<(Instant, i64)>,
    is_over: AtomicBool,
    is_abandoned: AtomicBool,
}

impl Timetable {
    /// For a `rate` of records a second, or else `speed` times as fast as they happened.
    pub fn new(rate: Option<f64>, speed: f64, duration: Option<Duration>) -> Arc<Timetable> {
        Arc::new(Timetable {
            rate,
            speed,
            duration,
            start: Default::default(),
            is_over: false.into(),
            is_abandoned: false.into(),
        })
    }

    /// Whether no more records are wanted.
    pub fn is_over(&self) -> bool {
        self.is_over.load(Ordering::Relaxed) || self.is_too_late()
    }

    /// Whether not even the requests that are ready may be sent.
    pub(super) fn is_too_late(&self) -> bool {
        let time = self.start.get().zip(self.duration);
        self.is_abandoned.load(Ordering::Relaxed)
            || time.is_some_and(|((start, _), duration)| start.elapsed() > duration + GRACE)
    }

    pub(super) fn end(&self) {
        self.is_over.store(true, Ordering::Relaxed);
    }

    /// Keeps even the requests that are ready from being sent.
    pub(super) fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }

    /// Is known once a record has been through the stage.
    pub(super) fn start(&self) -> (Instant, i64) {
        *self.start.get().expect("a record has been stamped")
    }

    /// The last stage of the test. It gives each record its time and a fresh `_track_id`, and drops
    /// those that would be due after the end.
    pub fn stage(self: &Arc<Timetable>) -> Stage {
        let stamper = Stamper {
            timetable: Arc::clone(self),
            paths: ["time", "_track_id", "type"].map(Path::new),
            count: 0,
            first_id: fastrand::u32(..),
            pacing: Pacing::default(),
        };
        Stage::ordered("timetable", stamper)
    }

    fn start_by(&self, clock: &Clock) -> i64 {
        let start = || (Instant::now() + LEAD, clock.millisecond() + LEAD.as_millis() as i64);
        self.start.get_or_init(start).1
    }
}

#[derive(Clone)]
struct Stamper {
    timetable: Arc<Timetable>,
    paths: [Path; 3],
    count: u64,
    first_id: u32,
    pacing: Pacing,
}

impl Processor for Stamper {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let Stamper { timetable, paths: [time, track_id, kind], count, first_id, pacing } = self;
        let start = timetable.start_by(batch.clock());
        let end = timetable.duration.map_or(f64::INFINITY, |it| it.as_secs_f64());
        for mut record in batch {
            let due = match timetable.rate {
                Some(rate) => *count as f64 / rate,
                None => pacing.due(&record, time, timetable.speed),
            };
            if due >= end {
                timetable.end();
                continue;
            }
            record.set(time, start + (due * 1000.0) as i64)?;
            if record.str(kind).is_some_and(is_event) || record.value(track_id).is_some() {
                record.set(track_id, first_id.wrapping_add(*count as u32).cast_signed())?;
            }
            *count += 1;
            record.send();
        }
        Ok(())
    }
}

/// Follows the times of a log. A record that is out of order is due at once.
#[derive(Clone, Default)]
struct Pacing {
    /// In seconds from the start.
    due: f64,
    /// The latest time of a record, in milliseconds.
    latest: Option<f64>,
    stragglers: u32,
    lap: u64,
    /// When this lap started, and how many records it has had.
    lap_start: f64,
    lap_len: u64,
}

impl Pacing {
    fn due(&mut self, record: &Record<'_>, time: &Path, speed: f64) -> f64 {
        if record.lap() != self.lap {
            // The next lap follows at the usual distance, or a second later if there is none.
            let usual = (self.due - self.lap_start) / self.lap_len.saturating_sub(1).max(1) as f64;
            let due = self.due + if usual > 0.0 { usual } else { LONGEST_LULL.min(1.0 / speed) };
            *self = Pacing { due, lap: record.lap(), lap_start: due, ..Pacing::default() };
        }
        self.lap_len += 1;
        let Some(time) = record.value(time).and_then(epoch_milliseconds) else { return self.due };
        let latest = self.latest.get_or_insert(time);
        self.stragglers = if time < *latest - MINUTE { self.stragglers + 1 } else { 0 };
        if time > *latest || self.stragglers >= STRAGGLERS {
            let lull = (time - *latest) / 1000.0 / speed;
            self.due += lull.clamp(0.0, LONGEST_LULL);
            // After such a leap, one straggler shows that it was a wrong time.
            (*latest, self.stragglers) =
                (time, if lull > LONGEST_LULL { STRAGGLERS - 1 } else { 0 });
        }
        self.due
    }
}
