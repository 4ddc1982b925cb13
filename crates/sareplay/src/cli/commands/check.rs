use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use sareplay_engine::Sinks;
use sareplay_plan::Outcome;
use sareplay_report::findings::Records;

use crate::cli::flags::{Accounting, Replaying, ServerLimits, Source};
use crate::cli::running::{Started, Tally};
use crate::cli::{Context, Exit, show};

/// Say what the server would reject, cut or drop, without sending anything
#[derive(Args)]
#[command(
    after_help = "Examples:\n  sareplay check logs --chain chain.toml --now 2025-01-03T00:00:00+08:00\n  \
                  sareplay check logs --plan plan.toml --report findings.md"
)]
pub struct Check {
    /// Files, directories, globs, or - for standard input; plain, compressed or in archives
    #[arg(value_name = "INPUT", required_unless_present = "other", conflicts_with = "other")]
    inputs: Vec<PathBuf>,

    /// Check what this chain makes of the input
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,

    #[command(flatten)]
    limits: ServerLimits,

    #[command(flatten)]
    accounting: Accounting,

    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    replaying: Replaying,
}

impl Check {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let mut plan = context.plan(self.source.input(&self.inputs)?).check();
        context.set_chain(&mut plan, self.chain.as_deref())?;
        self.limits.apply(&mut plan)?;
        self.accounting.apply(&mut plan);
        self.replaying.apply(&mut plan)?;
        let outcome = Started::new(plan, context)?.finish(Sinks::default(), tally)?;
        let findings = outcome.findings.expect("they were asked for");
        show(&findings.to_text())?;
        Ok(Exit::findings_if(findings.has_losses() || outcome.counts.rejected > 0))
    }
}

fn tally(outcome: &Outcome) -> Tally {
    let records = outcome.findings.as_ref().map(|findings| findings.records).unwrap_or_default();
    let Records { checked, rejected, damaged, clashes, schema, off_plan, .. } = records;
    let mut tally =
        vec![(checked, "checked"), (rejected, "would be refused"), (damaged, "would lose data")];
    tally.extend((clashes > 0).then_some((clashes, "refused for clashing with earlier ones")));
    tally.extend((off_plan > 0).then_some((off_plan, "depart from the plan")));
    tally.extend((schema > 0).then_some((schema, "schema records not judged")));
    tally
}
