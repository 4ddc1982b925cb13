mod display_names;
mod preview;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clap::{Args, Command, FromArgMatches};
use jiff::tz::TimeZone;
use sareplay_engine::Options;
use sareplay_importer::{Common, Surroundings};
use sareplay_reader::Progress;
use sareplay_writer::{Endpoint, Target};

use self::display_names::Namer;
use crate::cli::flow::{Flow, Output, Replaying};
use crate::cli::sending::Projects;
use crate::cli::{Context, Outcome, say};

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

    /// Stop after this many records
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    #[command(flatten)]
    replaying: Replaying,
}

impl Import {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let (started, folder) = (Instant::now(), Path::new(""));
        let command =
            Command::new("sareplay import").about(ABOUT).after_help(AFTER_HELP).max_term_width(100);
        let with_extras = |subcommand: Command| {
            let about = subcommand.get_about().cloned().unwrap_or_default();
            let zone = |flag: clap::Arg| {
                flag.help("The zone of times that name none [default: that of the process]")
            };
            Extras::augment_args(subcommand)
                .mut_arg("timezone", zone)
                .about(about)
                .after_help(AFTER_HELP)
                .bin_name(format!("sareplay import {}", self.words[0]))
        };
        let (import, matches) =
            sareplay_importer::Import::parse(&self.words, folder, command, with_extras)?;
        let (mut extras, common) = (Extras::from_arg_matches(&matches)?, &import.common);
        let chain = context.chain(extras.replaying.chain.as_deref())?;
        let options = extras.options(common, context)?;
        let output = if extras.preview { Output::Nowhere } else { extras.output(common)? };

        let progress = Progress::default();
        let plan = import.plan(Surroundings { folder, options: &options, progress: &progress })?;
        let zone = options.clock.zone().iana_name().map(String::from);
        say(&format!(
            "times are in {}",
            zone.unwrap_or_else(|| format!("UTC{}", options.clock.now().offset()))
        ));
        plan.notes.iter().for_each(|note| say(note));
        if extras.preview {
            return preview::show(plan, chain, &options);
        }
        plan.problems.iter().for_each(|problem| say(problem));
        ensure!(
            plan.problems.is_empty(),
            "nothing was imported; --preview shows what each column becomes"
        );

        let transport = extras.replaying.sending.transport(&options);
        if let Output::Server(address) | Output::DryRun(address) = &output {
            Endpoint::new(address.clone(), transport.clone())?.check_ready()?;
        }
        let namer = plan.display_names.map(|names| Namer::new(names, &output, common, transport));
        let mut namer = namer.transpose()?.flatten();
        // So that a run whose records were rejected for their project can go on with the flag.
        let words = Vec::from_iter(self.words.iter().filter(|word| *word != "--keep-project"));
        let flow = Flow {
            progress,
            title: "the import".to_owned(),
            recipe: format!("{words:?}"),
            settings: import.conf_files.clone(),
            projects: Projects { named: common.project.clone(), of_source: None },
            password: matches.try_get_one::<String>("password").ok().flatten().map(String::as_str),
            started,
            ..Flow::new(plan.opened, chain, output, options)
        };
        let counts = extras.replaying.run(flow, &mut namer)?.counts;
        if common.quit_on_error && counts.rejected > 0 {
            let done = u64::from(common.skip_cnt) + counts.read - 1;
            say(&match matches.contains_id("resume") {
                true => "stopped at that row".to_owned(),
                false => {
                    format!("stopped at that row; once it is mended, go on with --skip_cnt {done}")
                }
            });
        }
        namer
            .map(Namer::finish)
            .transpose()
            .context("the records are imported, but --add_cname failed")?;
        Ok(Outcome::findings_if(counts.rejected > 0))
    }
}

impl Extras {
    fn options(&mut self, common: &Common, context: &Context<'_>) -> Result<Options> {
        if self.replaying.running.timezone.is_none() {
            let unknown = |error| {
                anyhow!("the zone of the process is not known ({error}); name it with --timezone")
            };
            self.replaying.running.timezone = Some(TimeZone::try_system().map_err(unknown)?);
        }
        let skipped = u64::from(common.skip_cnt);
        let mut options =
            self.replaying.options(self.limit.map(|it| it.saturating_add(skipped)), context);
        options.skip.advance(skipped);
        Ok(Options { tolerance: common.quit_on_error.then_some(0), ..options })
    }

    fn output(&self, common: &Common) -> Result<Output> {
        match (&common.url, &common.output_file) {
            (Some(url), _) => Output::Server(url.parse().map_err(|why| anyhow!("--url: {why}"))?)
                .debugged(common.debug),
            (_, Some(path)) if self.overwrite => Ok(Output::To(Target::new(path))),
            (_, Some(path)) => {
                if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
                    say(&format!(
                        "appending to {}, which has records already (see --overwrite)",
                        path.display()
                    ));
                }
                Ok(Output::To(Target::new(path).appended()))
            }
            (None, None) => bail!("give --url or --output_file, or look first with --preview"),
        }
    }
}
