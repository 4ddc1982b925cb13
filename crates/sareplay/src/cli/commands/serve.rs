use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use sareplay_writer::Target;

use crate::cli::flags::{Accounting, Running};
use crate::cli::flow::{Output, Replaying};
use crate::cli::receiving::Receiving;
use crate::cli::{Context, Outcome};

/// Receive records from SDKs, and pass them through a chain to a file
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay serve --chain chain.toml -o received.jsonl")]
pub struct Serve {
    /// The file that records are appended to
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// The chain file, or `installed` [default: no stages]
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,

    #[command(flatten)]
    receiving: Receiving,
    #[command(flatten)]
    accounting: Accounting,
    #[command(flatten)]
    running: Running,
}

impl Serve {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let chain = context.chain(self.chain.as_deref())?;
        let Output::To(target @ (Target::File(_) | Target::Device(_))) =
            Output::named(&self.output)?
        else {
            bail!("the output must be a file, which `sareplay run --follow` can pass on");
        };
        let mut replaying = Replaying::plain(self.accounting, self.running);
        replaying.chain = self.chain;
        self.receiving.serve(&replaying, chain, Output::To(target.appended()), context)
    }
}
