//! Delivers what a receiver has written to its file, which is then the *buffer*.
//!
//! Each server has a *forwarder*: another run, which follows the buffer and keeps a checkpoint
//! beside it. So senders are answered while the server is down.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use sareplay_core::{Bookmark, Chunk, Feed};
use sareplay_engine::{BatchWait, Error, Sink, Sinks, Source};
use sareplay_writer::{Target, Unsynced};

use crate::monitor::Monitor;
use crate::output::Kind;
use crate::{Checkpoint, Input, Output, Projects, RejectsTo, Replay, ReplayError};

/// How long a receiver that has stopped waits for its servers to take the rest.
const LONGEST_DRAIN: Duration = Duration::from_secs(5);
/// The pause after a failure that trying again at once would not mend.
const PAUSE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(5);

/// The file of `plan` that its servers are to be sent from.
pub fn buffer_of(plan: &Replay) -> Option<&Path> {
    let buffer = plan.outputs.iter().find_map(|output| match &output.0 {
        Kind::To(target @ Target::Appended(path)) if !target.is_compressed() => Some(&**path),
        _ => None,
    });
    buffer.filter(|_| plan.input.has_senders() && !plan.sending.dry_run)
}

/// The forwarders of a run. As its sink, it tells them what they may send.
#[derive(Default)]
pub struct Forwarders {
    shared: Arc<Shared>,
    threads: Vec<thread::JoinHandle<()>>,
    stops: Vec<Arc<AtomicBool>>,
}

#[derive(Default)]
struct Shared {
    /// How many chunks the buffer may have, and how many of those a checkpoint has.
    written: AtomicU64,
    stored: AtomicU64,
    /// Whether the buffer will gain no more.
    is_complete: AtomicBool,
}

impl Forwarders {
    /// Starts one for each server of `plan`. It comes back once each knows its place in `buffer`.
    pub fn start(
        &mut self,
        plan: &Replay,
        buffer: &Path,
        unsynced: &Unsynced,
    ) -> Result<(), Error> {
        for (index, url) in plan.outputs.iter().filter_map(Output::url).enumerate() {
            let own = plan_of_forwarder(plan, buffer, url, index);
            self.stops.push(Arc::clone(&own.stop));
            let gate = Gate {
                shared: Arc::clone(&self.shared),
                unsynced: plan.checkpoint.is_none().then(|| unsynced.clone()),
                stop: Arc::clone(&own.stop),
            };
            let (started, start) = mpsc::channel();
            self.threads
                .push(thread::spawn(move || forward(&own, index, &gate, Started(Some(started)))));
            start.recv().expect("a forwarder starts or fails")?;
        }
        Ok(())
    }

    /// Lets them send the rest, if that is quick, and ends them.
    pub fn finish(&mut self, monitor: &Monitor) {
        self.shared.is_complete.store(true, Ordering::Relaxed);
        let started = Instant::now();
        let is_done = || monitor.behind().0 == 0 || self.threads.iter().all(|it| it.is_finished());
        while started.elapsed() < LONGEST_DRAIN && !is_done() {
            thread::sleep(POLL * 4);
        }
        self.stop();
    }

    fn stop(&mut self) {
        self.stops.iter().for_each(|stop| stop.store(true, Ordering::Relaxed));
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}

impl Drop for Forwarders {
    fn drop(&mut self) {
        self.stop();
    }
}

/// It must come before the buffer's own sink.
impl Sink for Forwarders {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        self.shared.written.fetch_add(u64::from(chunk.counts().written > 0), Ordering::SeqCst);
        Ok(())
    }

    fn stored(&mut self) -> Result<(), Error> {
        self.shared.stored.store(self.shared.written.load(Ordering::SeqCst), Ordering::SeqCst);
        Ok(())
    }
}

fn plan_of_forwarder(plan: &Replay, buffer: &Path, url: &str, index: usize) -> Replay {
    let place = checkpoint_of(buffer, index);
    let mut input = Input::paths([buffer]).follow();
    // What the file had before there was a forwarder is not meant for this server, or is there already.
    if let Some(found) = buffer.metadata().ok().filter(|_| !place.exists()) {
        input = input.start_at(format!("{}:{}", buffer.display(), found.len()));
    }
    let mut own = Replay::from(input).to(Output::server(url));
    // The receiver has readied the records.
    own.sending = plan.sending.clone();
    (own.sending.check, own.sending.projects) = (false, Projects::Keep);
    own.sending.time_free = false;
    own.rejects = RejectsTo::File(place.with_added_extension("rejects.jsonl"));
    own.checkpoint = Some(Checkpoint { accept_changes: true, ..Checkpoint::new(place) });
    // Another output may have the name of a rotation, such as `out.gz` beside `out`.
    let others = plan.outputs.iter().filter_map(Output::file_name).filter(|it| it != buffer);
    own.also_written = others.map(|path| ("output", path)).collect();
    (own.threads, own.on_notice) = (plan.threads, Arc::clone(&plan.on_notice));
    (own.monitor, own.is_forwarder) = (plan.monitor.clone(), true);
    own
}

/// It is hidden, so that it is not read as a log.
fn checkpoint_of(buffer: &Path, index: usize) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(buffer.file_name().unwrap_or_default());
    name.push(format!(".forwarded-{}", index + 1));
    buffer.with_file_name(name)
}

/// Runs `plan` until it is stopped, and again after each failure.
fn forward(plan: &Replay, index: usize, gate: &Gate, mut started: Started) {
    loop {
        let run = plan.clone().open().map_err(ReplayError::from).and_then(|mut run| {
            run.opened.backlog.iter().for_each(|it| plan.monitor.watch(index, it.clone()));
            run.opened.source = Box::new(Gated(run.opened.source, gate.clone()));
            run.run(Sinks::default().with("started", &mut started))
        });
        let error = match run.map_err(ReplayError::into_kind) {
            Ok(_) | Err(Error::Interrupted) => return,
            Err(error) => error,
        };
        if let Some(started) = started.0.take() {
            let _ = started.send(Err(error));
            return;
        }
        (plan.on_notice)(&format!("{error}; the records are kept, and will be tried again"));
        let failed = Instant::now();
        while failed.elapsed() < PAUSE {
            if gate.is_stopped() || gate.shared.is_complete.load(Ordering::Relaxed) {
                return;
            }
            thread::sleep(POLL * 10);
        }
    }
}

/// A sink that tells when the first checkpoint has been stored.
struct Started(Option<Sender<Result<(), Error>>>);

impl Sink for Started {
    type Part = ();

    fn commit(&mut self, _: &Chunk, (): &mut ()) -> Result<(), Error> {
        Ok(())
    }

    fn stored(&mut self) -> Result<(), Error> {
        let _ = self.0.take().map(|started| started.send(Ok(())));
        Ok(())
    }
}

/// Holds back what a crash could still take out of the buffer.
#[derive(Clone)]
struct Gate {
    shared: Arc<Shared>,
    /// What to sync, unless the receiver has a checkpoint to wait for.
    unsynced: Option<Unsynced>,
    stop: Arc<AtomicBool>,
}

impl Gate {
    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Waits until all that the buffer has now is safe.
    fn pass(&self) -> Result<(), Error> {
        if let Some(unsynced) = &self.unsynced {
            return unsynced.sync().map_err(|cause| Error::write("the output to its disk", cause));
        }
        let written = self.shared.written.load(Ordering::SeqCst);
        while self.shared.stored.load(Ordering::SeqCst) < written {
            if self.is_stopped() {
                return Err(Error::Interrupted);
            }
            thread::sleep(POLL);
        }
        Ok(())
    }
}

struct Gated(Box<dyn Source>, Gate);

impl Source for Gated {
    fn fill(&mut self, feed: &mut Feed, _: BatchWait) -> Result<bool, Error> {
        let Gated(follower, gate) = self;
        let is_filled = follower.fill(feed, BatchWait::NONE)?;
        if !feed.is_empty() {
            gate.pass()?;
        }
        Ok(is_filled)
    }

    fn seek(&mut self, bookmarks: &mut BTreeMap<u64, Bookmark>) -> Result<bool, Error> {
        self.0.seek(bookmarks)
    }
}
