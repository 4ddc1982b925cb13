use anyhow::{Context as _, Result};
use clap::Args;
use sareplay_core::suggestion;

use crate::cli::{Exit, print};

/// Explain the functions that expressions can use
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay functions regexp_extract")]
pub struct Functions {
    /// The functions to explain [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

impl Functions {
    pub(in crate::cli) fn run(self) -> Result<Exit> {
        let all = sareplay_expr::reference();
        let known = Vec::from_iter(all.iter().map(|&(name, _)| name));
        let mut sections = Vec::new();
        for wanted in &self.names {
            let found = all.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            let unknown = || format!("unknown function `{wanted}`; {}", suggestion(wanted, &known));
            sections.push(found.with_context(unknown)?.1.as_str());
        }
        if sections.is_empty() {
            sections.extend(all.iter().map(|(_, section)| section.as_str()));
        }
        print(&sections.join("\n"))?;
        Ok(Exit::Clean)
    }
}
