//! The files that account for a run: its rejects, its summary and its report.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use sareplay_core::Counts;
use sareplay_engine::{Chain, Error, Options, Summary};
use sareplay_reader::{Input, Shard};
use sareplay_writer::{Destination, Records, Rejects, Target};

use super::flags::Accounting;
use super::flow::Output;
use super::notices::Refusals;
use super::rejects_file::RejectsFile;
use super::{overlap, summary};

/// What a command reads and writes, apart from these files.
pub struct Job<'a> {
    pub inputs: &'a [Input],
    /// The other files that it reads, apart from those of the chain's stages.
    pub settings: &'a [Option<&'a Path>],
    pub output: Option<&'a Output>,
    pub chain: &'a Chain,
    pub options: &'a Options,
}

impl Job<'_> {
    /// Every file that it reads.
    pub fn files_read(&self) -> Vec<Input> {
        overlap::files_read(self.inputs, self.settings, self.chain)
    }
}

/// They are opened before the run, so that a wrong name does not waste it.
pub struct Outputs {
    pub rejects: Rejects,
    /// Whether the report is to be a page.
    pub is_html: bool,
    /// The part of the input that they are about.
    pub shard: Option<Shard>,
    /// The requests that a receiver has not taken.
    pub refusals: Arc<Refusals>,
    outdated_rejects: Option<PathBuf>,
    summary: Option<Destination>,
    report: Option<Destination>,
    chain: Chain,
}

impl Outputs {
    pub fn open(flags: &Accounting, job: Job<'_>) -> Result<Outputs> {
        let target = |path: &Option<PathBuf>| path.as_deref().map(Target::new);
        let RejectsFile { target: rejects, private_folder, outdated } =
            RejectsFile::choose(flags.rejects.as_deref(), &job)?;
        let (summary, report) = (target(&flags.summary), target(&flags.report));
        let is_html = match &report {
            Some(Target::File(path)) => match path.extension().map(|it| it.to_ascii_lowercase()) {
                Some(extension) if extension == "json" => false,
                Some(extension) if extension == "html" || extension == "htm" => true,
                _ => bail!("the report {} must end in .json or .html", path.display()),
            },
            _ => false,
        };
        let output = job.output.and_then(|output| output.target(job.options));
        let all = [
            ("output", output.as_ref()),
            ("rejects file", Some(&rejects)),
            ("summary", summary.as_ref()),
            ("report", report.as_ref()),
        ];
        let read = job.files_read();
        overlap::refuse(&read, &all)?;
        let is_streaming =
            !matches!(job.output, None | Some(Output::Nowhere | Output::To(Target::File(_))));
        Ok(Outputs {
            rejects: Rejects::new(rejects, job.chain)
                .immediate(is_streaming)
                .in_private(private_folder),
            refusals: Arc::default(),
            outdated_rejects: outdated
                .filter(|path| overlap::find(&read, &Target::new(path)).is_none()),
            is_html,
            shard: None,
            summary: summary.map(Destination::open).transpose()?,
            report: report.map(Destination::open).transpose()?,
            chain: job.chain.clone(),
        })
    }

    pub fn has_report(&self) -> bool {
        self.report.is_some()
    }

    /// Whether a summary or a report has been asked for.
    pub fn has_accounts(&self) -> bool {
        self.summary.is_some() || self.has_report()
    }

    /// Makes these files appear, and the `records` with them. `report` is asked for the report, as
    /// a page or else as JSON.
    pub fn finish(
        &mut self,
        records: Option<Records>,
        summary: &Summary,
        report: impl FnOnce(bool) -> String,
    ) -> Result<(), Error> {
        let shard = self.shard.filter(|shard| shard.all().nth(1).is_some());
        let label = |json: String| match shard.zip(json.strip_prefix('{')) {
            Some((shard, members)) => format!("{{\n  \"shard\": \"{shard}\",{members}"),
            None => json,
        };
        let summary =
            || label(summary::to_json(summary, &self.chain, &self.rejects, &self.refusals));
        let written = [
            self.summary.take().map(|file| file.write_last(summary().as_bytes())).transpose()?,
            self.report
                .take()
                .map(|file| file.write_last(label(report(self.is_html)).as_bytes()))
                .transpose()?,
        ];
        let mut records = records.map(Records::seal).transpose()?;
        // An output without its rejects would look whole.
        self.rejects.finish(records.as_ref().is_some_and(Destination::is_durable))?;
        if let Some(records) = &mut records {
            records.finish()?;
            self.outdated_rejects.as_deref().map(Rejects::remove).transpose()?;
        }
        self.rejects.remove_stale()?;
        written.into_iter().flatten().try_for_each(|mut file| file.finish())
    }

    /// For a run that failed after part of it had been delivered. It has no report.
    pub fn finish_early(&mut self, counts: Counts) -> Result<(), Error> {
        let mut summary = Summary::default();
        summary.counts = counts;
        let json = summary::to_json(&summary, &self.chain, &self.rejects, &self.refusals);
        self.summary.take().map_or(Ok(()), |file| file.write_whole(json.as_bytes()))
    }

    /// Prints `counts` with the rejects and the time, and then what else the user should know.
    pub fn print(&self, counts: &[(u64, &str)], summary: &Summary, started: std::time::Instant) {
        summary::print(counts, summary, (&self.chain, &self.rejects), started.elapsed());
        summary::print_refusals(&self.refusals);
    }
}
