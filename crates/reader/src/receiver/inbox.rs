//! Where the requests of the server meet the chunks of the engine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use sareplay_core::{Bookmark, Feed, Unwrapped};
use sareplay_engine::{BatchWait, Error, Source};
use sareplay_sensors::request::Refusal;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

const CHUNK_SIZE: usize = 256 << 10;

/// The records of one request.
pub(crate) struct Submission {
    pub unwrapped: Unwrapped,
    /// Set by whoever decides its fate first: the engine by taking it, or its handler by giving up.
    pub is_claimed: Arc<AtomicBool>,
    pub waiter: Waiter,
}

pub(crate) struct Waiter {
    pub reply: oneshot::Sender<Result<(), Refusal>>,
    /// The line of the chunk before which its records end.
    pub end_line: u32,
    /// The memory that it is allowed, until it is through.
    pub _permits: Vec<OwnedSemaphorePermit>,
}

/// A source of the records that arrive. It waits for no batch to fill, since SDKs soon time out.
pub struct Inbox {
    submissions: Receiver<Submission>,
    /// One that could not share the last chunk.
    next: Option<Submission>,
    waiters: Sender<Vec<Waiter>>,
    records: u64,
}

/// Gives the way in, the source, and who waits for each of its chunks.
pub(crate) fn open() -> (Sender<Submission>, Inbox, Receiver<Vec<Waiter>>) {
    let (sender, submissions) = crossbeam_channel::bounded(4096);
    let (waiters, waiting) = crossbeam_channel::unbounded();
    (sender, Inbox { submissions, next: None, waiters, records: 0 }, waiting)
}

impl Source for Inbox {
    fn fill(&mut self, feed: &mut Feed, _: BatchWait) -> Result<bool, Error> {
        feed.bytes.clear();
        (feed.file, feed.first_line) = ("received".into(), self.records + 1);
        let (mut next, mut waiters) = (self.next.take(), Vec::new());
        if next.is_none() {
            match self.submissions.recv_timeout(Duration::from_millis(250)) {
                Err(RecvTimeoutError::Disconnected) => return Ok(false),
                received => next = received.ok(),
            }
        }
        while let Some(submission) = next.take() {
            // What is said of a debug request's chunk must be about that request alone. A long one
            // may be split, and is answered after its last part.
            let is_alone = submission.unwrapped.request.as_ref().is_some_and(|it| it.is_debug)
                || submission.unwrapped.records.len() > CHUNK_SIZE;
            if is_alone && !waiters.is_empty() {
                self.next = Some(submission);
                break;
            }
            let Submission { unwrapped, is_claimed, mut waiter } = submission;
            if !is_claimed.swap(true, Ordering::Relaxed) {
                add(unwrapped, feed);
                waiter.end_line = feed.lines as u32;
                waiters.push(waiter);
            }
            next = (!is_alone && feed.bytes.len() < CHUNK_SIZE)
                .then(|| self.submissions.try_recv().ok())
                .flatten();
        }
        self.records += if feed.is_dry_run() { 0 } else { feed.lines };
        if !waiters.is_empty() {
            feed.has_senders = true;
            // If nobody answers, the waiters are dropped, and that answers 503.
            let _ = self.waiters.send(waiters);
        }
        Ok(true)
    }

    /// A request that was answered is never sent again, so there is nothing to pass over.
    fn seek(&mut self, _: &mut BTreeMap<u64, Bookmark>) -> Result<bool, Error> {
        Ok(true)
    }
}

fn add(Unwrapped { records, unreadable, request }: Unwrapped, feed: &mut Feed) {
    feed.requests.extend(request.map(|request| (feed.lines as u32, request)));
    feed.lines += memchr::memchr_iter(b'\n', &records).count() as u64;
    if records.len() > CHUNK_SIZE && feed.bytes.is_empty() {
        feed.bytes = records;
    } else {
        feed.bytes.extend_from_slice(&records);
    }
    for unreadable in unreadable {
        feed.unreadable.push((feed.lines as u32, unreadable));
        feed.bytes.push(b'\n');
        feed.lines += 1;
    }
}
