use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use sareplay_plan::Output;

use crate::cli::{Exit, say, unless_closed};

/// Add up the summaries, or the JSON reports, of shards
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay merge report.1.json report.2.json -o report.html")]
pub struct Merge {
    /// One file of each shard
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Where the sum goes; a report may be .html or .md, and profiles make a tracking plan in a .toml
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

impl Merge {
    pub(in crate::cli) fn run(self) -> Result<Exit> {
        let stream = Output::file(&self.output).stream_name();
        let merged = sareplay_plan::merge(&self.files, &self.output);
        let has_drift = merged.map_err(|error| unless_closed(error, stream.as_deref()))?;
        if has_drift {
            say("the log has drifted; the report says how");
        }
        Ok(Exit::findings_if(has_drift))
    }
}
