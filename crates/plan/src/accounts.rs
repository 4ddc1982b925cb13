//! The files that account for a run: its summary, its report, and a tracking plan.

use std::path::Path;

use sareplay_engine::Error;
use sareplay_reader::Shard;
use sareplay_report::{Account, Format, Place, RejectedRecord, Report, ShardLabel, Subject};
use sareplay_writer::{Destination, Target};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use crate::checkpoint::hash_of_stage;
use crate::summary_file::SummaryFile;
use crate::{Outcome, Run};

/// They are opened before the run, so that a wrong name does not waste it.
pub struct Accounts {
    summary: Option<Destination>,
    report: Option<Destination>,
    tracking_plan: Option<Destination>,
    format: Format,
    title: String,
    /// The part of the input that they are about, if it is one of several.
    shard: Option<ShardLabel>,
    limit: Option<u64>,
    is_resumed: bool,
}

impl Accounts {
    pub fn open(run: &Run) -> Result<Accounts, Error> {
        let plan = &run.plan;
        let open = |path: &Path| Destination::open(Target::new(path));
        let save_plan = plan.profile.as_ref().and_then(|it| it.save_plan.as_deref());
        Ok(Accounts {
            format: plan.report.as_deref().map_or(Ok(Format::Json), format_of)?,
            summary: plan.summary.as_deref().map(open).transpose()?,
            report: plan.report.as_deref().map(open).transpose()?,
            tracking_plan: save_plan.map(open).transpose()?,
            title: run.title(),
            shard: plan
                .shard
                .filter(|_| plan.is_part())
                .map(|shard| label(shard, run))
                .transpose()?,
            limit: plan.limit,
            is_resumed: !plan.resume.is_start(),
        })
    }

    /// Writes them, so that only [`Accounts::publish`] is left. `totals` is what a shard's report
    /// keeps for `merge`.
    pub fn seal(&mut self, outcome: &Outcome, totals: Option<&RawValue>) -> Result<(), Error> {
        if let Some(file) = self.summary.take() {
            let json = SummaryFile::of(outcome, self.shard.clone()).to_json();
            self.summary = Some(file.write_last(json.as_bytes())?);
        }
        if let Some((file, profile)) = self.tracking_plan.take().zip(outcome.profile.as_ref()) {
            self.tracking_plan =
                Some(file.write_last(sareplay_profile::tracking_plan(profile)?.as_bytes())?);
        }
        let subject = (outcome.load.as_ref().map(Subject::Load))
            .or(outcome.profile.as_ref().map(Subject::Profile))
            .or(outcome.findings.as_ref().map(Subject::Findings))
            .or(outcome.changes.as_ref().map(Subject::Changes));
        if let Some((file, subject)) = self.report.take().zip(subject) {
            let (account, shard) = (Some(&self.account(outcome)), self.shard.clone());
            let report = Report { title: &self.title, subject, account, shard, totals };
            self.report = Some(file.write_last_with(|out| report.write(self.format, out))?);
        }
        Ok(())
    }

    pub fn publish(self) -> Result<(), Error> {
        let files = [self.summary, self.report, self.tracking_plan];
        files.into_iter().flatten().try_for_each(|mut file| file.finish())
    }

    /// For a run that failed, and so has no report.
    pub fn publish_summary(mut self, outcome: &Outcome) -> Result<(), Error> {
        (self.report, self.tracking_plan) = (None, None);
        self.seal(outcome, None)?;
        self.publish()
    }

    fn account(&self, outcome: &Outcome) -> Account {
        let rejects =
            outcome.rejects.iter().take(Account::MAX_REJECTS).map(|reject| RejectedRecord {
                place: Place { file: reject.file.clone(), line: reject.line },
                stage: reject.stage.clone(),
                reason: reject.reason.clone(),
                start: reject.start.clone(),
            });
        Account {
            counts: outcome.counts,
            limit: self.limit.filter(|_| outcome.is_at_limit),
            resumed: self.is_resumed,
            rejects: rejects.collect(),
            remarks: outcome.remarks.clone(),
        }
    }
}

/// Machines may have the files under other paths, so those are known by their sizes.
fn label(shard: Shard, run: &Run) -> Result<ShardLabel, Error> {
    let sizes = Vec::from_iter(run.opened.facts.files.iter().map(|file| file.size()));
    let stages = run.plan.chain.stages.iter().map(hash_of_stage).collect::<Result<Vec<_>, _>>()?;
    let whole =
        serde_json::to_vec(&(sizes, stages, &run.plan.input.selection)).expect("it is JSON");
    Ok(ShardLabel { shard: shard.to_string(), of: format!("{:016x}", xxh3_64(&whole)) })
}

/// That of the report at `path`. A stream whose name says nothing gets JSON.
pub fn format_of(path: &Path) -> Result<Format, Error> {
    match (Format::of(path), Target::new(path)) {
        (Some(format), _) => Ok(format),
        (None, Target::File(_)) => Err(Error::setting(format!(
            "the report {} must end in .json, .html or .md",
            path.display()
        ))),
        (None, _) => Ok(Format::Json),
    }
}
