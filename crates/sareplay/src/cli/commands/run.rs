use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use sareplay_core::Counts;
use sareplay_diff::{Ledger, Lens};
use sareplay_engine::replay;
use sareplay_writer::{Records, Target};

use crate::cli::flags::{Accounting, Reading, Running};
use crate::cli::outputs::{Job, Outputs};
use crate::cli::progress::Bar;
use crate::cli::{Context, Outcome, name_all, say, show};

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

    #[command(flatten)]
    accounting: Accounting,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    running: Running,
}

impl Run {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let (started, options) =
            (Instant::now(), self.running.options(self.reading.limit, context));
        let chain = context.chain(self.chain.as_deref())?;
        let inputs = sareplay_reader::expand(&self.inputs)?;
        let output =
            self.output.as_deref().map(Target::new).or((!self.diff).then_some(Target::Stdout));
        let settings = [self.chain.as_deref()];
        let job = Job {
            inputs: &inputs,
            settings: &settings,
            output: output.as_ref(),
            chain: &chain,
            options: &options,
        };
        let mut outputs = Outputs::open(&self.accounting, job)?;

        let is_to_stdout = output == Some(Target::Stdout);
        let mut records = output.map(Records::open).transpose()?;
        let lens = Lens { is_detailed: outputs.is_html, stages: chain.names(), ..Lens::default() };
        let mut ledger = (self.diff || outputs.has_report()).then(|| Ledger::new(lens, io::sink()));
        let mut reader = self.reading.reader(&inputs);
        let bar = Bar::new(&inputs, reader.progress())
            .filter(|_| !(is_to_stdout && io::stdout().is_terminal()));
        let sinks = ((&mut outputs.rejects, &mut records), (&mut ledger, bar));
        let summary = replay(&mut reader, &chain, sinks, &options)?;
        let report = ledger.map(Ledger::finish).unwrap_or_default();

        let chain_name =
            self.chain.map_or("an empty chain".to_owned(), |file| file.display().to_string());
        let title = format!("What {chain_name} changes in {}", name_all(&self.inputs));
        outputs.finish(records, &summary, |is_html| {
            if is_html { report.to_html(&title) } else { report.to_json() }
        })?;

        let Counts { read, added, written, dropped, rejected } = summary.counts;
        let mut counts = vec![(read, "read"), (written, "written"), (dropped, "dropped")];
        if added > 0 {
            counts.insert(1, (added, "added"));
        }
        outputs.print(&counts, &summary, started);
        match (self.diff, is_to_stdout) {
            (true, true) => report.to_text().lines().for_each(say),
            (true, false) => show(&report.to_text())?,
            (false, _) => {}
        }
        Ok(Outcome::findings_if(rejected > 0))
    }
}
