//! Runs a plan.

use std::path::PathBuf;
use std::sync::Arc;

use sareplay_engine::{
    Chain, Error, Options, Position, Sinks, Snapshot, Snapshots, Summary, replay,
};
use sareplay_importer::{Column, ErrorLimit};
use sareplay_reader::InputFile;
use sareplay_report::terminal::thousands;
use sareplay_writer::{Rejects, Target};

use crate::accounts::Accounts;
use crate::checkpoint::Kept;
use crate::conflicts::{self, Written};
use crate::delivery::Servers;
use crate::output::Kind;
use crate::rejects::Choice;
use crate::sinks::{Lines, RunSinks};
use crate::source::{Nature, Opened};
use crate::{
    Baseline, Changes, Delivered, Outcome, Output, RejectsTo, Replay, ReplayError, comparison,
};

/// A plan whose input is open, and whose parts go together.
pub struct Run {
    /// Its outputs are now those that will be written.
    pub(crate) plan: Replay,
    pub(crate) opened: Opened,
    /// The old log, if two are compared.
    pub(crate) old: Option<Opened>,
    /// With the stages that the input and the outputs add.
    pub(crate) chain: Chain,
    pub(crate) options: Options,
    pub(crate) rejects: Choice,
    pub(crate) servers: Servers,
}

impl Run {
    pub(crate) fn open(mut plan: Replay) -> Result<Run, Error> {
        if plan.pace.is_some_and(|speed| !(speed.is_finite() && speed > 0.0)) {
            return Err(Error::setting("the pace must be a number above 0"));
        }
        if plan.report.is_some() && !plan.check {
            plan.changes.get_or_insert_with(Changes::default);
        }
        let options = first_options(&plan);
        let named = files_written(&plan, None)
            .into_iter()
            .filter_map(|(_, it)| it.path().map(PathBuf::from));
        let named = Vec::from_iter(named);
        let old = match plan.baseline() {
            Some(Baseline::Log(input, _)) => {
                Some(Opened::new(input, &plan, &options, named.clone())?)
            }
            _ => None,
        };
        let opened = Opened::new(&plan.input, &plan, &options, named)?;
        plan.outputs =
            plan.outputs.iter().map(|it| settle(it, &opened)).collect::<Result<_, _>>()?;

        let mut chain = whole_chain(&plan, &opened);
        let servers = Servers::new(&plan, &opened.facts, &mut chain)?;
        let rejects = Choice::new(&plan, chain.has_mask())?;
        let options = options_for(options, &plan, &opened);
        let mut run = Run { plan, opened, old, chain, options, rejects, servers };
        run.check()?;
        Ok(run)
    }

    fn check(&mut self) -> Result<(), Error> {
        let Run { plan, opened, old, chain, rejects, .. } = self;
        let mut inputs = vec![(&plan.input, &*opened)];
        if let (Some(Baseline::Log(input, _)), Some(old)) = (plan.baseline(), &*old) {
            inputs.push((input, old));
        }
        let facts = || inputs.iter().map(|(_, opened)| &opened.facts);
        let settings = facts().flat_map(|facts| &facts.settings_files);
        let settings =
            settings.chain(chain.files()).chain(&plan.protected).chain(&plan.sending.ca_file);
        let records = facts().flat_map(|facts| facts.files.iter().cloned());
        let read = Vec::from_iter(records.chain(settings.cloned().map(InputFile::File)));
        let written = files_written(plan, Some(rejects));
        conflicts::check(plan, &inputs, chain, (&read, &written))?;
        rejects.outdated.take_if(|path| conflicts::find(&read, &Target::new(path)).is_some());
        Ok(())
    }

    /// The chain, with the stages that the input and the outputs add.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// How many of its first stages the input has added.
    pub fn input_stages(&self) -> usize {
        self.opened.facts.stages.len()
    }

    /// Whether the input is rows, and not a log.
    pub fn has_rows(&self) -> bool {
        self.opened.source.translator().is_some()
    }

    /// The files that hold the records, if they are all there and can be read again.
    pub fn finished_files(&self) -> Option<&[InputFile]> {
        let facts = &self.opened.facts;
        let has_files = !facts.files.is_empty() && facts.files.iter().all(InputFile::is_repeatable);
        (facts.nature == Nature::Finished && has_files).then_some(&facts.files)
    }

    /// The same run with no stages but those of its input.
    pub fn without_chain(mut self) -> Run {
        self.plan.chain = Chain::new();
        self.chain = whole_chain(&self.plan, &self.opened);
        self
    }

    /// How many workers there are.
    pub fn threads(&self) -> std::num::NonZero<usize> {
        self.options.threads
    }

    /// What becomes of each column of an import.
    pub fn columns(&self) -> &[Column] {
        self.opened.facts.rows.as_ref().map_or(&[], |rows| &rows.columns)
    }

    /// Why an import must not be run. Once they are taken, it is run all the same.
    pub fn take_problems(&mut self) -> Vec<String> {
        self.opened
            .facts
            .rows
            .as_mut()
            .map(|rows| std::mem::take(&mut rows.problems))
            .unwrap_or_default()
    }

    /// Replays the records. `others` are given each chunk once the outputs have it.
    pub fn run(mut self, mut others: Sinks<'_>) -> Result<Outcome, ReplayError> {
        self.refuse_problems()?;
        if self.old.is_some() {
            return comparison::run(self);
        }
        let mut accounts = Accounts::open(&self.plan, self.title())?;
        let mut kept = Kept::open(&mut self)?;
        let mut sinks = RunSinks::new(&mut self, kept.as_ref())?;
        if let Some(kept) = &kept {
            kept.restore(&mut sinks.in_order(others.reborrow(), self.opened.receiver.as_mut()))?;
        }
        sinks.files.iter_mut().try_for_each(|file| file.open())?;
        if let Some(rejects) = sinks.rejects.as_ref().filter(|_| self.options.is_live) {
            sinks.collector.telling =
                Some((Arc::clone(&self.plan.on_notice), rejects.target().to_string()));
        }

        let Run { plan, opened, chain, options, rejects: choice, .. } = self;
        let Opened { mut source, mut receiver, facts, remarks, .. } = opened;
        let start = kept.as_mut().map(Kept::take_start);
        let mut store =
            |snapshot: &Snapshot| kept.iter_mut().try_for_each(|kept| kept.store(snapshot));
        let snapshots = start.map(|(start, every)| Snapshots { start, every, store: &mut store });
        let mut list = sinks.in_order(others.reborrow(), receiver.as_mut());
        let result = replay(&mut *source, &chain, &mut list, &options, snapshots);
        drop((list, source));
        let refused_requests = receiver.map(|receiver| receiver.finish()).unwrap_or_default();

        let stopped = Stopped::new(&sinks, &options, kept.as_ref());
        let outcome_of = |summary: &Summary, sinks: &mut RunSinks| Outcome {
            rejects: std::mem::take(&mut sinks.collector.kept),
            rejects_file: sinks
                .rejects
                .as_ref()
                .filter(|_| summary.counts.rejected > 0)
                .map(|it| it.target().to_string().into()),
            refused_requests: refused_requests.clone(),
            ..Outcome::new(summary, &chain)
        };
        let summary = match result {
            Ok(summary) => summary,
            Err(error) => {
                // An output that keeps part of the records is accounted for. The run's own error is
                // the one to report.
                if let Some(counts) = stopped.counts {
                    let mut summary = Summary::default();
                    summary.counts = counts;
                    let _ = accounts.publish_summary(&outcome_of(&summary, &mut sinks));
                }
                return Err(stopped.error(error));
            }
        };

        let mut outcome = outcome_of(&summary, &mut sinks);
        let totals = sinks.take_reports(&mut outcome, plan.shard.is_some());
        outcome.remarks = remarks();
        if summary.late > 0 {
            let late = thousands(summary.late);
            outcome.remarks.push(format!("{late} were out of order, and went without a wait"));
        }
        let limit = facts.rows.as_ref().and_then(|rows| rows.error_limit);
        outcome.tolerates_rejects = limit.is_some();
        let exceeded = limit.filter(|limit| limit.is_exceeded(&summary));

        // A run that stopped at a reject has stored no end, and will go on from its checkpoint.
        let is_whole = exceeded.is_none() && kept.as_ref().is_none_or(Kept::has_ended);
        accounts.seal(&outcome, totals.as_deref())?;
        publish(&mut sinks, others, is_whole, &choice)?;
        accounts.publish()?;
        if let Some(limit) = exceeded {
            return Err(too_many_rejects(limit, &plan, stopped).with_outcome(outcome));
        }
        let was_finished = kept.is_some_and(|kept| kept.finish(&plan));
        match if was_finished { Ok(()) } else { sinks.servers.finish() } {
            Ok(()) => Ok(outcome),
            Err(error) => Err(ReplayError::from(error).with_outcome(outcome)),
        }
    }

    pub(crate) fn refuse_problems(&mut self) -> Result<(), Error> {
        let mut problems = self.take_problems();
        if problems.is_empty() {
            return Ok(());
        }
        problems.push("nothing was imported; --preview shows what each column becomes".to_owned());
        Err(Error::setting(problems.join("\n")))
    }

    /// That of a report's page.
    pub(crate) fn title(&self) -> String {
        let (input, chain) = (&self.opened.facts.title, self.plan.chain_title.as_deref());
        match (&self.old, self.plan.baseline()) {
            (Some(old), _) => format!("{} → {input}", old.facts.title),
            _ if self.plan.check => format!("What the server would make of {input}"),
            (None, Some(Baseline::Chain(_))) => {
                format!("{} on {input}", chain.unwrap_or("Two chains"))
            }
            (None, _) => format!("What {} changes in {input}", chain.unwrap_or("the chain")),
        }
    }
}

/// Makes the results of the sinks appear. Unless the run `is_whole`, only its rejects do.
fn publish(
    sinks: &mut RunSinks,
    mut others: Sinks<'_>,
    is_whole: bool,
    choice: &Choice,
) -> Result<(), Error> {
    if !is_whole {
        sinks.files.clear();
    }
    let mut list = sinks.in_order(others.reborrow(), None);
    list.seal()?;
    list.publish()?;
    if let Some(outdated) = choice.outdated.as_deref().filter(|_| is_whole) {
        Rejects::remove(outdated)?;
    }
    sinks.rejects.iter().try_for_each(Rejects::remove_stale)
}

fn too_many_rejects(limit: ErrorLimit, plan: &Replay, stopped: Stopped) -> ReplayError {
    let withheld = plan.outputs.iter().find_map(|output| match &output.0 {
        Kind::To(Target::File(path)) => Some(path.display().to_string()),
        _ => None,
    });
    let error = Error::TooManyRejects { limit: limit.to_string(), withheld };
    match limit {
        ErrorLimit::Records(_) => stopped.error(error),
        // All the rows have been read, so there is no rest to go on with.
        ErrorLimit::Fraction(_) => error.into(),
    }
}

/// How a run can go on if it has failed.
struct Stopped {
    has_checkpoint: bool,
    delivered: Vec<Delivered>,
    /// The balance of the first output that keeps what it is given.
    counts: Option<sareplay_core::Counts>,
}

impl Stopped {
    fn new(sinks: &RunSinks, options: &Options, kept: Option<&Kept>) -> Stopped {
        let taken = sinks.taken();
        let counts = taken.first().map(|(.., taken)| taken.counts);
        let delivered = taken.into_iter().map(|(output, is_server, taken)| Delivered {
            output,
            is_server,
            records: taken.counts.written,
            position: taken.position.union(&options.skip),
        });
        let delivered =
            if kept.is_some() || options.is_live { Vec::new() } else { delivered.collect() };
        Stopped { has_checkpoint: kept.is_some(), delivered, counts }
    }

    fn error(self, error: Error) -> ReplayError {
        let can_go_on = self.has_checkpoint && !matches!(error, Error::Checkpoint(_));
        let error = ReplayError::from(error).with_delivered(self.delivered);
        if can_go_on { error.with_checkpoint() } else { error }
    }
}

impl RunSinks {
    /// Moves what they have found to `outcome`. Gives the totals of a shard's check, as JSON.
    fn take_reports(&mut self, outcome: &mut Outcome, is_shard: bool) -> Option<String> {
        outcome.changes = self.ledger.take().map(|ledger| ledger.finish());
        for lines in &mut self.lines {
            if let Lines::Memory(records) = lines {
                outcome.records = std::mem::take(records);
            }
        }
        let totals = self.checker.take()?.finish();
        let json = is_shard.then(|| serde_json::to_string(&totals).expect("they are JSON"));
        outcome.findings = Some(totals.into_report());
        json
    }
}

/// The options that do not depend on the input.
fn first_options(plan: &Replay) -> Options {
    let usual = Options::default();
    Options {
        threads: plan.threads.unwrap_or(usual.threads),
        limit: plan.limit,
        skip: plan.resume.clone(),
        pace: plan.pace,
        first_chunk: plan.shard.map_or(0, |shard| shard.share(1 << 31).start as u32),
        request: Arc::new(plan.request.clone()),
        clock: plan.clock.clone(),
        stop: Arc::clone(&plan.stop),
        ..usual
    }
}

pub(crate) fn options_for(mut options: Options, plan: &Replay, opened: &Opened) -> Options {
    if let Some(rows) = &opened.facts.rows {
        options.skip = options.skip.union(&Position::after(rows.skip));
        options.limit = options.limit.map(|limit| limit.saturating_add(rows.skip));
        options.tolerance = rows.tolerance;
    }
    // One worker is always waiting for the server.
    if !plan.sending.dry_run && plan.outputs.iter().any(|output| output.url().is_some()) {
        options.threads = options.threads.saturating_add(1);
    }
    options.takes_fingerprints = plan.outputs.iter().any(Output::is_lasting);
    options.is_live = plan.input.is_live();
    options
}

/// What `output` is for this input.
fn settle(output: &Output, opened: &Opened) -> Result<Output, Error> {
    match &output.0 {
        Kind::OfJob => {
            let own = opened.facts.rows.as_ref().and_then(|rows| rows.output.clone());
            own.ok_or_else(|| Error::setting("only a job has an output of its own"))
        }
        Kind::To(target) if opened.facts.nature.is_growing() => {
            Ok(Output(Kind::To(target.clone().appended())))
        }
        _ => Ok(output.clone()),
    }
}

/// The chain of `plan`, with the stages of its input, and beside the old chain if there is one.
pub(crate) fn whole_chain(plan: &Replay, opened: &Opened) -> Chain {
    let after_input = |chain: &Chain| {
        let mut whole = Chain::new();
        whole.stages = [&opened.facts.stages[..], &chain.stages].concat();
        whole
    };
    let mut chain = match plan.baseline() {
        Some(Baseline::Chain(old)) => Chain::forked(after_input(old), after_input(&plan.chain)),
        _ => after_input(&plan.chain),
    };
    if opened.facts.nature == Nature::Requests {
        chain.stages.push(sareplay_processors::inspection(plan.limits.clone()));
    }
    chain
}

/// The files that the plan names for writing and, if that is settled, its `rejects`.
fn files_written(plan: &Replay, rejects: Option<&Choice>) -> Vec<Written> {
    let own = plan.checkpoint.iter().flat_map(|checkpoint| checkpoint.files(plan.outputs.len()));
    let mut written = Vec::from_iter(own.map(|path| ("checkpoint", Target::new(&path))));
    written.extend(plan.outputs.iter().filter_map(|it| Some(("output", it.target(&plan.clock)?))));
    match (rejects, &plan.rejects) {
        (Some(choice), _) => {
            written.extend(choice.file.clone().map(|file| ("rejects file", file.target)))
        }
        (None, RejectsTo::File(path)) => written.push(("rejects file", Target::new(path))),
        (None, _) => {}
    }
    written.extend(plan.summary.iter().map(|path| ("summary", Target::new(path))));
    written.extend(plan.report.iter().map(|path| ("report", Target::new(path))));
    written.extend(plan.also_written.iter().map(|(role, path)| (*role, Target::new(path))));
    written
}
