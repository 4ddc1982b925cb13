//! Holds a run to a rate.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sareplay_core::Chunk;
use sareplay_engine::{Error, Sink};

/// How much of a lull may be made up for, and how often a sleeper looks for a stop.
const SLACK: Duration = Duration::from_millis(50);
const SECOND: Duration = Duration::from_secs(1);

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
    turns: Mutex<Turns>,
    stop: Arc<AtomicBool>,
}

/// The *cost* of a turn is the time that its records or bytes take at the rate.
struct Turns {
    /// When the next turn would come if it cost nothing.
    next: Instant,
    /// How much of a lull may be made up for, beyond the slack.
    credit: Duration,
    /// The fewest last turns that cost a second, each with its time and its cost.
    recent: VecDeque<(Instant, Duration)>,
    recent_cost: Duration,
}

impl Throttle {
    /// A throttle whose waits end once `stop` is set.
    pub fn new(rate: Rate, stop: Arc<AtomicBool>) -> Throttle {
        Throttle { rate, turns: Mutex::new(Turns::new(Instant::now())), stop }
    }

    /// Waits until this much is paid for.
    pub fn wait(&self, records: u64, bytes: u64) -> Result<(), Error> {
        let cost = self.cost(records, bytes);
        if cost.is_zero() {
            return Ok(());
        }
        let turn = self.turns().take(cost, Instant::now());
        sleep_until(turn, &self.stop)
    }

    /// Is told that retries have made this much `late`. The time is then made up for, as far as no
    /// second gets too much.
    pub fn excuse(&self, records: u64, bytes: u64, late: Duration) {
        let cost = self.cost(records, bytes);
        if !cost.is_zero() && !late.is_zero() {
            self.turns().excuse(cost, late, Instant::now());
        }
    }

    fn cost(&self, records: u64, bytes: u64) -> Duration {
        let time = |amount: u64, rate: Option<NonZero<u64>>| {
            rate.map_or(0.0, |rate| amount as f64 / rate.get() as f64)
        };
        Duration::from_secs_f64(time(records, self.rate.records).max(time(bytes, self.rate.bytes)))
    }

    fn turns(&self) -> MutexGuard<'_, Turns> {
        self.turns.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Turns {
    fn new(now: Instant) -> Turns {
        Turns {
            next: now,
            credit: Duration::ZERO,
            recent: VecDeque::new(),
            recent_cost: Duration::ZERO,
        }
    }

    fn take(&mut self, cost: Duration, now: Instant) -> Instant {
        let behind = now.saturating_duration_since(self.next);
        self.next += behind.saturating_sub(SLACK + self.credit) + cost;
        self.credit = self.credit.min(behind);

        while let Some(&(_, first)) = self.recent.front()
            && self.recent_cost - first >= SECOND
        {
            self.recent_cost -= first;
            self.recent.pop_front();
        }
        let mut turn = self.next;
        if let Some(&(then, _)) = self.recent.front().filter(|_| self.recent_cost >= SECOND) {
            turn = turn.max(then + self.recent_cost);
        }
        self.note(turn.max(now), cost);
        turn
    }

    fn excuse(&mut self, cost: Duration, late: Duration, now: Instant) {
        self.credit = SECOND.min(self.credit + late);
        // It has come in another second than the one in which it was counted.
        if late >= SECOND / 2 {
            self.note(now, cost);
        }
    }

    fn note(&mut self, time: Instant, cost: Duration) {
        self.recent.push_back((time, cost));
        self.recent_cost += cost;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_for_retries_are_made_up_for_and_no_second_gets_too_much() {
        let (start, cost, pause) = (Instant::now(), SECOND / 100, SECOND / 4);
        let (mut turns, mut now, mut times) = (Turns::new(start), start, Vec::new());
        for number in 0..1000 {
            now = turns.take(cost, now).max(now);
            times.push(now);
            if number % 70 == 69 {
                now += pause;
                turns.excuse(cost, pause, now);
            }
        }
        // The pauses come to 3.5 s. Those that fall on a second which is full already stay lost.
        assert!(now - start < SECOND * 23 / 2, "{:?}", now - start);
        assert!(times.windows(101).all(|it| it[100] - it[0] >= SECOND));
    }
}
