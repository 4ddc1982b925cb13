use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use sareplay_core::Path as Field;
use sareplay_engine::Sinks;
use sareplay_plan::{Input, Outcome, Profiling};

use crate::cli::flags::{Accounting, Replaying, Source};
use crate::cli::running::{Started, Tally, exit_of};
use crate::cli::{Context, Exit, say, show};

/// Say what is in a log: its events, fields, types and values, and what has drifted
#[derive(Args)]
#[command(
    after_help = "Examples:\n  sareplay profile logs --by 'properties.$app_version' --report profile.html\n  \
                        sareplay profile friday --against monday\n  \
                        sareplay profile logs --save-plan plan.toml"
)]
pub struct Profile {
    /// Files, directories, globs, or - for standard input; plain, compressed or in archives
    #[arg(value_name = "INPUT", required_unless_present = "other", conflicts_with = "other")]
    inputs: Vec<PathBuf>,

    /// Profile what this chain makes of the input
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,

    /// Split each event by the values of this field
    #[arg(long, value_name = "PATH")]
    by: Option<Field>,

    /// Find the drift since these older logs, or since a profile saved as .json; may be repeated
    #[arg(long, value_name = "INPUT")]
    against: Vec<PathBuf>,

    /// Write the tracking plan that the log keeps to this file, for `check --plan`
    #[arg(long, value_name = "FILE")]
    save_plan: Option<PathBuf>,

    /// Print every event and all its fields, and not just a screenful
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    accounting: Accounting,

    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    replaying: Replaying,
}

impl Profile {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let mut plan = context.plan(self.source.input(&self.inputs)?);
        let (mut profiling, has_older) = (Profiling::default(), !self.against.is_empty());
        (profiling.by, profiling.save_plan) = (self.by, self.save_plan);
        profiling.against = has_older.then(|| self.source.read(Input::paths(self.against)));
        plan.profile = Some(profiling);
        context.set_chain(&mut plan, self.chain.as_deref())?;
        self.accounting.apply(&mut plan);
        self.replaying.apply(&mut plan)?;

        let outcome = Started::new(plan, context)?.finish(Sinks::default(), tally)?;
        let profile = outcome.profile.as_ref().expect("it was asked for");
        let is_null = |event: &sareplay_report::profile::Event| {
            event.by.as_ref().is_some_and(|it| it.as_str() == "null")
        };
        if let Some(path) = profile
            .by
            .as_ref()
            .filter(|_| profile.records > 0 && profile.events.iter().all(is_null))
        {
            say(&format!("no record has {path}; give the whole path, as in properties.$os"));
        }
        show(&if self.all { profile.to_full_text() } else { profile.to_text() })?;
        Ok(match &profile.drift {
            Some(drift) => Exit::findings_if(!drift.is_empty()),
            None if has_older => {
                say("drift is found when the shards' reports are merged");
                Exit::Clean
            }
            None => exit_of(&outcome),
        })
    }
}

fn tally(outcome: &Outcome) -> Tally {
    let mut tally = vec![(outcome.counts.read, "read")];
    tally.extend((outcome.counts.dropped > 0).then_some((outcome.counts.dropped, "dropped")));
    if let Some(profile) = &outcome.profile {
        let is_estimated = profile.has_estimated_users();
        tally.push((profile.records, "profiled"));
        tally.push((profile.users, if is_estimated { "users (estimated)" } else { "users" }));
    }
    tally
}
