use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use sareplay_engine::Sinks;
use sareplay_plan::Output;

use crate::cli::flags::{Source, Writing};
use crate::cli::running::{Started, exit_of};
use crate::cli::{Context, Exit};

/// Replay logs through a chain of processors
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay run logs --chain chain.toml -o out.jsonl --diff")]
pub struct Run {
    /// Files, directories, globs, or - for standard input; plain, compressed or in archives
    #[arg(value_name = "INPUT", required_unless_present = "other", conflicts_with = "other")]
    inputs: Vec<PathBuf>,

    /// Where the records go; may be repeated; .gz and .zst compress; .csv and .parquet are tables; out/{event}.jsonl is a file for each value [default: standard output, unless --diff]
    #[arg(short, long = "output", value_name = "FILE|URL")]
    outputs: Vec<PathBuf>,

    /// Have the server validate each record, and store none
    #[arg(long)]
    debug: bool,

    #[command(flatten)]
    writing: Writing,

    #[command(flatten)]
    source: Source,
}

impl Run {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let mut plan = context.plan(self.source.input(&self.inputs)?);
        self.writing.apply(&mut plan, context)?;
        plan.outputs = self.outputs.iter().map(Output::named).collect::<Result<_, _>>()?;
        if plan.outputs.is_empty() && !self.writing.diff {
            plan.outputs.push(Output::stdout());
        }
        plan.sending.dry_run = self.debug;
        Ok(exit_of(&Started::new(plan, context)?.write(Sinks::default(), self.writing.diff)?))
    }
}
