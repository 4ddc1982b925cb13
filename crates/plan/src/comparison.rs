//! Compares two logs.
//!
//! The comparison reads lines. A side that is more than a log, because it has rows, stages or no
//! end, is first replayed to a temporary one.

use std::cell::RefCell;
use std::io::{BufWriter, Write};
use std::sync::Arc;

use sareplay_core::Path;
use sareplay_core::reject::Reject;
use sareplay_diff::{Logs, Outlets};
use sareplay_engine::{Chain, Error, Options, Sink, Sinks, Source, Summary};
use sareplay_reader::{InputFile, Progress, Reader};
use sareplay_report::changes::Records;
use sareplay_writer::Rejects;

use crate::accounts::Accounts;
use crate::delivery::Servers;
use crate::lens::lens;
use crate::notices::Meter;
use crate::rejects::{Choice, Collector};
use crate::route_guard::RouteGuard;
use crate::run::{options_for, whole_chain};
use crate::{Baseline, Outcome, Output, Replay, ReplayError, Run, sinks};

/// One of the two logs.
struct Side {
    /// The source that is open already.
    first: RefCell<Option<Box<dyn Source>>>,
    reopen: Box<dyn Fn() -> Box<dyn Source>>,
    files: Vec<InputFile>,
    progress: Progress,
    /// The records that were rejected on the way to a temporary log.
    rejected: u64,
}

pub fn run(mut run: Run) -> Result<Outcome, ReplayError> {
    let (plan, mut accounts) = (run.plan.clone(), Accounts::open(&run)?);
    let changes = plan.changes.as_ref().expect("there is an old log");
    let Baseline::Log(old_input, keys) = &changes.baseline else {
        unreachable!("there is an old log")
    };
    let of_any_record = ["type", "event", "distinct_id", "item_id", "_track_id"].map(Path::new);
    let keys = if keys.is_empty() && changes.is_delivered { &of_any_record[..] } else { keys };
    let choice = std::mem::take(&mut run.rejects);
    let mut file = choice.file.map(|file| Rejects::new(file, &run.chain, None)).transpose()?;
    let mut collector = Collector::new(choice.is_in_memory, &run.chain);

    (run.plan.changes, run.plan.report, run.plan.summary) = (None, None, None);
    let opened = run.old.take().expect("there is an old log");
    let old_plan = Replay {
        input: (**old_input).clone(),
        chain: Chain::new(),
        outputs: Vec::new(),
        check: false,
        profile: None,
        ..run.plan.clone()
    };
    let plain = Options {
        limit: plan.limit,
        skip: Default::default(),
        tolerance: None,
        ..run.options.clone()
    };
    let old = Run {
        chain: whole_chain(&old_plan, &opened),
        options: options_for(plain.clone(), &old_plan, &opened),
        plan: old_plan,
        opened,
        old: None,
        older: None,
        rejects: Choice::default(),
        servers: Servers::default(),
        guard: RouteGuard::default(),
    };
    let is_live = old.options.is_live || run.options.is_live;
    let sides =
        [Side::new(old, &mut file, &mut collector)?, Side::new(run, &mut file, &mut collector)?];

    // The stop that has ended a live side must not end the comparison too.
    let options = Options { is_live, ..plain };
    let files = || sides.iter().flat_map(|side| &side.files);
    let read = Vec::from_iter(sides.iter().map(|side| side.progress.clone()));
    let meter = plan.on_progress.clone().map(|on_progress| Meter::new(on_progress, read, files()));
    let logs = Logs {
        open: &|| sides.each_ref().map(Side::open),
        can_reopen: files().all(InputFile::is_repeatable),
        keys,
        lens: &lens(changes, &plan, &Chain::new())?,
        options: &options,
        tick: &|| meter.iter().for_each(Meter::tick),
    };
    let mut take_rejects = |rejects: &mut dyn Iterator<Item = Reject<'_>>| {
        let mut rejects = rejects.inspect(|reject| collector.add(reject));
        if let Some(file) = &mut file {
            file.write(&mut rejects)?;
        }
        rejects.for_each(drop);
        Ok(())
    };
    let mut listing = BufWriter::new(sinks::listing(changes));
    let mut report = logs.compare(Outlets { rejects: &mut take_rejects, listing: &mut listing })?;
    listing.flush().map_err(|cause| Error::write("the list of records", cause))?;
    report.records.rejected += sides.iter().map(|side| side.rejected).sum::<u64>();

    let Records { same, changed, added, removed, rejected, .. } = report.records;
    let mut summary = Summary::default();
    summary.bytes = sides.iter().map(|side| side.progress.bytes()).sum();
    summary.counts.written = 2 * (same + changed) + added + removed;
    (summary.counts.read, summary.counts.rejected) = (summary.counts.written + rejected, rejected);
    let outcome = Outcome {
        rejects: collector.kept,
        rejects_file: file
            .as_ref()
            .filter(|_| rejected > 0)
            .map(|it| it.target().to_string().into()),
        changes: Some(report),
        is_at_limit: plan
            .limit
            .is_some_and(|limit| same + changed + added.max(removed) + rejected >= limit),
        ..Outcome::new(&summary, &Chain::new())
    };
    accounts.seal(&outcome, None)?;
    if let Some(file) = &mut file {
        file.seal()?;
        file.publish()?;
        file.remove_stale()?;
    }
    accounts.publish()?;
    Ok(outcome)
}

impl Side {
    fn new(
        mut run: Run,
        file: &mut Option<Rejects>,
        collector: &mut Collector,
    ) -> Result<Side, ReplayError> {
        let is_plain =
            run.chain.stages.is_empty() && run.plan.outputs.is_empty() && run.plan.pace.is_none();
        if is_plain && let Some(reopen) = run.opened.reopen.take() {
            let (first, facts) = (RefCell::new(Some(run.opened.source)), run.opened.facts);
            return Ok(Side {
                first,
                reopen,
                files: facts.files,
                progress: facts.progress,
                rejected: 0,
            });
        }
        collector.chain = run.chain.clone();
        let mut sinks = Sinks::default().with("first rejects", collector);
        let mut rejects = file.as_mut().map(Unpublished);
        if let Some(rejects) = &mut rejects {
            rejects.0.set_chain(&run.chain);
            sinks.push("rejects of a side", rejects);
        }
        let (log, outcome) = run.into_log(sinks)?;
        let (files, progress) = (vec![log], Progress::default());
        let (own, counted) = (files.clone(), progress.clone());
        let reopen = Box::new(move || Box::new(Reader::new(own.clone()).progress(&counted)) as _);
        Ok(Side {
            first: RefCell::new(None),
            reopen,
            files,
            progress,
            rejected: outcome.counts.rejected,
        })
    }

    fn open(&self) -> Box<dyn Source> {
        self.progress.reset();
        self.first.take().unwrap_or_else(|| (self.reopen)())
    }
}

/// The rejects of both sides and of the comparison share one file, which appears after them all.
struct Unpublished<'a>(&'a mut Rejects);

impl Sink for Unpublished<'_> {
    type Part = ();

    fn commit(&mut self, chunk: &sareplay_core::Chunk, (): &mut ()) -> Result<(), Error> {
        self.0.write(&mut chunk.rejects())
    }
}

impl Run {
    /// Replays the records to a temporary log, for a caller that must read them as one, or again.
    pub fn into_log(mut self, others: Sinks<'_>) -> Result<(InputFile, Outcome), ReplayError> {
        let failed = |cause| Error::write("a temporary file", cause);
        let file = tempfile::NamedTempFile::new().map_err(failed)?;
        self.plan.outputs.push(Output::writer(file.reopen().map_err(failed)?));
        let name = format!("the records of {}", self.opened.facts.title);
        let outcome = self.run(others)?;
        Ok((InputFile::Copy { name, file: Arc::new(file) }, outcome))
    }
}
