//! Where the requests of the server meet the chunks of the engine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use sareplay_core::{Bookmark, Feed, Request, Unwrapped};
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
    /// One that is too long for a chunk, and how many bytes of its records have been given.
    long: Option<(Submission, usize)>,
    waiters: Sender<Vec<Waiter>>,
    records: u64,
}

/// Gives the way in, the source, and who waits for each of its chunks.
pub(crate) fn open() -> (Sender<Submission>, Inbox, Receiver<Vec<Waiter>>) {
    let (sender, submissions) = crossbeam_channel::bounded(4096);
    let (waiters, waiting) = crossbeam_channel::unbounded();
    (sender, Inbox { submissions, next: None, long: None, waiters, records: 0 }, waiting)
}

impl Inbox {
    /// Fills `feed` with the requests that are waiting. Gives `None` if no more can come.
    fn take_requests(&mut self, feed: &mut Feed) -> Option<Vec<Waiter>> {
        let (mut next, mut waiters) = (self.next.take(), Vec::new());
        if next.is_none() {
            match self.submissions.recv_timeout(Duration::from_millis(250)) {
                Err(RecvTimeoutError::Disconnected) => return None,
                received => next = received.ok(),
            }
        }
        while let Some(submission) = next.take() {
            // What is said of a debug request's chunk must be about that request alone.
            let is_debug = submission.unwrapped.request.as_ref().is_some_and(|it| it.is_debug);
            let is_long = !is_debug && submission.unwrapped.records.len() > CHUNK_SIZE;
            if (is_debug || is_long) && !waiters.is_empty() {
                self.next = Some(submission);
                break;
            }
            if !submission.is_claimed.swap(true, Ordering::Relaxed) {
                if is_long {
                    return Some(self.take_part(submission, 0, feed));
                }
                waiters.push(add(submission, 0, feed));
            }
            next = (!is_debug && feed.bytes.len() < CHUNK_SIZE)
                .then(|| self.submissions.try_recv().ok())
                .flatten();
        }
        Some(waiters)
    }

    /// Fills `feed` with records of a long request, from `start` on. It is answered after its last.
    fn take_part(&mut self, submission: Submission, start: usize, feed: &mut Feed) -> Vec<Waiter> {
        let Unwrapped { records, request, .. } = &submission.unwrapped;
        let beyond = records.get(start + CHUNK_SIZE..).unwrap_or_default();
        let Some(newline) = memchr::memchr(b'\n', beyond) else {
            return vec![add(submission, start, feed)];
        };
        let end = start + CHUNK_SIZE + newline + 1;
        add_records(&records[start..end], request.clone(), feed);
        self.long = Some((submission, end));
        Vec::new()
    }
}

impl Source for Inbox {
    fn fill(&mut self, feed: &mut Feed, _: BatchWait) -> Result<bool, Error> {
        feed.bytes.clear();
        (feed.file, feed.first_line) = ("received".into(), self.records + 1);
        let waiters = match self.long.take() {
            Some((submission, start)) => Some(self.take_part(submission, start, feed)),
            None => self.take_requests(feed),
        };
        let Some(waiters) = waiters else { return Ok(false) };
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

/// Adds what a request has from the byte `start` of its records on.
fn add(submission: Submission, start: usize, feed: &mut Feed) -> Waiter {
    let Unwrapped { records, unreadable, request } = submission.unwrapped;
    add_records(&records[start..], request, feed);
    for unreadable in unreadable {
        feed.unreadable.push((feed.lines as u32, unreadable));
        feed.bytes.push(b'\n');
        feed.lines += 1;
    }
    Waiter { end_line: feed.lines as u32, ..submission.waiter }
}

fn add_records(records: &[u8], request: Option<Arc<Request>>, feed: &mut Feed) {
    feed.requests.extend(request.map(|request| (feed.lines as u32, request)));
    feed.lines += memchr::memchr_iter(b'\n', records).count() as u64;
    feed.bytes.extend_from_slice(records);
}
