mod manage;
mod trial;

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::cli::{Context, Exit};

/// Install, list and try preprocessors, with the flags of the vendor's tool
#[derive(Args)]
#[command(
    after_help = "The chain is kept in $SAREPLAY_HOME, or ~/.sareplay. Other commands take it as --chain installed.\n\n\
    Example:\n  sareplay preprocessor install -p cleaner.jar -c com.example.Cleaner --when_exception_use_original no"
)]
pub struct Preprocessor {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
#[command(rename_all = "snake_case")]
enum Action {
    Install(manage::Install),
    /// List the installed preprocessors
    #[command(after_help = "Example:\n  sareplay preprocessor info")]
    Info,
    Modify(manage::Modify),
    Uninstall(manage::Uninstall),
    Run(trial::Run),
    RunWithRealTimeData(trial::RunWithRealTimeData),
}

impl Preprocessor {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        match self.action {
            Action::Install(action) => action.run(context),
            Action::Info => manage::info(),
            Action::Modify(action) => action.run(context),
            Action::Uninstall(action) => action.run(),
            Action::Run(action) => return action.run(context),
            Action::RunWithRealTimeData(action) => return action.run(context),
        }
        .map(|()| Exit::Clean)
    }
}

fn yes_or_no(text: &str) -> Result<bool, &'static str> {
    match &*text.to_ascii_lowercase() {
        "yes" => Ok(true),
        "no" => Ok(false),
        _ => Err("give yes or no"),
    }
}

fn class_name(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned())
        .filter(|name| !name.is_empty())
        .ok_or("a name in the list is empty")
}

fn id(text: &str) -> Result<u32, &'static str> {
    text.trim().parse().map_err(|_| "give the ids that `info` lists, such as 1,2")
}
