//! Lays a source, a chain and its sinks out on the scheduler.
//!
//! A chunk goes through these steps. Those with a star take one chunk at a time, in input order.
//!
//! ```text
//! read* -> find the records -> count* -> stage 1 .. stage n -> prepare -> commit*
//! ```

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use sareplay_core::StageId;
use sareplay_scheduler::{Flow, Pipeline};

use crate::counter::{Counter, Numbering};
use crate::pacer::Pacer;
use crate::reload::{Berth, inherited};
use crate::snapshotter::{Marker, Snapshotter};
use crate::stage::Instance;
use crate::supply::{Intake, Supplier};
use crate::watch::Watch;
use crate::weight::Growth;
use crate::work::{Work, timed};
use crate::{
    Chain, Concurrency, Error, Options, Sinks, Snapshot, Snapshots, Source, StageSummary, State,
    Summary,
};

type Steps<'a> = Pipeline<'a, Work, Error>;

/// Runs `chain` over everything in `source`, and commits the result to `sinks` in input order.
/// Sealing and publishing them is left to the caller.
pub fn replay(
    source: &mut dyn Source,
    chain: &Chain,
    sinks: &mut Sinks<'_>,
    options: &Options,
    snapshots: Option<Snapshots<'_>>,
) -> Result<Summary, Error> {
    let (mut start, storing) = match snapshots {
        Some(Snapshots { start, every, store }) => (start, Some((every, store))),
        None => (Snapshot::default(), None),
    };
    let has_moved = storing.is_some() && source.seek(start.position.bookmarks_mut())?;
    let rebuilds = storing.is_some() && !has_moved && chain.stage_that_cannot_save().is_some();
    let first = Run { chain, options, start: &start, has_moved, rebuilds, berths: &[] };
    let (mut summary, weight) = (first.first_summary(), AtomicU64::new(0));
    let marker = storing.as_ref().map(|(every, _)| Marker::new(*every, &weight));
    let mut snapshotter = storing
        .map(|(_, store)| Snapshotter::new(start.position.clone(), has_moved, &weight, store));

    let translator = source.translator();
    let takes_fingerprints = options.takes_fingerprints || marker.is_some() || first.skips();
    let intake = || Intake {
        translate: translator.as_ref().map(|translator| (translator.make)()),
        is_indexed: !chain.stages.is_empty() || options.pace.is_some(),
        takes_fingerprints,
    };
    let numbering = || Numbering::new(&start.position, has_moved);
    let pacer = options.pace.map(|speed| Pacer::new(speed, numbering(), &options.skip));
    if pacer.is_none() && translator.is_none() {
        source.leave_work_to_workers();
    }
    let early_intake = (pacer.is_some() || translator.is_none()).then(intake);
    let (wait, growth) = (chain.batch_wait(), Growth::new());
    let mut supplier =
        Supplier::new(source, options, wait, &growth, early_intake, pacer, summary.chunks);

    let mut counting = first.counting(marker);

    let mut chain = Cow::Borrowed(chain);
    let mut berths = Vec::from_iter(chain.stages.iter().map(|_| Berth::default()));
    let mut states = &start.stages[..];
    loop {
        let (run, prepare) = (Run { chain: &chain, berths: &berths, ..first }, sinks.preparer());
        let mut has_ended = false;
        let mut steps = Pipeline::new(|work| supplier.supply(work));
        if options.pace.is_none() {
            let concurrency = translator.as_ref().map(|translator| translator.concurrency);
            steps = add_intake(steps, concurrency.unwrap_or(Concurrency::Parallel), &intake);
        }
        steps = steps.ordered(|work| counting.count(work));
        steps = run.add_stages(steps, states);
        steps = run.add_tolerance(steps);
        steps = add_step(steps, Concurrency::Parallel, || {
            |work: &mut Work| {
                growth.learn(work);
                let Work { chunk, parts, summary, .. } = work;
                timed(&mut summary.overhead.preparing, || prepare(chunk, parts))
            }
        });
        steps = steps.ordered(|work| {
            Work::check_text(&work.chunk)?;
            work.guarded(|work| commit(work, sinks, &mut summary))?;
            if let Some(snapshotter) = &mut snapshotter {
                snapshotter.pass(work, &summary, sinks)?;
            }
            has_ended = work.ending.is_some();
            Ok(Flow::Continue)
        });
        steps.parallel(|| release_mapping).run(options.threads)?;

        let next = if has_ended { None } else { options.next_chain.start() };
        let Some((next, earlier)) = next else { return Ok(summary) };
        (berths, states) = (inherited(berths, &earlier), &[]);
        summary.stages = inherited(summary.stages, &earlier);
        sinks.set_chain(&next);
        supplier.wait = next.batch_wait();
        counting.marker.iter_mut().for_each(Marker::restart);
        chain = Cow::Owned(next);
    }
}

fn add_intake<'a>(
    steps: Steps<'a>,
    concurrency: Concurrency,
    make: &'a (impl Fn() -> Intake + Sync),
) -> Steps<'a> {
    add_step(steps, concurrency, move || {
        let mut intake = make();
        move |work| {
            intake.run(work)?;
            if concurrency == Concurrency::Ordered {
                work.summary.overhead.ordered += work.summary.overhead.indexing;
            }
            Ok(())
        }
    })
}

/// A spare chunk must not keep its region of the file mapped.
fn release_mapping(work: &mut Work) -> Result<(), Error> {
    if work.chunk.feed().mapping.is_some() {
        work.chunk.refill();
    }
    Ok(())
}

fn commit(work: &mut Work, sinks: &mut Sinks<'_>, total: &mut Summary) -> Result<(), Error> {
    let Work { chunk, parts, summary, is_done, .. } = work;
    timed(&mut summary.overhead.committing, || sinks.commit(chunk, parts))?;
    if !chunk.feed().is_dry_run() {
        let done = is_done.iter().take(chunk.places() as usize).filter(|&&is_done| is_done).count();
        summary.counts = chunk.counts();
        summary.skipped = chunk.places() - summary.counts.read - done as u64;
        summary.skipped_nuls = chunk.feed().skipped_nuls;
        total.add(summary);
        sinks.count(summary);
    }
    Ok(())
}

fn add_step<'a, F>(
    steps: Steps<'a>,
    concurrency: Concurrency,
    make: impl Fn() -> F + Sync + 'a,
) -> Steps<'a>
where
    F: FnMut(&mut Work) -> Result<(), Error> + Send + 'a,
{
    match concurrency {
        Concurrency::Parallel => steps.parallel(move || {
            let mut step = make();
            move |work: &mut Work| work.guarded(&mut step)
        }),
        Concurrency::Ordered => {
            let mut step = make();
            steps.ordered(move |work| work.guarded(&mut step).map(|()| Flow::Continue))
        }
    }
}

/// What decides the steps between the source and the sinks.
#[derive(Clone, Copy)]
struct Run<'a> {
    chain: &'a Chain,
    options: &'a Options,
    start: &'a Snapshot,
    /// Whether the source has gone to the start by itself. If not, it gives the records again.
    has_moved: bool,
    /// Whether the ordered stages are given those records again, because one cannot save its state.
    rebuilds: bool,
    /// One for each stage.
    berths: &'a [Berth],
}

/// The step that numbers the lines and the records.
struct Counting<'a> {
    counter: Option<Counter<'a>>,
    marker: Option<Marker<'a>>,
    rebuilds: bool,
    next_line: u64,
}

impl Counting<'_> {
    fn count(&mut self, work: &mut Work) -> Result<Flow, Error> {
        let feed = work.chunk.feed_mut();
        if feed.is_continued {
            feed.first_line = self.next_line;
        }
        self.next_line = feed.first_line + feed.lines;
        let Some(counter) = &mut self.counter else { return Ok(Flow::Continue) };
        work.guarded(|work| counter.count(work))?;
        if !self.rebuilds && !work.is_done.is_empty() {
            work.chunk.skip(|place| work.is_done.get(place as usize) == Some(&true));
        }
        if let Some(marker) = &mut self.marker {
            marker.mark(work);
        }
        Ok(if work.ending.is_some() { Flow::Last } else { Flow::Continue })
    }
}

impl<'a> Run<'a> {
    fn skips(self) -> bool {
        !self.options.skip.is_start()
    }

    /// How many stages come up to the last ordered one. They are given the skipped records too.
    fn stateful_len(self) -> usize {
        let is_ordered = |stage: &crate::Stage| stage.concurrency == Concurrency::Ordered;
        self.chain.stages.iter().rposition(is_ordered).map_or(0, |last| last + 1)
    }

    /// The summary of the start, without what this run will count again.
    fn first_summary(self) -> Summary {
        let mut summary = self.start.summary.clone();
        summary.stages.resize(self.chain.stages.len(), StageSummary::default());
        if !self.has_moved {
            (summary.bytes, summary.skipped_nuls) = (0, 0);
        }
        if self.rebuilds {
            summary.stages[..self.stateful_len()].fill(StageSummary::default());
        }
        summary
    }

    fn counting(self, marker: Option<Marker<'a>>) -> Counting<'a> {
        let is_needed = marker.is_some() || self.options.limit.is_some() || self.skips();
        let counter = is_needed.then(|| Counter::new(self.start, self.has_moved, self.options));
        Counting { counter, marker, rebuilds: self.rebuilds, next_line: 1 }
    }

    /// `states` are those that a checkpoint has kept.
    fn add_stages(self, mut steps: Steps<'a>, states: &'a [Option<State>]) -> Steps<'a> {
        assert!(self.chain.stages.len() <= 3 * Chain::MAX_LEN, "too many stages");
        let (chain, stateful_len) = (self.chain, self.stateful_len());
        for index in 0..=chain.stages.len() {
            if index == stateful_len && (self.skips() || self.rebuilds) {
                steps = steps.parallel(move || move |work: &mut Work| self.skip(work));
            }
            steps = self.add_turns(steps, index);
            let Some(stage) = chain.stages.get(index) else { break };
            let state = states.get(index).and_then(Option::as_deref);
            let watch = Arc::new(Watch::new(&stage.reads));
            steps = add_step(steps, Concurrency::Parallel, move || {
                let watch = Arc::clone(&watch);
                let instance = Instance::new(StageId(index as u16), chain, self.options);
                move |work| {
                    instance.prepare(work, &watch);
                    Ok(())
                }
            });
            steps = add_step(steps, stage.concurrency, move || {
                let mut instance = Instance::new(StageId(index as u16), chain, self.options);
                if stage.concurrency == Concurrency::Ordered {
                    instance.inherit(&self.berths[index], state.filter(|_| !self.rebuilds));
                }
                move |work| instance.run(work)
            });
        }
        steps
    }

    /// Adds the steps by which a forked chain goes from one side to the next, before this `index`.
    fn add_turns(self, mut steps: Steps<'a>, index: usize) -> Steps<'a> {
        type Turn = fn(&mut Work, &Options);
        let Chain { fork, rerun, ref stages } = *self.chain;
        let turns: [(Option<usize>, Turn); 4] = [
            (fork.and(Some(0)), |work, options| work.clock = Some(options.clock.stopped())),
            (fork, |work, _| work.chunk.fork()),
            (rerun, |work, _| work.chunk.rerun()),
            (rerun.and(Some(stages.len())), |work, _| work.chunk.rejoin()),
        ];
        for (_, turn) in turns.into_iter().filter(|&(at, _)| at == Some(index)) {
            steps = steps.parallel(move || {
                move |work: &mut Work| {
                    turn(work, self.options);
                    Ok(())
                }
            });
        }
        steps
    }

    fn skip(self, work: &mut Work) -> Result<(), Error> {
        let Work { chunk, is_done, first_number, summary, .. } = work;
        if self.rebuilds && !is_done.is_empty() {
            chunk.skip(|place| is_done.get(place as usize) == Some(&true));
        }
        if *first_number < self.options.skip.end() {
            let rejected = chunk.counts().rejected;
            chunk.skip(|place| self.options.skip.contains(*first_number + place));
            summary.skipped_rejects = rejected - chunk.counts().rejected;
        }
        Ok(())
    }

    fn add_tolerance(self, steps: Steps<'a>) -> Steps<'a> {
        let Some(tolerance) = self.options.tolerance else { return steps };
        let mut left = tolerance.saturating_sub(self.start.summary.counts.rejected);
        steps.ordered(move |work| {
            if work.chunk.end_at_reject(left.try_into().unwrap_or(usize::MAX)) {
                // The stages have seen records that the sinks will not.
                work.mark = None;
                return Ok(Flow::Last);
            }
            left -= work.chunk.counts().rejected;
            Ok(Flow::Continue)
        })
    }
}
