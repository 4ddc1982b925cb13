use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context as _, Result};
use clap::Args;
use sareplay_engine::Options;
use sareplay_importer::{ErrorLimit, JobSettings, Surroundings};
use sareplay_reader::Progress;
use sareplay_writer::{Rate, Throttle};

use crate::cli::flow::{Flow, Output, Replaying};
use crate::cli::{Context, Outcome};

/// Run a job of the Sensors Data Writer, from DataWorks or DataX
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay job orders.json -Dbizdate=20250101 -o out.jsonl")]
pub struct Job {
    /// The job file
    file: PathBuf,

    /// Where the records go, in place of the job's sdkDataAddress
    #[arg(short, long, value_name = "FILE|URL")]
    output: Option<PathBuf>,

    /// The value of a variable; may be repeated
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    define: Vec<String>,

    /// Variables as DataX takes them: "-Dname=value -Dother=value"
    #[arg(short, long, value_name = "DEFINITIONS", allow_hyphen_values = true)]
    params: Vec<String>,

    /// The database of a DataWorks datasource [default: $SAREPLAY_DATASOURCE_<NAME>]
    #[arg(long, value_name = "NAME=URL")]
    datasource: Vec<String>,

    /// Read the rows in this rejects file, in place of the job's reader
    #[arg(long, value_name = "FILE")]
    from_rejects: Option<PathBuf>,

    /// Do not set time_free, so that the server's limit on the age of events holds
    #[arg(long, conflicts_with = "time_free")]
    no_time_free: bool,

    /// Have the server validate each record, and store none
    #[arg(long)]
    debug: bool,

    /// Stop after this many rows
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    #[command(flatten)]
    replaying: Replaying,
}

impl Job {
    pub(in crate::cli) fn run(mut self, context: &Context<'_>) -> Result<Outcome> {
        let (started, options) = (Instant::now(), self.replaying.options(self.limit, context));
        let chain = context.chain(self.replaying.chain.as_deref())?;
        let job = sareplay_importer::Job::load(&self.file, &self.settings()?, &options.clock)?;
        let output = match &self.output {
            Some(name) => Output::named(name)?,
            None if job.writes_files => Output::Daily(job.address.clone().into()),
            None => Output::named(Path::new(&job.address))?,
        };
        if let (Output::Server(_), Some(channels)) = (&output, job.speed.channels) {
            self.replaying.sending.connections.get_or_insert(channels.get().min(256) as u16);
        }
        let rate = Rate { records: job.speed.records, bytes: job.speed.bytes };
        let (throttle, error_limit) =
            (Throttle::new(rate, Arc::clone(&options.stop)), job.error_limit);
        let tolerance =
            if let Some(ErrorLimit::Records(most)) = error_limit { Some(most) } else { None };

        let progress = Progress::default();
        let around = Surroundings { folder: Path::new(""), options: &options, progress: &progress };
        let output = output.debugged(self.debug)?;
        let opened = job.open(self.from_rejects.as_deref(), around)?;
        let flow = Flow {
            progress,
            title: self.file.display().to_string(),
            recipe: format!(
                "{:?}",
                (std::fs::read(&self.file)?, &self.define, &self.params, self.no_time_free)
            ),
            settings: vec![self.file.clone()],
            error_limit,
            started,
            ..Flow::new(opened, chain, output, Options { tolerance, ..options })
        };
        let summary = self.replaying.run(flow, throttle)?;
        Ok(Outcome::findings_if(summary.counts.rejected > 0 && error_limit.is_none()))
    }

    /// Errors do not quote a value, which may be a password.
    fn settings(&self) -> Result<JobSettings> {
        let pair = |text: &str| {
            text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        let mut variables = Vec::new();
        for params in &self.params {
            let words = shlex::split(params).context("--params has a quote that is not closed")?;
            variables.extend(words.iter().map(|word| word.strip_prefix("-D").and_then(pair)));
        }
        variables.extend(self.define.iter().map(|text| pair(text)));
        let datasources = self.datasource.iter().map(|text| pair(text)).collect::<Option<_>>();
        Ok(JobSettings {
            variables: variables
                .into_iter()
                .collect::<Option<_>>()
                .context("give each variable as -DNAME=VALUE")?,
            datasources: datasources.context("give a datasource as --datasource NAME=URL")?,
            keeps_time_window: self.no_time_free,
        })
    }
}
