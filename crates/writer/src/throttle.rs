//! Holds a run to a rate.

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use sareplay_core::Chunk;
use sareplay_engine::{Error, Sink};

/// How much of a lull may be made up for, and how often a sleeper looks for a stop.
const SLACK: Duration = Duration::from_millis(50);

/// Limits for each second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rate {
    /// The most records.
    pub records: Option<NonZero<u64>>,
    /// The most bytes.
    pub bytes: Option<NonZero<u64>>,
}

/// Makes its callers wait. As a sink, it counts the rows and the bytes that a source has read.
pub struct Throttle {
    rate: Rate,
    next_turn: Mutex<Instant>,
    stop: Arc<AtomicBool>,
}

impl Throttle {
    /// A throttle whose waits end once `stop` is set.
    pub fn new(rate: Rate, stop: Arc<AtomicBool>) -> Throttle {
        Throttle { rate, next_turn: Mutex::new(Instant::now()), stop }
    }

    /// Waits until this much is paid for.
    pub fn wait(&self, records: u64, bytes: u64) -> Result<(), Error> {
        let time = |amount: u64, rate: Option<NonZero<u64>>| {
            rate.map_or(0.0, |rate| amount as f64 / rate.get() as f64)
        };
        let cost = time(records, self.rate.records).max(time(bytes, self.rate.bytes));
        let turn = {
            let mut next = self.next_turn.lock().unwrap_or_else(PoisonError::into_inner);
            let lull = next.elapsed().saturating_sub(SLACK);
            *next += lull + Duration::from_secs_f64(cost);
            *next
        };
        sleep_until(turn, &self.stop)
    }
}

impl Sink for Throttle {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        match chunk.counts().read {
            0 => Ok(()),
            read => self.wait(read, chunk.feed().text().len() as u64),
        }
    }
}

pub(crate) fn sleep_until(end: Instant, stop: &AtomicBool) -> Result<(), Error> {
    while let Some(left) = end.checked_duration_since(Instant::now()).filter(|it| !it.is_zero()) {
        if stop.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        std::thread::sleep(left.min(SLACK));
    }
    Ok(())
}
