use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use sareplay_importer::Opened;
use sareplay_writer::Target;

use crate::cli::flags::Reading;
use crate::cli::flow::{Flow, Output, Replaying};
use crate::cli::{Context, Outcome, name_all};

/// Replay logs through a chain of processors
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay run logs --chain chain.toml -o out.jsonl --diff")]
pub struct Run {
    /// Files, directories, globs, or - for standard input; plain, gzip, zstd or bzip2
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// Where the records go; .gz and .zst compress [default: standard output, unless --diff]
    #[arg(short, long, value_name = "FILE|URL")]
    output: Option<PathBuf>,

    /// Have the server validate each record, and store none
    #[arg(long)]
    debug: bool,

    #[command(flatten)]
    replaying: Replaying,
    #[command(flatten)]
    reading: Reading,
}

impl Run {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let (started, inputs) = (Instant::now(), sareplay_reader::expand(&self.inputs)?);
        let chain = context.chain(self.replaying.chain.as_deref())?;
        let output = match &self.output {
            Some(name) => Output::named(name)?,
            None if self.replaying.diff => Output::Nowhere,
            None => Output::To(Target::Stdout),
        };
        let (output, options) =
            (output.debugged(self.debug)?, self.replaying.options(self.reading.limit, context));
        let reader = match output {
            // All the connections wait for the slowest at the end of each chunk.
            Output::Server(_) => self.reading.reader(&inputs).chunk_size(1 << 20),
            _ => self.reading.reader(&inputs),
        };
        let (progress, title) = (reader.progress(), name_all(&self.inputs));
        let flow = Flow {
            progress,
            title,
            started,
            ..Flow::new(Opened::new(reader, inputs), chain, output, options)
        };
        Ok(Outcome::findings_if(self.replaying.run(flow, ())?.counts.rejected > 0))
    }
}
