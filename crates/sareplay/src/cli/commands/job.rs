use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use sareplay_engine::Sinks;
use sareplay_plan::{Input, Output};

use crate::cli::flags::{Mapping, Selection, Variables, Writing};
use crate::cli::running::{Started, exit_of};
use crate::cli::{Context, Exit};

/// Run a job of the Sensors Data Writer, from DataWorks or DataX
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay job orders.json -Dbizdate=20250101 -o out.jsonl")]
pub struct Job {
    /// The job file
    file: PathBuf,

    /// Where the records go, in place of the job's sdkDataAddress; may be repeated
    #[arg(short, long = "output", value_name = "FILE|URL")]
    outputs: Vec<PathBuf>,

    #[command(flatten)]
    variables: Variables,

    /// Read the rows in this rejects file, in place of the job's reader
    #[arg(long, value_name = "FILE")]
    from_rejects: Option<PathBuf>,

    /// Do not set time_free, so that the server's limit on the age of events holds
    #[arg(long, conflicts_with = "time_free")]
    no_time_free: bool,

    /// Have the server validate each record, and store none
    #[arg(long)]
    debug: bool,

    #[command(flatten)]
    mapping: Mapping,

    #[command(flatten)]
    writing: Writing,

    #[command(flatten)]
    selection: Selection,
}

impl Job {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let mut job = self.variables.apply(sareplay_plan::Job::new(self.file))?;
        if let Some(file) = self.from_rejects {
            job = job.rejects(file);
        }
        if self.no_time_free {
            job = job.without_time_free();
        }
        let mut plan = context.plan(self.selection.apply(self.mapping.apply(Input::job(job))));
        self.writing.apply(&mut plan, context)?;
        plan.outputs = self.outputs.iter().map(Output::named).collect::<Result<_, _>>()?;
        if plan.outputs.is_empty() {
            plan.outputs.push(Output::of_job());
        }
        plan.sending.dry_run = self.debug;
        Ok(exit_of(&Started::new(plan, context)?.write(Sinks::default(), self.writing.diff)?))
    }
}
