//! Where the requests of the server meet the chunks of the engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use sareplay_core::{Chunk, Feed, Request};
use sareplay_engine::{Error, Patience, Sink, Source};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::decode::Refusal;

const CHUNK_SIZE: usize = 256 << 10;

/// The records of one request.
pub(crate) struct Submission {
    pub lines: String,
    pub request: Request,
    /// Set by whoever decides its fate first: the engine by taking it, or its handler by giving up.
    pub is_claimed: Arc<AtomicBool>,
    pub waiter: Waiter,
}

pub(crate) struct Waiter {
    pub reply: oneshot::Sender<Result<(), Refusal>>,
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

/// Answers the requests of each chunk. It must come after the sinks that write.
pub struct Replies(Receiver<Vec<Waiter>>);

pub(crate) fn open() -> (Sender<Submission>, Inbox, Replies) {
    let ((sender, submissions), (waiters, answered)) =
        (crossbeam_channel::bounded(4096), crossbeam_channel::unbounded());
    (sender, Inbox { submissions, next: None, waiters, records: 0 }, Replies(answered))
}

impl Source for Inbox {
    fn fill(&mut self, feed: &mut Feed, _: Patience) -> Result<bool, Error> {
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
            // What is said of a debug request's chunk must be about that request alone.
            let is_alone = submission.request.is_debug;
            if is_alone && !waiters.is_empty() {
                self.next = Some(submission);
                break;
            }
            let Submission { lines, request, is_claimed, waiter } = submission;
            if !is_claimed.swap(true, Ordering::Relaxed) {
                feed.requests.push((feed.lines as u32, Arc::new(request)));
                feed.lines += memchr::memchr_iter(b'\n', lines.as_bytes()).count() as u64;
                if lines.len() > CHUNK_SIZE && waiters.is_empty() {
                    feed.bytes = lines.into()
                } else {
                    feed.bytes.extend(lines.as_bytes())
                }
                waiters.push(waiter);
            }
            next = (!is_alone && feed.bytes.len() < CHUNK_SIZE)
                .then(|| self.submissions.try_recv().ok())
                .flatten();
        }
        self.records += if feed.is_dry_run() { 0 } else { feed.lines };
        // If nobody answers, the waiters are dropped, and that answers 503.
        let _ = self.waiters.send(waiters);
        Ok(true)
    }
}

impl Sink for Replies {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        let is_debug = chunk.feed().requests.iter().any(|(_, request)| request.is_debug);
        let refusal = chunk.rejects().next().filter(|_| is_debug).map(|reject| {
            let is_code = |code: &str| {
                code.contains('_') && code.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_')
            };
            let coded = reject.reason.split_once(": ").filter(|(code, _)| is_code(code));
            let (code, reason) = coded.unwrap_or(("PREPROCESSOR_FAILED", reject.reason));
            Refusal::new(400, code, reason)
        });
        for waiter in self.0.try_recv().into_iter().flatten() {
            // Its client may have gone.
            let _ = waiter.reply.send(refusal.clone().map_or(Ok(()), Err));
        }
        Ok(())
    }
}
