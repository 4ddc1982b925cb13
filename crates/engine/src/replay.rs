//! Lays a source, a chain and a sink out on the scheduler.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use sareplay_core::{Chunk, Clock, Counts, Request, StageCounts, StageId};
use sareplay_scheduler::{Flow, Pipeline, Supply};

use crate::stage::Instance;
use crate::{Chain, Concurrency, Error, Position, Sink, Source, Translator};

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
    /// The records to leave out. Ordered stages are still given them, to rebuild their state.
    pub skip: Position,
    /// Stop at the reject that is one more than this.
    pub tolerance: Option<u64>,
    /// The request of the records whose source knows of none.
    pub request: Arc<Request>,
    /// What processors take for the time and the zone.
    pub clock: Clock,
    /// Once this is set, the run ends with [`Error::Interrupted`] at the next batch.
    pub stop: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Options {
        let threads = std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        let (skip, request, clock, stop) = Default::default();
        Options { threads, limit: None, skip, tolerance: None, request, clock, stop }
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
    /// The records that were skipped.
    pub skipped: u64,
    /// Those of them that had been rejected by then.
    pub skipped_rejects: u64,
    /// The bytes read, after decompression.
    pub bytes: u64,
    /// The NUL bytes that were skipped before records.
    pub skipped_nuls: u64,
    /// One for each stage.
    pub stages: Vec<StageSummary>,
    /// The time that went on everything but the stages.
    pub overhead: Overhead,
}

/// Times, each added up over all workers.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Overhead {
    /// In the source.
    pub reading: Duration,
    /// In checking and indexing the text, and in making records of rows.
    pub indexing: Duration,
    /// In the sink's preparer.
    pub preparing: Duration,
    /// In the sink's commit.
    pub committing: Duration,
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
    skipped_rejects: u64,
    overhead: Overhead,
    stages: Vec<StageSummary>,
}

/// Runs `chain` over everything in `source`, and commits the result to `sink` in input order.
pub fn replay<S: Sink>(
    source: &mut dyn Source,
    chain: &Chain,
    mut sink: S,
    options: &Options,
) -> Result<Summary, Error> {
    assert!(chain.stages.len() <= 2 * Chain::MAX_LEN, "too many stages");
    let stages = vec![StageSummary::default(); chain.stages.len()];
    let mut summary = Summary { stages, ..Summary::default() };
    let (patience, prepare) = (chain.patience(), sink.preparer());
    let share = MAX_SHARE.min(BUDGET / sareplay_scheduler::window(options.threads));

    let (mut sequence, translator) = (0.., source.translator());
    let pipeline = Pipeline::new(|work: &mut Work<S::Part>| {
        options.check_stop()?;
        let started = Instant::now();
        work.stages.clear();
        work.skipped_rejects = 0;
        let feed = work.chunk.refill();
        if !source.fill(feed, patience)? {
            return Ok(Supply::End);
        }
        if feed.requests.is_empty() {
            feed.requests.push((0, Arc::clone(&options.request)));
        }
        feed.sequence = sequence.next().map_or(0, |number: u64| number as u32);
        (work.bytes, work.overhead.reading) = (feed.bytes.len(), started.elapsed());
        let weight = feed.bytes.capacity() + feed.lines as usize * LINE_WEIGHT;
        Ok(if weight > share { Supply::HeavyItem } else { Supply::Item })
    });
    let mut pipeline = add_intake(pipeline, translator.as_ref(), chain);

    if let Some(mut left) = options.limit {
        pipeline = pipeline.ordered(move |work| {
            work.chunk.truncate(left.try_into().unwrap_or(usize::MAX));
            left -= work.chunk.places();
            Ok(if left == 0 { Flow::Last } else { Flow::Continue })
        });
    }

    pipeline = add_stages(pipeline, chain, options);

    if let Some(mut left) = options.tolerance {
        pipeline = pipeline.ordered(move |work| {
            if work.chunk.end_at_reject(left.try_into().unwrap_or(usize::MAX)) {
                return Ok(Flow::Last);
            }
            left -= work.chunk.counts().rejected;
            Ok(Flow::Continue)
        });
    }

    pipeline
        .parallel(|| {
            |work: &mut Work<_>| {
                timed(&mut work.overhead.preparing, || prepare(&work.chunk, &mut work.part))
            }
        })
        .ordered(|work| {
            timed(&mut work.overhead.committing, || sink.commit(&work.chunk, &mut work.part))?;
            if !work.chunk.feed().is_dry_run() {
                summary.add(work);
            }
            Ok(Flow::Continue)
        })
        .run(options.threads)?;
    // Ctrl-C also ends whatever feeds a pipe, and that end of input is not the true one.
    options.check_stop()?;
    if options.skip.is_beyond(summary.skipped) {
        return Err(options.skip.misfit());
    }
    Ok(summary)
}

type Steps<'a, Part> = Pipeline<'a, Work<Part>, Error>;

fn add_step<'a, Part: Default + Send, F>(
    pipeline: Steps<'a, Part>,
    concurrency: Concurrency,
    make: impl Fn() -> F + Sync + 'a,
) -> Steps<'a, Part>
where
    F: FnMut(&mut Work<Part>) -> Result<(), Error> + Send + 'a,
{
    match concurrency {
        Concurrency::Parallel => pipeline.parallel(make),
        Concurrency::Ordered => {
            let mut step = make();
            pipeline.ordered(move |work| step(work).map(|()| Flow::Continue))
        }
    }
}

fn add_intake<'a, Part: Default + Send>(
    pipeline: Steps<'a, Part>,
    translator: Option<&'a Translator>,
    chain: &'a Chain,
) -> Steps<'a, Part> {
    let concurrency = translator.map_or(Concurrency::Parallel, |it| it.concurrency);
    add_step(pipeline, concurrency, move || {
        let mut translate = translator.map(|translator| (translator.make)());
        move |Work { chunk, overhead, .. }: &mut Work<Part>| {
            timed(&mut overhead.indexing, || match &mut translate {
                Some(translate) => chunk.translate(!chain.stages.is_empty(), translate),
                None => {
                    chunk.parse();
                    Ok(())
                }
            })
        }
    })
}

fn add_stages<'a, Part: Default + Send>(
    mut pipeline: Steps<'a, Part>,
    chain: &'a Chain,
    options: &'a Options,
) -> Steps<'a, Part> {
    let last_ordered = chain.stages.iter().rposition(|it| it.concurrency == Concurrency::Ordered);
    for index in 0..=chain.stages.len() {
        if index == last_ordered.map_or(0, |last| last + 1) && !options.skip.is_start() {
            let mut first = 0;
            pipeline = pipeline.ordered(move |work| {
                if first < options.skip.end() {
                    if options.skip.is_belied_by(&work.chunk, first) {
                        return Err(options.skip.misfit());
                    }
                    let rejected = work.chunk.counts().rejected;
                    work.chunk.skip(|place| options.skip.contains(first + place));
                    work.skipped_rejects = rejected - work.chunk.counts().rejected;
                    first += work.chunk.places();
                }
                Ok(Flow::Continue)
            });
        }
        if chain.fork == Some(index) {
            pipeline = pipeline.parallel(|| {
                |work: &mut Work<_>| {
                    work.chunk.fork();
                    Ok(())
                }
            });
        }
        let Some(stage) = chain.stages.get(index) else { break };
        pipeline = add_step(pipeline, stage.concurrency, move || {
            let mut instance = Instance::new(StageId(index as u16), chain, options);
            let is_first = index == 0 || chain.fork == Some(index);
            let is_last = index + 1 == chain.stages.len() || chain.fork == Some(index + 1);
            move |work: &mut Work<_>| {
                if is_first {
                    instance.lend_ip(&mut work.chunk);
                }
                work.stages.push(instance.run(&mut work.chunk)?);
                if is_last {
                    instance.take_back_ip(&mut work.chunk);
                }
                Ok(())
            }
        });
    }
    pipeline
}

fn timed<T>(elapsed: &mut Duration, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    *elapsed = started.elapsed();
    result
}

impl Summary {
    fn add<Part>(&mut self, work: &Work<Part>) {
        let counts = work.chunk.counts();
        self.counts += counts;
        self.skipped += work.chunk.places() - counts.read;
        self.skipped_rejects += work.skipped_rejects;
        self.overhead.reading += work.overhead.reading;
        self.overhead.indexing += work.overhead.indexing;
        self.overhead.preparing += work.overhead.preparing;
        self.overhead.committing += work.overhead.committing;
        self.bytes += work.bytes as u64;
        self.skipped_nuls += work.chunk.feed().skipped_nuls;
        for (total, stage) in self.stages.iter_mut().zip(&work.stages) {
            total.counts += stage.counts;
            total.passed_as_given += stage.passed_as_given;
            total.elapsed += stage.elapsed;
        }
    }
}
