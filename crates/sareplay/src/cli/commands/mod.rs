//! One file for each command: its help, its arguments and its wiring.

mod bench;
mod check;
mod diff;
mod functions;
mod generate;
mod import;
mod job;
mod load;
mod merge;
mod new;
mod preprocessor;
mod processors;
mod profile;
mod run;
mod serve;
mod test;

use clap::Subcommand;

use super::{Context, Exit};

#[derive(Subcommand)]
pub enum Command {
    Profile(profile::Profile),
    Run(run::Run),
    Diff(diff::Diff),
    Test(test::Test),
    Check(check::Check),
    Bench(bench::Bench),
    Load(load::Load),
    Merge(merge::Merge),
    Import(import::Import),
    Job(job::Job),
    Serve(serve::Serve),
    Preprocessor(preprocessor::Preprocessor),
    New(new::New),
    Processors(processors::Processors),
    Functions(functions::Functions),
    Generate(generate::Generate),
}

impl Command {
    pub(super) fn run(self, context: &Context<'_>) -> anyhow::Result<Exit> {
        match self {
            Command::Profile(command) => command.run(context),
            Command::Run(command) => command.run(context),
            Command::Diff(command) => command.run(context),
            Command::Test(command) => command.run(context),
            Command::Check(command) => command.run(context),
            Command::Bench(command) => command.run(context),
            Command::Load(command) => command.run(context),
            Command::Import(command) => command.run(context),
            Command::Job(command) => command.run(context),
            Command::Preprocessor(command) => command.run(context),
            Command::Serve(command) => command.run(context),
            Command::Merge(command) => command.run(),
            Command::Functions(command) => command.run(),
            Command::Generate(command) => command.run(),
            Command::New(command) => command.run(),
            Command::Processors(command) => command.run(context),
        }
    }
}
