//! The flags that commands share, so that they are spelt alike everywhere. Each group sets its
//! fields of the plan, and decides nothing.

mod selection;
mod sending;
mod source;

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::Args;
use jiff::tz::TimeZone;
use sareplay_core::{Clock, Request};
use sareplay_engine::Position;
use sareplay_plan::{Checkpoint, RejectsTo, Replay};
use sareplay_reader::Shard;

pub use self::selection::{Filter, Selection};
pub use self::sending::{Requests, Sending};
pub use self::source::{Listening, Mapping, Source, Variables};
use super::Context;

/// The flags of every command that replays records.
#[derive(Args)]
pub struct Replaying {
    #[command(flatten)]
    portion: Portion,

    #[command(flatten)]
    running: Running,

    #[command(flatten)]
    checkpointing: Checkpointing,

    /// Serve /health and /metrics on this port of loopback, or on HOST:PORT
    #[arg(long, value_name = "ADDRESS", help_heading = "Running")]
    metrics: Option<String>,
}

impl Replaying {
    pub fn apply(&self, plan: &mut Replay) -> Result<()> {
        let Portion { limit, resume, pace, shard } = &self.portion;
        (plan.limit, plan.pace, plan.shard) = (*limit, *pace, *shard);
        plan.resume = resume.clone().unwrap_or_default();
        let Checkpointing { checkpoint, checkpoint_every, accept_changes } = &self.checkpointing;
        plan.checkpoint = checkpoint.as_ref().map(Checkpoint::new);
        if let Some(checkpoint) = &mut plan.checkpoint {
            (checkpoint.every, checkpoint.accept_changes) = (*checkpoint_every, *accept_changes);
        }
        plan.metrics.clone_from(&self.metrics);
        self.running.apply(plan)
    }

    pub fn threads(&self) -> Option<NonZero<usize>> {
        self.running.threads
    }
}

#[derive(Args)]
#[command(next_help_heading = "Which records, and how fast")]
struct Portion {
    /// Stop after this many records
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    /// Go on from where a stopped delivery said, or after this many records
    #[arg(long, value_name = "POSITION")]
    resume: Option<Position>,

    /// Go N times as fast as the records happened
    #[arg(long, value_name = "N", value_parser = speed)]
    pace: Option<f64>,

    /// Read only part I of N, counted from 1; the N outputs joined in order are the whole
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Running {
    /// How many workers to run [default: one for each core; up to six for a profile with no chain]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,

    /// The time to take for the present, such as 2025-01-01 or 2025-01-01T08:00:00+08:00
    #[arg(long, value_name = "TIME")]
    now: Option<String>,

    /// The zone of dates that name none [default: Asia/Shanghai; for an import, that of the process]
    #[arg(long, value_name = "ZONE", value_parser = TimeZone::get)]
    timezone: Option<TimeZone>,

    /// What processors take a file's request to have: project, token, user_agent, cookie, ip or time
    #[arg(long, value_name = "KEY=VALUE", value_parser = request_field)]
    request: Vec<(String, String)>,
}

impl Running {
    pub fn apply(&self, plan: &mut Replay) -> Result<()> {
        let zone = match &self.timezone {
            Some(zone) => zone.clone(),
            None if plan.has_import() => TimeZone::try_system().map_err(|error| {
                anyhow!("the zone of the process is not known ({error}); name it with --timezone")
            })?,
            None => plan.clock.zone().clone(),
        };
        let now =
            self.now.as_deref().map(|text| Clock::new(None, zone.clone()).read(text)).transpose();
        let now = now.map_err(|why| anyhow!("--now: {why}"))?;
        (plan.threads, plan.clock) = (self.threads, Clock::new(now, zone));
        for (key, value) in &self.request {
            plan.request.set(key, value).map_err(|why| anyhow!(why))?;
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Surviving a crash")]
struct Checkpointing {
    /// Keep the run's place in this file, so that the same command goes on from there
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,

    /// How often to store it [default: 1]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "checkpoint")]
    checkpoint_every: Option<Duration>,

    /// Go on from it with an edited chain or settings; the stages that are unchanged keep their state
    #[arg(long, requires = "checkpoint")]
    accept_changes: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Accounting")]
pub struct Accounting {
    /// Write what is found to this file, as .json, .html or .md
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Where rejected records go [default: OUTPUT.rejects.jsonl, or a new dated file]
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,

    /// Write the counts of records to this file, as JSON
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
}

impl Accounting {
    pub fn apply(&self, plan: &mut Replay) {
        (plan.report, plan.summary) = (self.report.clone(), self.summary.clone());
        plan.rejects = self.rejects.clone().map_or(RejectsTo::UsualFile, RejectsTo::File);
    }
}

#[derive(Args)]
pub struct ServerLimits {
    /// A TOML file with your server's limits, such as string_bytes = 8192
    #[arg(long, value_name = "FILE")]
    limits: Option<PathBuf>,

    /// Hold the records against this tracking plan, and take its types for the server's
    #[arg(long = "plan", value_name = "FILE")]
    tracking_plan: Option<PathBuf>,
}

impl ServerLimits {
    pub fn apply(&self, plan: &mut Replay) -> Result<()> {
        plan.tracking_plan.clone_from(&self.tracking_plan);
        if let Some(file) = &self.limits {
            plan.limits = sareplay_processors::read_toml(file)?;
            plan.protected.push(file.clone());
        }
        Ok(())
    }
}

/// The flags of a command whose result is records, apart from its input and its outputs.
#[derive(Args)]
pub struct Writing {
    /// The chain file, or `installed` for that of `preprocessor install` [default: no stages]
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,

    /// Show what the chain changed, by field and stage
    #[arg(long)]
    pub diff: bool,

    #[command(flatten)]
    limits: ServerLimits,

    #[command(flatten)]
    accounting: Accounting,

    #[command(flatten)]
    replaying: Replaying,

    #[command(flatten)]
    sending: Sending,
}

impl Writing {
    pub fn apply(&self, plan: &mut Replay, context: &Context<'_>) -> Result<()> {
        context.set_chain(plan, self.chain.as_deref())?;
        plan.changes = self.diff.then(Default::default);
        self.limits.apply(plan)?;
        self.accounting.apply(plan);
        self.sending.apply(plan);
        self.replaying.apply(plan)
    }
}

fn request_field(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("give KEY=VALUE")?;
    Request::default().set(key, value)?;
    Ok((key.to_owned(), value.to_owned()))
}

pub fn speed(text: &str) -> Result<f64, &'static str> {
    let speed = text.parse().ok().filter(|speed: &f64| speed.is_finite() && *speed > 0.0);
    speed.ok_or("give a number above 0")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|it| !it.is_zero() && it.as_secs() <= 86_400)
        .ok_or("give a number of seconds above 0, up to 86400")
}
