//! What a run says as it goes. One with no end must, since its counts come only when it is stopped.

use std::time::{Duration, Instant};

use sareplay_core::Chunk;
use sareplay_engine::{Error, Notify, Sink};
use sareplay_reader::{InputFile, Progress};
use sareplay_report::text::thousands;

use crate::OnProgress;

const SAID_AT_ONCE: u64 = 10;
const INTERVAL: Duration = Duration::from_secs(10);

/// Tells of the first few things of one kind as they happen, and then of one now and then.
#[derive(Default)]
pub struct Notices {
    pub count: u64,
    last_said: Option<Instant>,
}

impl Notices {
    pub fn add(&mut self, notify: &Notify, describe: impl FnOnce() -> String) {
        self.count += 1;
        if self.count <= SAID_AT_ONCE {
            notify(&describe());
        } else if self.last_said.is_none_or(|last| last.elapsed() >= INTERVAL) {
            notify(&format!("{} ({} so far)", describe(), thousands(self.count)));
            self.last_said = Some(Instant::now());
        }
    }
}

/// A sink that tells how far the reading has come.
pub struct Meter {
    on_progress: OnProgress,
    read: Vec<Progress>,
    total: Option<u64>,
}

impl Meter {
    /// `read` counts the bytes of `files`.
    pub fn new<'a>(
        on_progress: OnProgress,
        read: Vec<Progress>,
        files: impl Iterator<Item = &'a InputFile>,
    ) -> Meter {
        let total = files.map(InputFile::size).sum::<Option<u64>>().filter(|&total| total > 0);
        Meter { on_progress, read, total }
    }

    /// Says that only this part of the files will be read.
    pub fn of_part(self, part: impl FnOnce(u64) -> u64) -> Meter {
        Meter { total: self.total.map(part), ..self }
    }

    pub fn tick(&self) {
        (self.on_progress)(self.read.iter().map(Progress::bytes).sum(), self.total);
    }
}

impl Sink for Meter {
    type Part = ();

    fn commit(&mut self, _: &Chunk, (): &mut ()) -> Result<(), Error> {
        self.tick();
        Ok(())
    }
}
