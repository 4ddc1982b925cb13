use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use sareplay_core::Feed;
use sareplay_diff::{Lens, Narrator};
use sareplay_engine::Sinks;
use sareplay_plan::Output;

use crate::cli::flags::{Listening, Selection, Writing};
use crate::cli::running::{Started, exit_of};
use crate::cli::{Context, Exit, Stdout};

/// Receive records from SDKs, and pass them through a chain to a file or a server
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay serve --chain chain.toml -o received.jsonl")]
pub struct Serve {
    /// Where the records go; may be repeated; a file is appended to, and is the buffer of any URL; out/{time:%Y-%m-%d}.jsonl is one for each day
    #[arg(short, long = "output", value_name = "FILE|URL", required = true)]
    outputs: Vec<PathBuf>,

    #[command(flatten)]
    writing: Writing,

    #[command(flatten)]
    listening: Listening,

    #[command(flatten)]
    selection: Selection,
}

impl Serve {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let mut plan = context.plan(self.selection.apply(self.listening.input()));
        self.writing.apply(&mut plan, context)?;
        plan.outputs = self.outputs.iter().map(Output::named).collect::<Result<_, _>>()?;
        let started = Started::new(plan, context)?;

        let is_debug = |feed: &Feed| feed.requests.iter().any(|(_, request)| request.is_debug);
        let out: Box<dyn Write + Send> =
            if started.is_to_stdout() { Box::new(io::stderr()) } else { Box::new(Stdout) };
        let mut narrator = Narrator::new(Lens::of(started.run.chain()), is_debug, out);
        Ok(exit_of(
            &started.write(Sinks::default().with("narrator", &mut narrator), self.writing.diff)?,
        ))
    }
}
