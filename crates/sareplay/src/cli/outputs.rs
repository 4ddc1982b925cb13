//! The files that account for a run: its rejects, its summary and its report.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use sareplay_core::Counts;
use sareplay_engine::{Chain, Error, Options, Summary};
use sareplay_reader::{Input, Shard};
use sareplay_writer::{Destination, Records, Rejects, Target};

use super::flags::Accounting;
use super::flow::Output;
use super::{overlap, summary};

/// What a command reads and writes, apart from these files.
pub struct Job<'a> {
    pub inputs: &'a [Input],
    pub settings: &'a [Option<&'a Path>],
    pub output: Option<&'a Output>,
    pub chain: &'a Chain,
    pub options: &'a Options,
}

/// They are opened before the run, so that a wrong name does not waste it.
pub struct Outputs {
    pub rejects: Rejects,
    /// Whether the report is to be a page.
    pub is_html: bool,
    /// The part of the input that they are about.
    pub shard: Option<Shard>,
    summary: Option<Destination>,
    report: Option<Destination>,
    chain: Chain,
}

impl Outputs {
    pub fn open(flags: &Accounting, job: Job<'_>) -> Result<Outputs> {
        let target = |path: &Option<PathBuf>| path.as_deref().map(Target::new);
        // The records of an earlier run are still there, so its rejects must stay too.
        let is_lasting = matches!(
            job.output,
            Some(Output::To(Target::Appended(_)) | Output::Daily(_) | Output::Server(_))
        );
        let rejects = target(&flags.rejects)
            .map(|it| if is_lasting { it.appended() } else { it })
            .unwrap_or_else(|| default_rejects(job.output, job.options));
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
        overlap::refuse(job.inputs, job.settings, &all)?;
        let is_streaming =
            !matches!(job.output, None | Some(Output::Nowhere | Output::To(Target::File(_))));
        Ok(Outputs {
            rejects: Rejects::new(rejects, job.chain.names()).immediate(is_streaming),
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
        let summary = || label(summary::to_json(summary, &self.chain, &self.rejects));
        let written = [
            self.summary.take().map(|file| file.write_last(summary().as_bytes())).transpose()?,
            self.report
                .take()
                .map(|file| file.write_last(label(report(self.is_html)).as_bytes()))
                .transpose()?,
        ];
        // An output without its rejects would look whole.
        self.rejects.finish()?;
        records.map(Records::finish).transpose()?;
        written.into_iter().flatten().try_for_each(|mut file| file.finish())
    }

    /// For a run that failed after part of it had been delivered. It has no report.
    pub fn finish_early(&mut self, counts: Counts) -> Result<(), Error> {
        let mut summary = Summary::default();
        summary.counts = counts;
        let json = summary::to_json(&summary, &self.chain, &self.rejects);
        self.summary.take().map_or(Ok(()), |file| file.write_whole(json.as_bytes()))
    }

    /// Prints `counts` with the rejects and the time, and then what else the user should know.
    pub fn print(&self, counts: &[(u64, &str)], summary: &Summary, started: std::time::Instant) {
        summary::print(counts, summary, (&self.chain, &self.rejects), started.elapsed());
    }
}

/// Not beside a daily file, where LogAgent would take the rejects for records.
fn default_rejects(output: Option<&Output>, options: &Options) -> Target {
    let beside = |path: &Path, infix: &str| {
        let mut name = path.as_os_str().to_owned();
        name.push(format!("{infix}.rejects.jsonl"));
        PathBuf::from(name)
    };
    match output {
        Some(Output::To(Target::File(path))) => return Target::new(&beside(path, "")),
        // The file keeps the records of earlier runs, so their rejects must be kept too.
        Some(Output::To(Target::Appended(path))) => {
            let infixes =
                [String::new()].into_iter().chain((2..).map(|number| format!(".{number}")));
            return first_free(infixes.map(|infix| beside(path, &infix)));
        }
        _ => {}
    }
    let date = options.clock.now().strftime("%Y%m%d-%H%M%S").to_string();
    // The process ID keeps apart the runs of one pipeline.
    first_free(
        (std::process::id()..).map(|id| format!("sareplay-{date}-{id}.rejects.jsonl").into()),
    )
}

fn first_free(mut names: impl Iterator<Item = PathBuf>) -> Target {
    Target::File(names.find(|name| !name.exists()).expect("numbers do not run out"))
}
