//! The subcommands that run preprocessors.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use sareplay_diff::{Lens, Narrator};
use sareplay_engine::{Chain, Sinks};
use sareplay_plan::{Input, Output};

use super::{class_name, yes_or_no};
use crate::cli::flags::{Accounting, Listening, Running, ServerLimits};
use crate::cli::running::{Started, exit_of};
use crate::cli::{Context, Exit, Stdout};
use crate::installed::{Entry, Package, Store};

#[derive(Args)]
pub struct Choice {
    /// A binary made with sareplay::main, a JAR, or a folder of JARs [default: the installed one]
    #[arg(short, long)]
    path: Option<PathBuf>,

    /// The classes to run, in order [default: the installed chain]
    #[arg(short, long, value_delimiter = ',', value_parser = class_name)]
    class: Vec<String>,
}

impl Choice {
    pub fn chain(&self, uses_original: Option<bool>, context: &Context<'_>) -> Result<Chain> {
        let store = Store::locate()?;
        let installed = store.read()?;
        let package = self
            .path
            .as_deref()
            .map_or_else(|| store.package(&installed), |it| Package::open(it).map(Some))?;
        if let Some(package) = &package {
            package.hand_over()?;
        }
        let named = Vec::from_iter(self.class.iter().map(|class| Entry::new(0, class)));
        let mut stages = if named.is_empty() { installed.stages } else { named };
        ensure!(!stages.is_empty(), "no preprocessor is installed; name one with --class");
        for stage in &mut stages {
            stage.when_exception_use_original =
                uses_original.unwrap_or(stage.when_exception_use_original);
        }
        context.chains.load(&context.chains.chain_text(&stages, package.as_ref())?)
    }
}

/// Pass lines from standard input, bare or in {"payload": ...}, to standard output
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay preprocessor run -c SamplePreProcessor < service.log")]
pub struct Run {
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    accounting: Accounting,
    #[command(flatten)]
    running: Running,
}

impl Run {
    pub fn run(self, context: &Context<'_>) -> Result<Exit> {
        let mut plan = context.plan(Input::stdin()).chain(self.choice.chain(None, context)?);
        self.accounting.apply(&mut plan);
        self.running.apply(&mut plan)?;
        Ok(exit_of(
            &Started::new(plan.to(Output::stdout()), context)?.write(Sinks::default(), false)?,
        ))
    }
}

/// Print the input and the output of each record that arrives, and store none
#[derive(Args)]
#[command(
    after_help = "Example:\n  sareplay preprocessor run_with_real_time_data -c SamplePreProcessor --when_exception_use_original no"
)]
pub struct RunWithRealTimeData {
    #[command(flatten)]
    choice: Choice,

    /// Whether a record that a preprocessor fails on goes on as it was
    #[arg(long = "when_exception_use_original", value_name = "yes|no", value_parser = yes_or_no, action = clap::ArgAction::Set)]
    uses_original: bool,

    /// Follow the logs in this directory, and do not listen
    #[arg(long, value_name = "DIR", conflicts_with_all = ["listen", "limits"])]
    follow: Option<PathBuf>,

    #[command(flatten)]
    limits: ServerLimits,

    #[command(flatten)]
    listening: Listening,
    #[command(flatten)]
    accounting: Accounting,
    #[command(flatten)]
    running: Running,
}

impl RunWithRealTimeData {
    pub fn run(self, context: &Context<'_>) -> Result<Exit> {
        let chain = self.choice.chain(Some(self.uses_original), context)?;
        let input = match self.follow {
            Some(folder) => Input::paths([folder]).follow(),
            None => self.listening.input(),
        };
        let mut plan = context.plan(input).chain(chain);
        self.limits.apply(&mut plan)?;
        self.accounting.apply(&mut plan);
        self.running.apply(&mut plan)?;
        let started = Started::new(plan, context)?;
        let mut narrator = Narrator::new(Lens::of(started.run.chain()), |_| true, Stdout);
        Ok(exit_of(&started.write(Sinks::default().with("narrator", &mut narrator), false)?))
    }
}
