//! The command line. It only wires the other crates together.

mod checkpointing;
mod commands;
mod flags;
mod flow;
mod following;
mod installed;
mod interrupt;
mod notices;
mod outputs;
mod overlap;
mod progress;
mod receiving;
mod rejects_file;
mod resuming;
mod secrets;
mod sending;
mod summary;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::Parser;
use sareplay_engine::Error;
use sareplay_processors::Registry;
use sareplay_report::terminal::printable;
use sareplay_writer::Target;

use self::commands::Command;
use self::interrupt::Interrupt;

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
enum Outcome {
    Clean,
    Findings,
}

impl Outcome {
    fn findings_if(has_findings: bool) -> Outcome {
        if has_findings { Outcome::Findings } else { Outcome::Clean }
    }
}

/// What every command is given.
struct Context<'a> {
    registry: &'a Registry,
    interrupt: &'a Interrupt,
}

pub fn main(registry: &Registry) -> ExitCode {
    let interrupt = Interrupt::default();
    let outcome = Cli::try_parse().map_err(Into::into).and_then(|Cli { command }| {
        interrupt.listen()?;
        command.run(&Context { registry, interrupt: &interrupt })
    });
    ExitCode::from(match outcome {
        Ok(Outcome::Clean) => 0,
        Ok(Outcome::Findings) => 1,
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
fn unless_closed(error: Error, only_result: Option<&Target>) -> anyhow::Error {
    match (&error, only_result) {
        (Error::Write { name, cause }, Some(target))
            if cause.kind() == io::ErrorKind::BrokenPipe && *name == target.to_string() =>
        {
            ReaderHasEnough.into()
        }
        _ => error.into(),
    }
}

/// The folder of the installed chain and of private rejects.
fn home() -> anyhow::Result<PathBuf> {
    let named = std::env::var_os("SAREPLAY_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
    let home = named.or_else(|| Some(std::env::home_dir()?.join(".sareplay")));
    Ok(std::path::absolute(home.context("there is no home directory; set SAREPLAY_HOME")?)?)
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

/// Names the inputs, for a title.
fn name_all(inputs: &[PathBuf]) -> String {
    match inputs {
        [first, rest @ ..] if !rest.is_empty() => {
            format!("{} and {} more", first.display(), rest.len())
        }
        _ => inputs.iter().map(|only| only.display().to_string()).collect(),
    }
}

/// Prints one line on standard error. If that is closed, there is nobody left to tell.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(&secrets::hidden(line)));
}
