//! Counts the requests of a run's deliveries.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use sareplay_core::Chunk;
use sareplay_engine::{Error, Sink, State, from_state, to_state};
use sareplay_report::load::Traffic;

/// Clones share the counts. It is a sink only so that a checkpoint keeps them.
#[derive(Clone, Default)]
pub struct TrafficMeter(Arc<Mutex<Counted>>);

#[derive(Default)]
struct Counted {
    traffic: Traffic,
    /// Up to when its seconds are counted.
    until: Option<Instant>,
}

impl TrafficMeter {
    /// Counts a request that was `started` then, and has now ended with this `status`.
    pub fn add(&self, status: &str, is_retry: bool, started: Instant) {
        let Counted { traffic, until } = &mut *self.counted();
        let now = Instant::now();
        traffic.seconds += (now - until.replace(now).unwrap_or(started)).as_secs_f64();
        traffic.add(status);
        traffic.retries += u64::from(is_retry);
    }

    /// The counts so far.
    pub fn read(&self) -> Traffic {
        self.counted().traffic.clone()
    }

    fn counted(&self) -> MutexGuard<'_, Counted> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sink for TrafficMeter {
    type Part = ();

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        self.counted().traffic = from_state(state)?;
        Ok(())
    }

    fn commit(&mut self, _: &Chunk, (): &mut ()) -> Result<(), Error> {
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        Ok(to_state(&self.read()))
    }
}
