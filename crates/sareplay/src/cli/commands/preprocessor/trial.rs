//! The subcommands that run preprocessors.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use sareplay_diff::{Lens, Narrator};
use sareplay_engine::Chain;
use sareplay_importer::Opened;
use sareplay_reader::{Input, Reader};
use sareplay_writer::Target;

use super::{class_name, yes_or_no};
use crate::cli::flags::{Accounting, Running};
use crate::cli::flow::{Flow, Output, Replaying};
use crate::cli::following::Live;
use crate::cli::installed::{Entry, Package, Store};
use crate::cli::receiving::Receiving;
use crate::cli::{Context, Outcome, Stdout};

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
        package.as_ref().map(Package::hand_over).transpose()?;
        let named = Vec::from_iter(self.class.iter().map(|class| Entry::new(0, class)));
        let mut stages = if named.is_empty() { installed.stages } else { named };
        ensure!(!stages.is_empty(), "no preprocessor is installed; name one with --class");
        for stage in &mut stages {
            stage.when_exception_use_original =
                uses_original.unwrap_or(stage.when_exception_use_original);
        }
        context.load(&context.chain_text(&stages, package.as_ref())?)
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
    pub fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let (started, chain) = (Instant::now(), self.choice.chain(None, context)?);
        let (replaying, reader) =
            (Replaying::plain(self.accounting, self.running), Reader::new(vec![Input::Stdin]));
        let (progress, options) = (reader.progress(), replaying.options(None, context));
        let opened = Opened::new(reader, vec![Input::Stdin]);
        let flow = Flow {
            progress,
            started,
            ..Flow::new(opened, chain, Output::To(Target::Stdout), options)
        };
        Ok(Outcome::findings_if(replaying.run(flow, ())?.counts.rejected > 0))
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
    receiving: Receiving,
    #[command(flatten)]
    accounting: Accounting,
    #[command(flatten)]
    running: Running,
}

impl RunWithRealTimeData {
    pub fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let chain = self.choice.chain(Some(self.uses_original), context)?;
        let replaying = Replaying::plain(self.accounting, self.running);
        let Some(folder) = self.follow else {
            return self.receiving.serve(&replaying, chain, Output::Nowhere, context);
        };
        let options = replaying.options(None, context);
        context.interrupt.ignore_hangup()?;
        let opened = Live::folder(folder, &options, replaying.files())?;
        let narrator = Narrator::new(Lens::of(&chain), |_| true, Stdout);
        let flow = Flow { is_live: true, ..Flow::new(opened, chain, Output::Nowhere, options) };
        Ok(Outcome::findings_if(replaying.run(flow, narrator)?.counts.rejected > 0))
    }
}
