//! Has the engine replay the records, and then makes the results appear.

use std::sync::Arc;

use sareplay_engine::{Chain, Error, Options, Sinks, Snapshot, Snapshots, Source, Summary, replay};
use sareplay_report::profile::Profile;
use sareplay_report::text::thousands;
use sareplay_writer::{Rejects, Routes};
use serde_json::value::{RawValue, to_raw_value};

use super::Run;
use super::stopped::Stopped;
use crate::accounts::Accounts;
use crate::checkpoint::OpenCheckpoint;
use crate::older::{Older, ProfilePart, scope};
use crate::rejects::Choice;
use crate::reload::Reloading;
use crate::sinks::{Lines, RunSinks};
use crate::source::{Opened, Receiver};
use crate::{Outcome, Replay, ReplayError, comparison, unused};

impl Run {
    /// Replays the records. `others` are given each chunk once the outputs have it.
    pub fn run(mut self, mut others: Sinks<'_>) -> Result<Outcome, ReplayError> {
        self.refuse_problems()?;
        if self.old.is_some() {
            return comparison::run(self);
        }
        let mut accounts = Accounts::open(&self)?;
        let older = self.older.take().map(Older::into_profile).transpose()?;
        let mut kept = OpenCheckpoint::open(&mut self)?;
        let mut sinks = self.open_sinks(kept.as_ref(), others.reborrow())?;
        let Replay { metrics, monitor, on_notice, .. } = &self.plan;
        let _status = metrics.as_deref().map(|it| monitor.serve(it, on_notice)).transpose()?;
        let reloading = Reloading::start(&self)?;

        let Run { plan, opened, chain, options, rejects: choice, .. } = self;
        let Opened { mut source, mut receiver, facts, remarks, .. } = opened;
        let list = sinks.in_order(others.reborrow(), receiver.as_mut());
        let result = replay_from(kept.as_mut(), &mut *source, &chain, list, &options, &reloading);
        // The last requests may yet fail. An error of the run itself came first.
        let landed = sinks.servers.land();
        let result = result.and_then(|summary| landed.map(|()| summary));
        drop((source, reloading));
        let chain = sinks.collector.chain.clone();
        let refused_requests = receiver.map(|receiver| receiver.finish()).unwrap_or_default();

        let stopped = Stopped::new(&mut sinks, &options, kept.as_ref());
        let summary = match result {
            Ok(summary) => summary,
            Err(error) => {
                // An output that keeps part of the records is accounted for. The run's own error is
                // the one to report.
                if let Some(summary) = stopped.summary() {
                    let (outcome, traffic) =
                        (sinks.outcome(&summary, &chain), sinks.servers.traffic());
                    let _ =
                        accounts.publish_summary(&Outcome { refused_requests, traffic, ..outcome });
                }
                return Err(stopped.error(error));
            }
        };

        let error_limit = facts.rows.as_ref().and_then(|rows| rows.error_limit);
        let mut outcome = Outcome {
            refused_requests,
            remarks: remarks(),
            is_at_limit: options
                .limit
                .is_some_and(|it| summary.counts.read + summary.skipped >= it),
            tolerates_rejects: error_limit.is_some(),
            ..sinks.outcome(&summary, &chain)
        };
        sinks.servers.conclude(&mut outcome)?;
        if summary.late > 0 {
            let late = thousands(summary.late);
            outcome.remarks.push(format!("{late} were out of order, and went without a wait"));
        }
        // What one shard lacks, another may have.
        if plan.shard.is_none() {
            outcome.remarks.extend(unused::remarks(&outcome.stages, &plan.chain));
            outcome.remarks.extend(sinks.routes.iter().filter_map(Routes::remark));
        }
        let totals = sinks.take_reports(&mut outcome, older, &plan);
        let exceeded = error_limit.filter(|limit| limit.is_exceeded(&summary));

        // A run that stopped at a reject has stored no end, and will go on from its checkpoint.
        let is_whole = exceeded.is_none() && kept.as_ref().is_none_or(OpenCheckpoint::has_ended);
        accounts.seal(&outcome, totals.as_deref())?;
        publish(&mut sinks, others, is_whole, &choice)?;
        accounts.publish()?;
        if let Some(limit) = exceeded {
            return Err(stopped.too_many_rejects(limit, &plan).with_outcome(outcome));
        }
        let was_finished = kept.is_some_and(|kept| kept.finish(&plan));
        match if was_finished { Ok(()) } else { sinks.servers.finish() } {
            Ok(()) => Ok(outcome),
            Err(error) => Err(ReplayError::from(error).with_outcome(outcome)),
        }
    }

    /// Makes the sinks, as they were at the checkpoint if there is one.
    fn open_sinks(
        &mut self,
        kept: Option<&OpenCheckpoint>,
        mut others: Sinks<'_>,
    ) -> Result<RunSinks, Error> {
        let mut sinks = RunSinks::new(self, kept)?;
        if let Some(kept) = kept {
            kept.restore(&mut sinks.in_order(others.reborrow(), self.opened.receiver.as_mut()))?;
        }
        sinks.files.iter_mut().try_for_each(|file| file.open())?;
        let unsynced = self.opened.receiver.as_ref().map(Receiver::unsynced);
        sinks.servers.start_forwarding(&self.plan, unsynced)?;
        if let Some(rejects) = sinks.rejects.as_ref().filter(|_| self.plan.input.is_live()) {
            sinks.collector.telling =
                Some((Arc::clone(&self.plan.on_notice), rejects.target().to_string()));
        }
        Ok(sinks)
    }
}

/// Replays from where the checkpoint is, and keeps it up to date.
fn replay_from(
    checkpoint: Option<&mut OpenCheckpoint>,
    source: &mut dyn Source,
    chain: &Chain,
    mut sinks: Sinks<'_>,
    options: &Options,
    reloading: &Reloading,
) -> Result<Summary, Error> {
    let Some(kept) = checkpoint else { return replay(source, chain, &mut sinks, options, None) };
    let (start, every) = kept.take_start();
    let store = &mut |snapshot: &Snapshot| {
        if let Some(stages) = reloading.take_hashes() {
            kept.set_stages(stages);
        }
        kept.store(snapshot)
    };
    replay(source, chain, &mut sinks, options, Some(Snapshots { start, every, store }))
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
        sinks.tables.clear();
        sinks.routes.clear();
    }
    let mut list = sinks.in_order(others.reborrow(), None);
    list.seal()?;
    list.publish()?;
    if let Some(outdated) = choice.outdated.as_deref().filter(|_| is_whole) {
        Rejects::remove(outdated)?;
    }
    sinks.rejects.iter().try_for_each(Rejects::remove_stale)
}

impl RunSinks {
    /// The counts of `summary`, with the rejects that have been collected.
    fn outcome(&mut self, summary: &Summary, chain: &Chain) -> Outcome {
        let file = self.rejects.as_ref().filter(|_| summary.counts.rejected > 0);
        Outcome {
            rejects_file: file.map(|it| it.target().to_string().into()),
            rejects: std::mem::take(&mut self.collector.kept),
            ..Outcome::new(summary, chain)
        }
    }

    /// Moves what they have found to `outcome`. A part of several gives its totals too.
    fn take_reports(
        &mut self,
        outcome: &mut Outcome,
        older: Option<(String, Profile)>,
        plan: &Replay,
    ) -> Option<Box<RawValue>> {
        outcome.changes = self.ledger.take().map(|ledger| ledger.finish());
        for lines in &mut self.lines {
            if let Lines::Memory(records) = lines {
                outcome.records = std::mem::take(records);
            }
        }
        let (mut json, is_shard) = (None, plan.shard.is_some());
        if let Some(totals) = self.checker.take().map(|checker| checker.finish()) {
            json = is_shard.then(|| to_raw_value(&totals));
            outcome.findings = Some(totals.into_findings());
        }
        if let Some(totals) = self.profiler.take().map(|profiler| profiler.finish()) {
            let part = ProfilePart { totals, scope: scope(plan), older };
            json = is_shard.then(|| to_raw_value(&part));
            outcome.profile = Some(part.into_profile(outcome.counts.rejected, plan.is_part()));
        }
        json.map(|json| json.expect("totals are JSON"))
    }
}
