//! The command line. A command turns its flags into a plan, and prints the outcome.

mod allocator;
mod commands;
mod flags;
mod interrupt;
mod progress;
mod resuming;
mod running;
mod secrets;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use sareplay_engine::Error;
use sareplay_plan::{Input, Reload, Replay};
use sareplay_processors::Registry;
use sareplay_report::text::printable;
use sareplay_writer::Target;

use self::commands::Command;
use self::interrupt::Interrupt;
use crate::installed::Chains;

/// Replays Sensors Data logs through a chain of processors, and shows what changed.
#[derive(Parser)]
#[command(name = "sareplay", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Exit status: 0 clean, 1 finished with findings, 2 could not do the job.

Example:
  sareplay run logs --chain chain.toml -o out.jsonl --diff";

/// How a command that did its job ended.
#[derive(Clone, Copy)]
enum Exit {
    Clean,
    Findings,
}

impl Exit {
    fn findings_if(has_findings: bool) -> Exit {
        if has_findings { Exit::Findings } else { Exit::Clean }
    }
}

/// What every command is given.
struct Context<'a> {
    chains: Chains<'a>,
    /// That of the chains, for a thread that loads them again.
    registry: &'a Arc<Registry>,
    interrupt: &'a Interrupt,
}

impl Context<'_> {
    /// A plan for `input` that talks to the terminal, and stops on Ctrl-C.
    fn plan(&self, input: Input) -> Replay {
        let mut plan = Replay::from(input).on_notice(say);
        (plan.stop, plan.on_progress) = (Arc::clone(&self.interrupt.stop), progress::bar());
        plan
    }

    /// Gives `plan` the chain that `--chain` names.
    fn set_chain(&self, plan: &mut Replay, file: Option<&Path>) -> anyhow::Result<()> {
        plan.chain = self.chains.chain(file)?;
        plan.chain_title =
            Some(file.map_or("an empty chain".to_owned(), |it| it.display().to_string()));
        plan.protected.extend(file.map(Path::to_owned));
        plan.reload = file.map(|file| {
            let (registry, file) = (Arc::clone(self.registry), file.to_owned());
            Reload::new(move || Ok(Chains { registry: &registry }.reload(&file)?))
        });
        Ok(())
    }
}

pub fn main(registry: &Arc<Registry>) -> ExitCode {
    allocator::tune();
    let interrupt = Interrupt::default();
    let outcome = Cli::try_parse().map_err(Into::into).and_then(|Cli { command }| {
        interrupt.listen()?;
        command.run(&Context { chains: Chains { registry }, registry, interrupt: &interrupt })
    });
    ExitCode::from(match outcome {
        Ok(Exit::Clean) => 0,
        Ok(Exit::Findings) => 1,
        Err(error) if error.downcast_ref().is_some_and(|it: &clap::Error| !it.use_stderr()) => {
            print(&error.to_string()).map_or(2, |()| 0)
        }
        Err(error) if error.is::<ReaderHasEnough>() => 0,
        Err(error) => match error.downcast_ref() {
            Some(Error::Interrupted) => {
                say("interrupted");
                interrupt.exit_status()
            }
            _ => {
                complain(&error);
                2
            }
        },
    })
}

/// The reader of a command's only result has closed its pipe, as `head` does.
#[derive(Debug, thiserror::Error)]
#[error("the pipe was closed")]
struct ReaderHasEnough;

/// `error`, which ends the command quietly if it is that of a closed pipe at `only_result`.
fn unless_closed(error: Error, only_result: Option<&str>) -> anyhow::Error {
    match (&error, only_result) {
        (Error::Write { name, cause }, Some(stream))
            if cause.kind() == io::ErrorKind::BrokenPipe && name == stream =>
        {
            ReaderHasEnough.into()
        }
        _ => error.into(),
    }
}

fn complain(error: &anyhow::Error) {
    let message = format!("error: {error:#}");
    match error.downcast_ref::<clap::Error>() {
        Some(usage) => usage.to_string().lines().for_each(say),
        None if matches!(error.downcast_ref(), Some(Error::Settings(_))) => {
            message.lines().for_each(say)
        }
        None => say(&message),
    }
}

/// Standard output for reports. A reader that has gone is no error, since the exit status and the
/// files must still say what was found.
struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Prints `text` on standard output.
fn print(text: &str) -> Result<(), Error> {
    Stdout.write_all(text.as_bytes()).map_err(|cause| Error::write(Target::Stdout, cause))
}

/// Prints a report, apart from the counts above it.
fn show(report: &str) -> Result<(), Error> {
    say("");
    print(report)
}

/// Prints one line on standard error. If that is closed, there is nobody left to tell.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(&secrets::hidden(line)));
}
