//! One file for each command: its help, its arguments and its wiring.

mod run;

use clap::Subcommand;

use super::{Context, Outcome};

#[derive(Subcommand)]
pub enum Command {
    Run(run::Run),
}

impl Command {
    pub(super) fn run(self, context: &Context<'_>) -> anyhow::Result<Outcome> {
        match self {
            Command::Run(command) => command.run(context),
        }
    }
}
