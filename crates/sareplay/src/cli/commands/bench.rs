use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use sareplay_bench::{Baseline, Plan};
use sareplay_writer::{Destination, Target};

use crate::cli::flags::{Reading, Running};
use crate::cli::{Context, Outcome, overlap, print};

/// Measure a chain on your own logs, and catch it getting slower
#[derive(Args)]
#[command(
    after_help = "Examples:\n  sareplay bench logs --chain chain.toml --save baseline.json\n  \
                        sareplay bench logs --chain chain.toml --baseline baseline.json"
)]
pub struct Bench {
    /// Files, directories or globs; plain, gzip or zstd
    #[arg(value_name = "INPUT", required = true)]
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
    reading: Reading,
    #[command(flatten)]
    running: Running,
}

impl Bench {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let (chain, inputs) =
            (context.chain(self.chain.as_deref())?, sareplay_reader::expand(&self.inputs)?);
        for input in &inputs {
            ensure!(input.is_repeatable(), "{input} can be read only once; save it to a file");
        }
        let (baseline, save) = (
            self.baseline.as_deref().map(Baseline::load).transpose()?,
            self.save.as_deref().map(Target::new),
        );
        let read = overlap::files_read(&inputs, &[self.chain.as_deref()], &chain);
        overlap::refuse(&read, &[("baseline", save.as_ref())])?;
        let save = save.map(Destination::open).transpose()?;

        let options = self.running.options(self.reading.limit, context);
        let plan = Plan {
            inputs: &inputs,
            encoding: self.reading.encoding,
            chain: &chain,
            options: &options,
            warmup: self.warmup,
            runs: self.runs,
        };
        let measurement = plan.measure()?;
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
        if let Some(file) = save.filter(|_| !(is_regression && self.save == self.baseline)) {
            file.write_whole(measurement.baseline.to_json().as_bytes())?;
        }
        Ok(Outcome::findings_if(is_regression))
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|percent| (0.0..f64::INFINITY).contains(percent))
        .ok_or("expected a percentage, such as 10")
}
