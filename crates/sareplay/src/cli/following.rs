//! Files that are still being written, and LogAgent's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use clap::Args;
use encoding_rs::{Encoding, UTF_8};
use sareplay_engine::{Error, Options};
use sareplay_importer::Opened;
use sareplay_reader::{Bound, Follower, Following, Listing, LogAgent, Progress, WithAccessLogs};

use super::say;

#[derive(Args, Default)]
#[command(next_help_heading = "Live logs")]
pub struct Live {
    /// Read the files that this logagent.conf names, in LogAgent's order
    #[arg(long, value_name = "CONF", conflicts_with = "inputs")]
    pub logagent: Option<PathBuf>,

    /// Keep reading as the files grow and rotate, and append to the output
    #[arg(long, conflicts_with = "stop")]
    pub follow: bool,

    /// Start at FILE, at FILE:OFFSET, or at LogAgent's position if this is `context`
    #[arg(long, value_name = "PLACE")]
    start: Option<String>,

    /// Stop before such a place
    #[arg(long, value_name = "PLACE")]
    stop: Option<String>,
}

/// What a follower is told of the run.
pub struct Surroundings<'a> {
    pub options: &'a Options,
    pub encoding: &'static Encoding,
    pub progress: Progress,
    /// Whether the run has a checkpoint.
    pub is_continued: bool,
    /// The files that the run writes, which it must not read.
    pub written: Vec<PathBuf>,
}

impl Live {
    /// Follows a `folder`, with no other flags.
    pub fn folder(folder: PathBuf, options: &Options, written: Vec<PathBuf>) -> Result<Opened> {
        let around = Surroundings {
            options,
            encoding: UTF_8,
            progress: Progress::default(),
            is_continued: false,
            written,
        };
        Live { follow: true, ..Live::default() }.open(vec![folder], None, around)
    }

    pub fn is_wanted(&self) -> bool {
        self.follow || self.logagent.is_some() || self.start.is_some() || self.stop.is_some()
    }

    pub fn open(
        &self,
        inputs: Vec<PathBuf>,
        agent: Option<LogAgent>,
        around: Surroundings<'_>,
    ) -> Result<Opened> {
        let Surroundings { options, encoding, progress, is_continued, written } = around;
        ensure!(
            encoding.is_ascii_compatible(),
            "files in {} cannot be read from a place",
            encoding.name()
        );
        for input in &inputs {
            ensure!(
                input != Path::new("-"),
                "standard input is followed anyway, and has no places; give files, or leave the flag out"
            );
            if !self.follow
                || !(input.is_dir() || input.to_string_lossy().contains(['*', '?', '[']))
            {
                sareplay_reader::expand(std::slice::from_ref(input))?;
            }
        }
        let bound = |place: &Option<String>| match (place.as_deref(), &agent) {
            (None, _) => Ok(None),
            (Some("context"), Some(agent)) => Ok(Some(agent.position()?)),
            (Some("context"), None) => bail!("the place `context` needs --logagent"),
            (Some(place), _) => Ok(Some(Bound::from(place))),
        };
        let (start, stop) = (bound(&self.start)?, bound(&self.stop)?);
        let until = self.follow.then(|| Arc::clone(&options.stop));
        let is_follow = self.follow;
        let listing: Listing = Box::new(move || {
            let mut files =
                agent.as_ref().map_or_else(|| sareplay_reader::list(&inputs), LogAgent::files)?;
            // They lie beside the output of `serve`, and hold what must not go on.
            files.retain(|file| {
                inputs.contains(file) || !file.to_string_lossy().ends_with(".rejects.jsonl")
            });
            let is_own = |file: &&PathBuf| {
                written.iter().any(|own| {
                    (own.file_name() == file.file_name() || own.is_symlink())
                        && same_file::is_same_file(own, file).unwrap_or(false)
                })
            };
            match files.iter().find(is_own) {
                Some(own) => Err(Error::Refused(format!(
                    "{} is written by this run and is among its inputs; put it somewhere else",
                    own.display()
                ))),
                None if files.is_empty() && !is_follow => {
                    Err(Error::Refused("no file matches LogAgent's `pattern`".to_owned()))
                }
                None => Ok(files),
            }
        });
        listing()?;
        let how = Following { until, is_continued, start, stop, encoding, progress, notify: say };
        Ok(Opened::new(WithAccessLogs(Follower::new(listing, how)), Vec::new()))
    }
}
