use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use sareplay_diff::Ledger;
use sareplay_engine::{Error, replay};
use sareplay_writer::{Destination, Records, Rejects, Target};

use crate::cli::flags::{Accounting, Reading, Running};
use crate::cli::progress::Bar;
use crate::cli::summary::Account;
use crate::cli::{Context, Outcome, outputs, say};

/// Replay logs through a chain of processors
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay run logs --chain chain.toml -o out.jsonl --diff")]
pub struct Run {
    /// Files, directories, globs, or - for standard input; plain, gzip or zstd
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// The chain file [default: no stages]
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,

    /// Where the records go; .gz and .zst compress [default: standard output, unless --diff]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Show what the chain changed, by field and stage
    #[arg(long)]
    diff: bool,

    /// Write what the chain changed to a .json file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    #[command(flatten)]
    accounting: Accounting,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    running: Running,
}

impl Run {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let started = Instant::now();
        let chain = context.chain(self.chain.as_deref())?;
        let (stages, options) = (chain.names(), self.running.options(self.reading.limit, context));
        let inputs = sareplay_reader::expand(&self.inputs)?;

        let target = |path: &Option<PathBuf>| path.as_deref().map(Target::new);
        let output = target(&self.output).or((!self.diff).then_some(Target::Stdout));
        let rejects_target = target(&self.accounting.rejects)
            .unwrap_or_else(|| outputs::default_rejects(output.as_ref(), &options));
        let (summary_target, report_target) =
            (target(&self.accounting.summary), target(&self.report));
        if let Some(Target::File(path)) = &report_target {
            ensure!(path.extension().is_some_and(|e| e == "json"), "a report's name ends in .json");
        }
        outputs::refuse_overlap(
            &inputs,
            &[self.chain.as_deref()],
            &[
                ("output", output.as_ref()),
                ("rejects file", Some(&rejects_target)),
                ("summary", summary_target.as_ref()),
                ("report", report_target.as_ref()),
            ],
        )?;

        let is_to_stdout = output == Some(Target::Stdout);
        let is_streaming = matches!(output, Some(Target::Stdout | Target::Device(_)));
        let mut rejects =
            Rejects::new(rejects_target.clone(), stages.clone()).immediate(is_streaming);
        let mut records = output.map(Records::open).transpose()?;
        let summary_file = summary_target.map(Destination::open).transpose()?;
        let report_file = report_target.map(Destination::open).transpose()?;
        let mut ledger = (self.diff || report_file.is_some()).then(Ledger::default);
        let mut reader = self.reading.reader(&inputs);
        let bar = Bar::new(&inputs, reader.progress())
            .filter(|_| !(is_to_stdout && io::stdout().is_terminal()));

        let sinks = ((&mut rejects, &mut records), (&mut ledger, bar));
        let summary = replay(&mut reader, &chain, sinks, &options)?;
        let report = ledger.unwrap_or_default().finish(&stages);

        rejects.finish()?;
        records.map(Records::finish).transpose()?;
        let (rejects, elapsed) = ((&rejects_target, &rejects), started.elapsed());
        let account = Account { summary: &summary, stages: &stages, rejects, elapsed };
        for (file, text) in [(summary_file, account.to_json()), (report_file, report.to_json())] {
            if let Some(mut file) = file {
                file.write(text.as_bytes())?;
                file.finish()?;
            }
        }
        account.print();
        if self.diff {
            say("");
            if is_to_stdout {
                report.to_text().lines().for_each(say);
            } else {
                io::stdout()
                    .write_all(report.to_text().as_bytes())
                    .map_err(|e| Error::write(Target::Stdout, e))?;
            }
        }
        Ok(Outcome::findings_if(summary.counts.rejected > 0))
    }
}
