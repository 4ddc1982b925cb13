//! A replay of a few lines, for unit tests.

use std::num::NonZero;

use sareplay_core::{Clock, Processor};
use sareplay_engine::Chain;

use crate::{Input, Outcome, Output, Replay, ReplayError};

/// Tries a processor on a few lines, with no file and with a clock that stands still.
#[derive(Clone)]
pub struct Trial(Replay);

impl Trial {
    /// The time of a trial or a golden case that sets none.
    pub const DEFAULT_TIME: &str = "2025-01-01T00:00:00+08:00";

    /// A trial of `processor`. One instance is given all the records, and a record that it fails
    /// on is rejected.
    pub fn new(processor: impl Processor + Clone + Send + 'static) -> Trial {
        Trial::of_chain(Chain::new().parallel("trial", processor))
    }

    /// A trial of a whole `chain`.
    pub fn of_chain(chain: Chain) -> Trial {
        let mut replay = Replay::from(Input::text("")).chain(chain).to(Output::memory());
        replay.threads = Some(NonZero::<usize>::MIN);
        Trial(replay).now(Trial::DEFAULT_TIME)
    }

    /// Sets the present, as in `2025-06-01T08:00:00+08:00`.
    ///
    /// # Panics
    ///
    /// If that is no time with an offset.
    #[track_caller]
    pub fn now(self, time: &str) -> Trial {
        match time.parse() {
            Ok(time) => {
                let clock = Clock::new(Some(time), self.0.clock.zone().clone());
                Trial(self.0.clock(clock))
            }
            Err(why) => panic!("`{time}` is no time: {why}"),
        }
    }

    /// Sets the zone, which is `Asia/Shanghai` by default.
    ///
    /// # Panics
    ///
    /// If there is no zone of that name.
    #[track_caller]
    pub fn zone(self, name: &str) -> Trial {
        match self.0.clock.clone().in_zone(name) {
            Ok(clock) => Trial(self.0.clock(clock)),
            Err(why) => panic!("{why}"),
        }
    }

    /// Sets the request's `project`, `token`, `user_agent`, `cookie`, `ip` or `time`.
    ///
    /// # Panics
    ///
    /// If `key` is none of those.
    #[track_caller]
    pub fn request(mut self, key: &str, value: &str) -> Trial {
        if let Err(why) = self.0.request.set(key, value) {
            panic!("{why}");
        }
        self
    }

    /// What becomes of these `lines`. See [`Outcome::records`] and [`Outcome::rejects`].
    pub fn run(&self, lines: &str) -> Result<Outcome, ReplayError> {
        Replay { input: Input::text(lines), ..self.0.clone() }.run()
    }
}
