use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use sareplay_bench::{Baseline, Benchmark};
use sareplay_writer::{Destination, Target};

use crate::cli::flags::{Replaying, Source};
use crate::cli::{Context, Exit, print};

/// Measure a chain on your own logs, and catch it getting slower
#[derive(Args)]
#[command(
    after_help = "Examples:\n  sareplay bench logs --chain chain.toml --save baseline.json\n  \
                        sareplay bench logs --chain chain.toml --baseline baseline.json"
)]
pub struct Bench {
    /// Files, directories, globs, or - for standard input; plain, compressed or in archives
    #[arg(value_name = "INPUT", required_unless_present = "other", conflicts_with = "other")]
    inputs: Vec<PathBuf>,

    /// The chain file [default: no stages]
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,

    /// How many timings to take
    #[arg(long, value_name = "N", default_value = "7")]
    runs: NonZero<usize>,

    /// How many runs come before them
    #[arg(long, value_name = "N", default_value = "1")]
    warmup: usize,

    /// Save the timings as a baseline
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// Exit with 1 if this run is slower than a saved baseline
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// How much slower it may be, if that is more than the noise
    #[arg(long, value_name = "PERCENT", default_value = "10", requires = "baseline", value_parser = percent)]
    threshold: f64,

    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    replaying: Replaying,
}

impl Bench {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let mut plan = context.plan(self.source.input(&self.inputs)?);
        context.set_chain(&mut plan, self.chain.as_deref())?;
        self.replaying.apply(&mut plan)?;
        plan.also_written.extend(self.save.clone().map(|file| ("baseline", file)));
        let baseline = self.baseline.as_deref().map(Baseline::load).transpose()?;
        let save =
            self.save.as_deref().map(|file| Destination::open(Target::new(file))).transpose()?;

        let measurement = Benchmark { plan, warmup: self.warmup, runs: self.runs }.measure()?;
        print(&measurement.to_text())?;
        let comparison = baseline
            .map(|old| old.compare(&measurement.baseline, self.threshold / 100.0))
            .transpose()?;
        let is_regression =
            comparison.as_ref().is_some_and(|comparison| comparison.is_regression());
        if let Some(comparison) = comparison {
            print(&format!("\n{comparison}\n"))?;
        }
        // A regression must not become the baseline that the next run passes against.
        let is_same_file = |(save, old)| same_file::is_same_file(save, old).unwrap_or(false);
        let replaces_baseline = self.save.zip(self.baseline).is_some_and(is_same_file);
        if let Some(file) = save.filter(|_| !(is_regression && replaces_baseline)) {
            file.write_whole(measurement.baseline.to_json().as_bytes())?;
        }
        Ok(Exit::findings_if(is_regression))
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|percent| (0.0..f64::INFINITY).contains(percent))
        .ok_or("expected a percentage, such as 10")
}
