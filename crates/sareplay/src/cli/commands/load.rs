use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{ArgGroup, Args};
use jiff::SignedDuration;
use sareplay_engine::Sinks;
use sareplay_plan::{LoadTest, Output};
use sareplay_reader::Shard;
use sareplay_report::load::Load as Figures;

use crate::cli::flags::{Accounting, Requests, Running, ServerLimits, Source, speed};
use crate::cli::running::Started;
use crate::cli::{Context, Exit, progress, say, show};

const LONGEST: Duration = Duration::from_hours(24 * 7);

/// Load-test a receiver with real records, which it stores for good
#[derive(Args)]
#[command(group = ArgGroup::new("speed").args(["rate", "pace"]).required(true), after_help = "\
Example:
  sareplay load logs -o 'http://HOST:8106/sa?project=loadtest' --to-project loadtest --rate 5000 --duration 60s")]
pub struct Load {
    /// Files, directories, globs, or - for standard input
    #[arg(value_name = "INPUT", required_unless_present = "other", conflicts_with = "other")]
    inputs: Vec<PathBuf>,

    /// The receiver; it must name a project
    #[arg(short, long, value_name = "URL")]
    output: PathBuf,

    /// Send N records a second
    #[arg(long, value_name = "N", value_parser = speed)]
    rate: Option<f64>,

    /// Send them N times as fast as they happened
    #[arg(long, value_name = "N", value_parser = speed)]
    pace: Option<f64>,

    /// Loop the input for so long, as in 60s or 10m [default: send it once]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, "s"))]
    duration: Option<Duration>,

    /// Exit with 1 if p99 is above this, as in 250ms
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, "ms"))]
    max_p99: Option<Duration>,

    /// Exit with 1 if more than this share of the requests fail, as in 0.5%
    #[arg(long, value_name = "SHARE", value_parser = share)]
    max_errors: Option<f64>,

    /// Send signups, profiles and items too, and not only `track` events
    #[arg(long)]
    all_types: bool,

    /// The chain file, or `installed` for that of `preprocessor install` [default: no stages]
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,

    /// Stop after this many records
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    /// Read only part I of N, for a test from several machines
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    #[command(flatten)]
    limits: ServerLimits,

    #[command(flatten)]
    accounting: Accounting,

    #[command(flatten)]
    requests: Requests,

    /// The most connections to open; each is opened only when the others are waiting [default: 900]
    #[arg(long, value_name = "N")]
    connections: Option<std::num::NonZero<u16>>,

    #[command(flatten)]
    running: Running,

    #[command(flatten)]
    source: Source,
}

impl Load {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let input = self.source.input(&self.inputs)?.ignoring_limits();
        let mut plan = context.plan(input).to(Output::named(&self.output)?);
        context.set_chain(&mut plan, self.chain.as_deref())?;
        self.limits.apply(&mut plan)?;
        self.accounting.apply(&mut plan);
        self.requests.apply(&mut plan.sending);
        self.running.apply(&mut plan)?;
        (plan.pace, plan.limit, plan.shard) = (self.pace, self.limit, self.shard);
        (plan.sending.connections, plan.on_progress) = (self.connections, None);
        let test = plan.load.insert(LoadTest::default());
        (test.rate, test.duration, test.all_types) = (self.rate, self.duration, self.all_types);
        test.on_second = Some(progress::live_line());

        let started = Started::new(plan, context)?;
        let outcome = started.finish(Sinks::default(), |it| vec![(it.counts.written, "sent")])?;
        let figures = outcome.load.expect("the plan is a load test");
        show(&figures.to_text())?;
        let breaches = self.breaches(&figures);
        breaches.iter().for_each(|breach| say(&format!("failed: {breach}")));
        Ok(Exit::findings_if(!breaches.is_empty() || outcome.counts.rejected > 0))
    }

    fn breaches(&self, figures: &Figures) -> Vec<String> {
        let (p99, errors) = (figures.latency_ms.p99, figures.error_share() * 100.0);
        let mut breaches = Vec::new();
        if let Some(most) = self.max_p99.filter(|most| p99 > most.as_secs_f64() * 1000.0) {
            breaches.push(format!("p99 is {p99:.1} ms, which is over {most:?}"));
        }
        if let Some(most) = self.max_errors.filter(|&most| errors > most) {
            breaches.push(format!("{errors:.2}% of the requests failed, which is over {most}%"));
        } else if figures.errors == figures.traffic.requests && self.max_errors.is_none() {
            breaches.push("no request succeeded".to_owned());
        }
        let is_short = figures.fell_behind() || figures.is_cut_short || figures.has_run_dry;
        if is_short && (self.max_p99.is_some() || self.max_errors.is_some()) {
            breaches.push("the server did not get all the load that was asked for".to_owned());
        }
        breaches
    }
}

/// A bare number is in the `usual` unit.
fn time(text: &str, usual: &str) -> Result<Duration, &'static str> {
    let unit = if text.parse::<f64>().is_ok() { usual } else { "" };
    let time = format!("{text}{unit}").parse::<SignedDuration>().ok();
    let time = time.and_then(|time| Duration::try_from(time).ok());
    time.filter(|it| !it.is_zero() && *it <= LONGEST)
        .ok_or("give a time such as 250ms, 60s or 2h, up to a week")
}

/// In percent. A bare number could be that or a fraction.
fn share(text: &str) -> Result<f64, &'static str> {
    let percent = if text == "0" { Some(text) } else { text.strip_suffix('%') };
    let percent = percent.and_then(|it| it.trim().parse().ok());
    percent
        .filter(|it| (0.0..=100.0).contains(it))
        .ok_or("give a percentage with its sign, such as 0.5%")
}
