//! Lays a source, a chain and a sink out on the scheduler.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use sareplay_core::{Chunk, Clock, Counts, StageCounts, StageId};
use sareplay_scheduler::{Flow, Pipeline, Supply};

use crate::stage::Instance;
use crate::{Chain, Concurrency, Error, Sink, Source};

/// The weight of the chunks that may be under way at once, apart from one that is over its share.
const BUDGET: usize = 24 << 20;
const MAX_SHARE: usize = 3 << 19;
/// A chunk weighs its bytes, and this much for each line.
const LINE_WEIGHT: usize = 64;

/// How to run.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many workers there are.
    pub threads: NonZero<usize>,
    /// Stop after reading this many records.
    pub limit: Option<u64>,
    /// What processors take for the time and the zone.
    pub clock: Clock,
    /// Once this is set, the run ends with [`Error::Interrupted`] at the next batch.
    pub stop: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Options {
        let threads = std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        Options { threads, limit: None, clock: Clock::default(), stop: Arc::default() }
    }
}

impl Options {
    /// Fails once the run has been asked to stop.
    #[inline]
    pub fn check_stop(&self) -> Result<(), Error> {
        if self.stop.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// What a finished run did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The balance of records.
    pub counts: Counts,
    /// The bytes read, after decompression.
    pub bytes: u64,
    /// The NUL bytes that were skipped before records.
    pub skipped_nuls: u64,
    /// One for each stage.
    pub stages: Vec<StageSummary>,
}

/// What one stage did.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct StageSummary {
    /// What it did to its records.
    pub counts: StageCounts,
    /// The records that it failed on and that went on under `on_error = "original"`.
    pub passed_as_given: u64,
    /// The time that it took, added up over all workers.
    pub elapsed: Duration,
}

#[derive(Default)]
struct Work<Part> {
    chunk: Chunk,
    part: Part,
    bytes: usize,
    stages: Vec<StageSummary>,
}

/// Runs `chain` over everything in `source`, and commits the result to `sink` in input order.
pub fn replay<S: Sink>(
    source: &mut dyn Source,
    chain: &Chain,
    mut sink: S,
    options: &Options,
) -> Result<Summary, Error> {
    assert!(chain.stages.len() <= Chain::MAX_LEN, "too many stages");
    let stages = vec![StageSummary::default(); chain.stages.len()];
    let mut summary = Summary { stages, ..Summary::default() };
    let (patience, prepare) = (chain.patience(), sink.preparer());
    let share = MAX_SHARE.min(BUDGET / sareplay_scheduler::window(options.threads));

    let mut pipeline = Pipeline::new(|work: &mut Work<S::Part>| {
        options.check_stop()?;
        work.stages.clear();
        let feed = work.chunk.refill();
        if !source.fill(feed, patience)? {
            return Ok(Supply::End);
        }
        work.bytes = feed.bytes.len();
        let weight = feed.bytes.capacity() + feed.lines as usize * LINE_WEIGHT;
        Ok(if weight > share { Supply::HeavyItem } else { Supply::Item })
    })
    .parallel(|| {
        |work: &mut Work<_>| {
            work.chunk.parse();
            Ok(())
        }
    });

    if let Some(mut left) = options.limit {
        pipeline = pipeline.ordered(move |work| {
            work.chunk.truncate(left.try_into().unwrap_or(usize::MAX));
            left -= work.chunk.counts().read;
            Ok(if left == 0 { Flow::Last } else { Flow::Continue })
        });
    }

    for (id, stage) in (0..).map(StageId).zip(&chain.stages) {
        let step = move || {
            let mut instance = Instance::new(id, stage, options);
            move |work: &mut Work<_>| {
                instance.run(&mut work.chunk).map(|done| work.stages.push(done))
            }
        };
        pipeline = match stage.concurrency {
            Concurrency::Parallel => pipeline.parallel(step),
            Concurrency::Ordered => {
                let mut step = step();
                pipeline.ordered(move |work| step(work).map(|()| Flow::Continue))
            }
        };
    }

    pipeline
        .parallel(|| |work: &mut Work<_>| prepare(&work.chunk, &mut work.part))
        .ordered(|work| {
            sink.commit(&work.chunk, &mut work.part)?;
            summary.add(work);
            Ok(Flow::Continue)
        })
        .run(options.threads)?;
    // Ctrl-C also ends whatever feeds a pipe, and that end of input is not the true one.
    options.check_stop()?;
    Ok(summary)
}

impl Summary {
    fn add<Part>(&mut self, work: &Work<Part>) {
        self.counts += work.chunk.counts();
        self.bytes += work.bytes as u64;
        self.skipped_nuls += work.chunk.feed().skipped_nuls;
        for (total, stage) in self.stages.iter_mut().zip(&work.stages) {
            total.counts += stage.counts;
            total.passed_as_given += stage.passed_as_given;
            total.elapsed += stage.elapsed;
        }
    }
}
