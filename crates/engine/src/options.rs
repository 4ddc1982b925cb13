use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sareplay_core::{Clock, Request};

use crate::{Error, NextChain, Position};

/// Is told, in a line for people, of what happens while a run goes on.
pub type Notify = Arc<dyn Fn(&str) + Send + Sync>;

/// How to run.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many workers there are.
    pub threads: NonZero<usize>,
    /// Stop after reading this many records, the skipped ones too.
    pub limit: Option<u64>,
    /// The records to leave out. Ordered stages are still given them, to rebuild their state.
    pub skip: Position,
    /// Stop at the reject that is one more than this.
    pub tolerance: Option<u64>,
    /// Go this many times as fast as the records happened.
    pub pace: Option<f64>,
    /// The number of the first chunk. It ranks the examples of a shard after those of earlier ones.
    pub first_chunk: u32,
    /// Whether a sink needs the fingerprints of the records, to keep a position.
    pub takes_fingerprints: bool,
    /// The request of the records whose source knows of none.
    pub request: Arc<Request>,
    /// What processors take for the time and the zone.
    pub clock: Clock,
    /// Once this is set, the run ends with [`Error::Interrupted`] at the next batch.
    pub stop: Arc<AtomicBool>,
    /// Whether the source has no end but a stop. That is then no error, and all that has been read
    /// goes through.
    pub is_live: bool,
    /// Where another chain may be offered while the run goes on.
    pub next_chain: NextChain,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            threads: std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
            limit: None,
            skip: Position::default(),
            tolerance: None,
            pace: None,
            first_chunk: 0,
            takes_fingerprints: false,
            request: Arc::default(),
            clock: Clock::default(),
            stop: Arc::default(),
            is_live: false,
            next_chain: NextChain::default(),
        }
    }
}

impl Options {
    /// Whether the run has been asked to stop.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Fails once it has, unless it is live.
    #[inline]
    pub fn check_stop(&self) -> Result<(), Error> {
        if self.is_stopped() && !self.is_live { Err(Error::Interrupted) } else { Ok(()) }
    }
}
