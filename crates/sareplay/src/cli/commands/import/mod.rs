mod preview;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, Command, FromArgMatches};
use sareplay_engine::Sinks;
use sareplay_importer::Common;
use sareplay_plan::{Input, Output};

use crate::cli::flags::{Filter, Mapping, Writing};
use crate::cli::running::{Started, exit_of};
use crate::cli::{Context, Exit, say};

const ABOUT: &str =
    "Import CSV files, nginx logs, queries or JSON, with FormatImporter's arguments";
const AFTER_HELP: &str = "\
An argument @FILE stands for the `name: value` lines of that file.

Example:
  sareplay import csv_event -f orders.csv -df uid -ef action -tf at --preview";

/// Its words are read apart, since argparse reads them otherwise than clap does.
#[derive(Args)]
#[command(about = ABOUT, long_about = None, disable_help_flag = true)]
pub struct Import {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Replaying")]
struct Extras {
    /// Show each column, its property, its type and every problem; send and write nothing
    #[arg(long)]
    preview: bool,

    /// Replace the output file, and do not append to it
    #[arg(long, requires = "output_file")]
    overwrite: bool,

    /// A place for the records, as in other commands: a file is replaced; may be repeated
    #[arg(short = 'o', long = "also", value_name = "FILE|URL")]
    outputs: Vec<PathBuf>,

    #[command(flatten)]
    filter: Filter,

    #[command(flatten)]
    mapping: Mapping,

    #[command(flatten)]
    writing: Writing,
}

impl Import {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let command =
            Command::new("sareplay import").about(ABOUT).after_help(AFTER_HELP).max_term_width(100);
        let with_extras = |subcommand: Command| {
            let about = subcommand.get_about().cloned().unwrap_or_default();
            let name = format!("sareplay import {}", self.words[0]);
            Extras::augment_args(subcommand).about(about).after_help(AFTER_HELP).bin_name(name)
        };
        let (import, matches) =
            sareplay_importer::Import::parse(&self.words, Path::new(""), command, with_extras)?;
        let extras = Extras::from_arg_matches(&matches)?;
        let outputs = if extras.preview { Vec::new() } else { extras.outputs(&import.common)? };
        let Common { skip_cnt, quit_on_error, .. } = import.common;
        // FormatImporter ignores --debug for a file.
        let is_dry_run = import.common.debug && import.common.output_file.is_none();

        let mut plan =
            context.plan(extras.filter.apply(extras.mapping.apply(Input::parsed_import(import))));
        extras.writing.apply(&mut plan, context)?;
        if extras.preview {
            return preview::show(plan);
        }
        (plan.outputs, plan.sending.dry_run) = (outputs, is_dry_run);
        let counts_by_itself =
            plan.checkpoint.is_some() || !plan.resume.is_start() || plan.shard.is_some();
        let mut started = Started::new(plan, context)?;
        started.password = matches.try_get_one::<String>("password").ok().flatten().cloned();
        let outcome = started.write(Sinks::default(), extras.writing.diff)?;
        if quit_on_error && outcome.counts.rejected > 0 {
            let done = u64::from(skip_cnt) + outcome.counts.read - 1;
            say(&if counts_by_itself {
                "stopped at that row".to_owned()
            } else {
                format!("stopped at that row; once it is mended, go on with --skip_cnt {done}")
            });
        }
        Ok(exit_of(&outcome))
    }
}

impl Extras {
    fn outputs(&self, common: &Common) -> Result<Vec<Output>> {
        let mut outputs = Vec::from_iter(common.url.iter().map(Output::server));
        match &common.output_file {
            Some(path) if self.overwrite => outputs.push(Output::file(path)),
            Some(path) => {
                if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
                    let name = path.display();
                    say(&format!(
                        "appending to {name}, which has records already (see --overwrite)"
                    ));
                }
                outputs.push(Output::append(path));
            }
            None => {}
        }
        for name in &self.outputs {
            outputs.push(Output::named(name)?);
        }
        if outputs.is_empty() {
            bail!("give --url, --output_file or -o, or look first with --preview");
        }
        Ok(outputs)
    }
}
