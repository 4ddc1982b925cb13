//! Where the chunks of a run come from.

use std::collections::BTreeMap;
use std::time::Duration;

use sareplay_core::{Bookmark, Feed, Translation};

use crate::{Concurrency, Error};

/// How long live input waits for a batch to fill.
#[derive(Clone, Copy, Debug)]
pub struct BatchWait {
    /// It need not wait for more records than this.
    pub records: usize,
    /// It must not keep a record for longer than this.
    pub timeout: Duration,
}

impl BatchWait {
    /// Each record goes on as soon as it has come.
    pub const NONE: BatchWait = BatchWait { records: 1, timeout: Duration::ZERO };
}

/// Where chunks come from.
pub trait Source: Send {
    /// Fills `feed`, or returns `false` at the end. It is called by one thread at a time, and not
    /// again after the end or an error.
    ///
    /// A source that waits for input must return a few times a second, with no bytes if need be,
    /// so that the run can be stopped.
    fn fill(&mut self, feed: &mut Feed, wait: BatchWait) -> Result<bool, Error>;

    /// Is told, before the first feed, that it may leave work to the workers: counting the lines,
    /// and [populating](sareplay_core::MappedText::populate) mapped text.
    fn leave_work_to_workers(&mut self) {}

    /// Says how to make records of the bytes, unless they are JSON lines.
    fn translator(&self) -> Option<Translator> {
        None
    }

    /// Goes to where a stopped run was, before the first feed, and says whether it could. By
    /// default it cannot: it gives its records again from the first, and the engine passes over
    /// those that are done. One that can leaves in `bookmarks` where it now stands.
    fn seek(&mut self, _bookmarks: &mut BTreeMap<u64, Bookmark>) -> Result<bool, Error> {
        Ok(false)
    }
}

/// Makes records of the rows in one feed.
pub type Translate = Box<dyn FnMut(&mut Feed, &mut Translation) -> Result<(), Error> + Send>;

/// The share of a source's work that is done by the workers.
pub struct Translator {
    /// How many instances run.
    pub concurrency: Concurrency,
    /// Makes one.
    pub make: Box<dyn Fn() -> Translate + Send + Sync>,
}
