use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use jiff::{Timestamp, civil};
use sareplay_engine::{Concurrency, Options, Stage};
use sareplay_importer::Opened;
use sareplay_reader::{LogAgent, Paced, Progress, Shard, WithAccessLogs};
use sareplay_report::terminal::thousands;
use sareplay_writer::Target;

use crate::cli::flags::Reading;
use crate::cli::flow::{Flow, Output, Replaying};
use crate::cli::following::{Live, Surroundings};
use crate::cli::sending::Projects;
use crate::cli::{Context, Outcome, name_all};

/// Replay logs through a chain of processors
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay run logs --chain chain.toml -o out.jsonl --diff")]
pub struct Run {
    /// Files, directories, globs, or - for standard input; plain, gzip, zstd or bzip2
    #[arg(value_name = "INPUT", required_unless_present = "logagent")]
    inputs: Vec<PathBuf>,

    /// Where the records go; .gz and .zst compress [default: standard output, unless --diff]
    #[arg(short, long, value_name = "FILE|URL")]
    output: Option<PathBuf>,

    /// Have the server validate each record, and store none
    #[arg(long)]
    debug: bool,

    /// Drop the records before this time, such as 2025-01-01 or 2025-01-01T08:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Drop the records from this time on
    #[arg(long, value_name = "TIME")]
    until: Option<String>,

    /// Go N times as fast as the records happened
    #[arg(long, value_name = "N", value_parser = speed, conflicts_with_all = ["checkpoint", "follow"])]
    pace: Option<f64>,

    /// Read only part I of N, counted from 1; the N outputs joined in order are the whole
    #[arg(long, value_name = "I/N", conflicts_with_all = ["limit", "logagent", "follow", "start", "stop"])]
    shard: Option<Shard>,

    #[command(flatten)]
    replaying: Replaying,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    live: Live,
}

impl Run {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let (started, progress) = (Instant::now(), Progress::default());
        if self.live.follow {
            context.interrupt.ignore_hangup()?;
        }
        let mut chain = context.chain(self.replaying.chain.as_deref())?;
        let (output, options) =
            (self.output()?, self.replaying.options(self.reading.limit, context));
        if let Some(stage) = chain.stages.iter().find(|it| it.concurrency == Concurrency::Ordered)
            && self.shard.is_some()
        {
            bail!(
                "stage `{}` must see every record, so it cannot run in shards; run it over their joined output",
                stage.name
            );
        }
        let agent = self.live.logagent.as_deref().map(LogAgent::load).transpose()?;
        let of_source = agent.as_ref().and_then(|agent| agent.project.clone());
        let project = of_source.as_deref().map(|name| project_stage(name, context)).transpose()?;
        chain.stages.splice(..0, self.time_stage(&options)?.into_iter().chain(project));

        let title = agent.as_ref().map_or_else(|| name_all(&self.inputs), LogAgent::describe);
        let settings = self.live.logagent.clone().into_iter();
        let settings = settings.chain(agent.as_ref().map(LogAgent::context_file)).collect();
        let opened = self.open(agent, &output, &options, progress.clone())?;
        let flow = Flow {
            progress,
            recipe: format!("{title} {} {:?}", self.reading.encoding.name(), self.shard),
            title,
            is_live: self.live.follow,
            shard: self.shard,
            settings,
            projects: Projects { named: None, of_source },
            started,
            ..Flow::new(self.paced(opened), chain, output, options)
        };
        Ok(Outcome::findings_if(self.replaying.run(flow, ())?.counts.rejected > 0))
    }

    fn output(&self) -> Result<Output> {
        let is_growing =
            self.live.follow || (self.live.is_wanted() && self.replaying.checkpointing.is_on());
        match self.output.as_deref().map(Output::named).transpose()? {
            Some(Output::To(target)) if is_growing => Output::To(target.appended()),
            Some(output) => output,
            None if self.replaying.diff => Output::Nowhere,
            None => Output::To(Target::Stdout),
        }
        .debugged(self.debug)
    }

    fn open(
        &self,
        agent: Option<LogAgent>,
        output: &Output,
        options: &Options,
        progress: Progress,
    ) -> Result<Opened> {
        if self.live.is_wanted() {
            let around = Surroundings {
                options,
                encoding: self.reading.encoding,
                progress,
                is_continued: self.replaying.checkpointing.is_on(),
                written: self.replaying.files().into_iter().chain(self.output.clone()).collect(),
            };
            return self.live.open(self.inputs.clone(), agent, around);
        }
        let inputs = sareplay_reader::expand(&self.inputs)?;
        let own = self.shard.map(|shard| shard.of(&inputs, self.reading.encoding)).transpose()?;
        let reader = self.reading.reader(own.as_ref().unwrap_or(&inputs)).with_progress(progress);
        // All the connections wait for the slowest at the end of each chunk.
        let reader =
            if let Output::Server(_) = output { reader.chunk_size(1 << 20) } else { reader };
        Ok(Opened::new(WithAccessLogs(reader), inputs))
    }

    fn paced(&self, opened: Opened) -> Opened {
        let Some(speed) = self.pace else { return opened };
        let late = Arc::new(AtomicU64::new(0));
        let source = Box::new(Paced::new(opened.source, speed, Arc::clone(&late)));
        let remarks = Box::new(move || match late.load(Ordering::Relaxed) {
            0 => Vec::new(),
            late => vec![format!("{} were out of order, and went without a wait", thousands(late))],
        });
        Opened { source, remarks, ..opened }
    }

    fn time_stage(&self, options: &Options) -> Result<Option<Stage>> {
        let read = |text: &String| {
            let local = || {
                text.parse::<civil::DateTime>().and_then(|it| options.clock.zone().to_timestamp(it))
            };
            let time = text
                .parse::<Timestamp>()
                .or_else(|_| local())
                .ok()
                .map(|it| it.as_millisecond() as f64);
            time.with_context(|| {
                format!("`{text}` is no time; give one as in 2025-01-01 or 2025-01-01T08:00:00Z")
            })
        };
        let [since, until] =
            [&self.since, &self.until].map(|text| text.as_ref().map(read).transpose());
        let range = since?.unwrap_or(f64::MIN)..until?.unwrap_or(f64::MAX);
        ensure!(!range.is_empty(), "--since must be before --until");
        Ok((self.since.is_some() || self.until.is_some())
            .then(|| sareplay_processors::time_range(range)))
    }
}

/// LogAgent's `project` overwrites every record's.
fn project_stage(name: &str, context: &Context<'_>) -> Result<Stage> {
    let name = serde_json::to_string(name)?;
    let text = format!(
        "[[stage]]\nuse = 'set'\nname = 'project'\nbatch_size = 1\nfields.project = {name}"
    );
    Ok(context.load(&text)?.stages.remove(0))
}

fn speed(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|speed: &f64| speed.is_finite() && *speed > 0.0)
        .ok_or("give a number above 0")
}
