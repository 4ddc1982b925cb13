//! The passing of time, which tests replace.

use std::time::{Duration, Instant};

pub trait Timer: Send + Sync {
    fn now(&self) -> Instant;
    fn sleep(&self, time: Duration);
}

pub struct SystemTimer;

impl Timer for SystemTimer {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn sleep(&self, time: Duration) {
        std::thread::sleep(time);
    }
}
