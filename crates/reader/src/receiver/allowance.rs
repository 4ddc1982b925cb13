//! Keeps what cannot be read from filling the disk.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use sareplay_core::Unreadable;

const BYTES_AT_ONCE: f64 = 16e6;
const BYTES_A_SECOND: f64 = 100e3;
/// About what a line of the rejects has beside its `raw`.
const LINE_OVERHEAD: usize = 200;

/// A token bucket: the bytes that are left, and when that was worked out.
pub struct Allowance(Mutex<(f64, Instant)>);

impl Allowance {
    pub fn new() -> Allowance {
        Allowance(Mutex::new((BYTES_AT_ONCE, Instant::now())))
    }

    /// Says whether these may be kept. They may overdraw it, so that none is refused for ever.
    pub fn admits(&self, unreadable: &[Unreadable]) -> bool {
        if unreadable.is_empty() {
            return true;
        }
        let (left, since) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earned =
            std::mem::replace(since, Instant::now()).elapsed().as_secs_f64() * BYTES_A_SECOND;
        *left = BYTES_AT_ONCE.min(*left + earned);
        let is_admitted = *left > 0.0;
        if is_admitted {
            *left -= unreadable.iter().map(|it| it.raw.len() + LINE_OVERHEAD).sum::<usize>() as f64;
        }
        is_admitted
    }
}
