use anyhow::Result;
use clap::{Args, CommandFactory, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::cli::{Cli, Exit, Stdout};

/// Print the manual page, or completions for a shell
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay generate bash > sareplay.bash")]
pub struct Generate {
    kind: Kind,
}

#[derive(Clone, ValueEnum)]
enum Kind {
    Man,
    Bash,
    Zsh,
    Fish,
    Powershell,
}

impl Generate {
    pub(in crate::cli) fn run(self) -> Result<Exit> {
        let shell = match self.kind {
            Kind::Man => return manual().map(|()| Exit::Clean),
            Kind::Bash => Shell::Bash,
            Kind::Zsh => Shell::Zsh,
            Kind::Fish => Shell::Fish,
            Kind::Powershell => Shell::PowerShell,
        };
        clap_complete::generate(shell, &mut Cli::command(), "sareplay", &mut Stdout);
        Ok(Exit::Clean)
    }
}

/// One page, with a section for each command.
fn manual() -> Result<()> {
    use std::io::Write;

    let mut top = Cli::command().disable_help_subcommand(true);
    top.build();
    let page = Man::new(top.clone());
    for render in [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_extra_section,
    ] {
        render(&page, &mut Stdout)?;
    }
    for command in top.get_subcommands_mut() {
        let help = command
            .render_help()
            .to_string()
            .replace('\\', r"\e")
            .replace('-', r"\-")
            .replace('\n', "\n\\&");
        writeln!(Stdout, ".SH {}\n.nf\n{help}\n.fi", command.get_name().to_uppercase())?;
    }
    Ok(())
}
