use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use sareplay_check::{Checker, Records};
use sareplay_engine::replay;
use sareplay_processors::read_toml;
use sareplay_reader::WithAccessLogs;

use crate::cli::flags::{Accounting, Reading, Running};
use crate::cli::outputs::{Job, Outputs};
use crate::cli::progress::Bar;
use crate::cli::{Context, Outcome, name_all, show};

/// Say what the server would reject, cut or drop, without sending anything
#[derive(Args)]
#[command(
    after_help = "Example:\n  sareplay check logs --chain chain.toml --now 2025-01-03T00:00:00+08:00"
)]
pub struct Check {
    /// Files, directories, globs, or - for standard input; plain, gzip or zstd
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// Check what this chain makes of the input
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,

    /// A TOML file with your server's limits, such as string_bytes = 8192
    #[arg(long, value_name = "FILE")]
    limits: Option<PathBuf>,

    #[command(flatten)]
    accounting: Accounting,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    running: Running,
}

impl Check {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let (started, options) =
            (Instant::now(), self.running.options(self.reading.limit, context));
        let chain = context.chain(self.chain.as_deref())?;
        let limits = self.limits.as_deref().map(read_toml).transpose()?.unwrap_or_default();
        let inputs = sareplay_reader::expand(&self.inputs)?;
        let settings = [self.chain.as_deref(), self.limits.as_deref()];
        let job = Job {
            inputs: &inputs,
            settings: &settings,
            output: None,
            chain: &chain,
            options: &options,
        };
        let mut outputs = Outputs::open(&self.accounting, job)?;

        let (reader, mut checker) = (
            self.reading.reader(&inputs),
            Checker::new(&chain, limits, options.clock.now().timestamp()),
        );
        let bar = Bar::new(&inputs, reader.progress());
        let summary = replay(
            &mut WithAccessLogs(reader),
            &chain,
            ((&mut outputs.rejects, &mut checker), bar),
            &options,
        )?;
        let report = checker.finish();

        let title = format!("What the server would make of {}", name_all(&self.inputs));
        outputs.finish(None, &summary, |is_html| {
            if is_html { report.to_html(&title) } else { report.to_json() }
        })?;
        let Records { checked, rejected, damaged, clashes, schema, .. } = report.records;
        let mut counts = vec![
            (checked, "checked"),
            (rejected, "would be refused"),
            (damaged, "would lose data"),
        ];
        counts.extend((clashes > 0).then_some((clashes, "refused for clashing with earlier ones")));
        counts.extend((schema > 0).then_some((schema, "schema records not judged")));
        outputs.print(&counts, &summary, started);
        show(&report.to_text())?;
        Ok(Outcome::findings_if(report.has_losses() || summary.counts.rejected > 0))
    }
}
