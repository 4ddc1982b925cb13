//! What a run with no end says as it goes, since its counts come only when it is stopped.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sareplay_core::Chunk;
use sareplay_engine::{Error, Sink};
use sareplay_report::terminal::thousands;
use sareplay_sensors::request::Refusal;

use super::say;

const SAID_AT_ONCE: u64 = 10;
const INTERVAL: Duration = Duration::from_secs(10);

/// Tells of the first few things of one kind as they happen, and then of one now and then.
#[derive(Default)]
struct Notices {
    count: u64,
    last_said: Option<Instant>,
}

impl Notices {
    fn add(&mut self, describe: impl FnOnce() -> String) {
        self.count += 1;
        if self.count <= SAID_AT_ONCE {
            say(&describe());
        } else if self.last_said.is_none_or(|last| last.elapsed() >= INTERVAL) {
            say(&format!("{} ({} so far)", describe(), thousands(self.count)));
            self.last_said = Some(Instant::now());
        }
    }
}

/// A sink that tells of rejects.
pub struct RejectNotices {
    file: String,
    hides_data: bool,
    notices: Notices,
}

impl RejectNotices {
    pub fn new(file: String, hides_data: bool) -> RejectNotices {
        RejectNotices { file, hides_data, notices: Notices::default() }
    }
}

impl Sink for RejectNotices {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        let RejectNotices { file, hides_data, notices } = self;
        for reject in chunk.rejects() {
            notices.add(|| format!("rejected {}; see {file}", reject.describe(*hides_data)));
        }
        Ok(())
    }
}

/// The requests that a receiver has not taken, by the status that they got.
#[derive(Default)]
pub struct Refusals(Mutex<BTreeMap<u16, Notices>>);

impl Refusals {
    /// The reason is left out, since that of a debug request may quote its record.
    pub fn add(&self, Refusal { status, code, .. }: &Refusal, peer: IpAddr) {
        let describe =
            || format!("refused a request from {}: {status} {code}", peer.to_canonical());
        self.by_status().entry(*status).or_default().add(describe);
    }

    pub fn counts(&self) -> BTreeMap<u16, u64> {
        self.by_status().iter().map(|(&status, notices)| (status, notices.count)).collect()
    }

    fn by_status(&self) -> MutexGuard<'_, BTreeMap<u16, Notices>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
