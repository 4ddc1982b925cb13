//! Answers requests once their records are on the disk, since an SDK deletes what got a 200.
//!
//! A thread of its own syncs. What is written meanwhile waits for the next sync, so one sync serves
//! many requests and the run never stands still.

use std::io;
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, Sender};
use sareplay_core::Chunk;
use sareplay_engine::{Error, Sink};
use sareplay_sensors::request::Refusal;

use super::inbox::Waiter;

/// Puts on the disk all that the run has written so far.
pub type SyncFiles = Box<dyn Fn() -> io::Result<()> + Send>;

type Answer = (Waiter, Result<(), Refusal>);

/// Answers the requests of each chunk. It must come after the sinks that write.
pub struct Replies {
    /// Those of each chunk, in order.
    waiters: Receiver<Vec<Waiter>>,
    written: Sender<Answer>,
    /// In a run with a checkpoint, the answers that wait for the next one.
    held: Option<Vec<Answer>>,
    /// It ends before this sink does only if a sync has failed.
    syncer: Option<JoinHandle<io::Result<()>>>,
}

impl Replies {
    pub(crate) fn start(waiters: Receiver<Vec<Waiter>>, sync: SyncFiles) -> io::Result<Replies> {
        let (written, unanswered) = crossbeam_channel::unbounded();
        let syncer = thread::Builder::new()
            .name("sync".to_owned())
            .spawn(move || answer_when_synced(&unanswered, &sync))?;
        Ok(Replies { waiters, written, held: None, syncer: Some(syncer) })
    }
}

/// A waiter that is dropped is answered 503.
fn answer_when_synced(unanswered: &Receiver<Answer>, sync: &SyncFiles) -> io::Result<()> {
    while let Ok(first) = unanswered.recv() {
        let answers = Vec::from_iter([first].into_iter().chain(unanswered.try_iter()));
        sync()?;
        for (waiter, answer) in answers {
            // Its client may have gone.
            let _ = waiter.reply.send(answer);
        }
    }
    Ok(())
}

impl Sink for Replies {
    type Part = ();

    const TAKES_DRY_RUNS: bool = true;

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        if let Some(ended) = self.syncer.take_if(|syncer| syncer.is_finished()) {
            let result = ended.join().expect("syncing does not panic");
            result.map_err(|cause| Error::write("the output to its disk", cause))?;
        }
        if !chunk.feed().has_senders {
            return Ok(());
        }
        let answer = objection(chunk).map_or(Ok(()), Err);
        let end_line = chunk.cut_at().unwrap_or(u32::MAX);
        let waiters = self.waiters.try_recv().into_iter().flatten();
        for waiter in waiters.filter(|waiter| waiter.end_line <= end_line) {
            match &mut self.held {
                Some(held) if !chunk.feed().is_dry_run() => held.push((waiter, answer.clone())),
                _ => _ = self.written.send((waiter, answer.clone())),
            }
        }
        Ok(())
    }

    /// After a crash the outputs go back to the checkpoint, so no request after it may have a 200.
    fn stored(&mut self) -> Result<(), Error> {
        for answer in self.held.get_or_insert_default().drain(..) {
            let _ = self.written.send(answer);
        }
        Ok(())
    }
}

/// What is wrong with the record of a debug request, which has a chunk to itself.
fn objection(chunk: &Chunk) -> Option<Refusal> {
    let is_debug = chunk.feed().requests.iter().any(|(_, request)| request.is_debug);
    let reject = chunk.rejects().next().filter(|_| is_debug)?;
    let is_code = |code: &str| {
        code.contains('_') && code.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_')
    };
    let coded = reject.reason.split_once(": ").filter(|(code, _)| is_code(code));
    let (code, reason) = coded.unwrap_or(("PREPROCESSOR_FAILED", reject.reason));
    Some(Refusal::new(400, code, reason))
}
