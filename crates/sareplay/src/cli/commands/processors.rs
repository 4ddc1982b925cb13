use anyhow::{Context as _, Result};
use clap::Args;
use sareplay_report::terminal::table;
use sareplay_report::text::clipped;

use crate::cli::{Context, Exit, print};

/// List the processors that a chain can use, or explain one
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay processors lookup")]
pub struct Processors {
    /// The processors to explain
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

impl Processors {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let manuals = context.chains.registry.manuals();
        if self.names.is_empty() {
            let summary = |manual: &str| clipped(manual.lines().next().unwrap_or_default(), 100);
            print(&table(
                &Vec::from_iter(
                    manuals.iter().map(|&(name, manual)| [name.to_owned(), summary(manual)]),
                ),
                &[],
            ))?;
        }
        for wanted in &self.names {
            let found = manuals.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            let (name, manual) = found.with_context(|| {
                format!("there is no processor `{wanted}`; `sareplay processors` lists them")
            })?;
            let manual =
                manual.replace("```toml\n", &format!("```toml\n[[stage]]\nuse = \"{name}\"\n"));
            print(&format!("## {name}\n\n{manual}\n\n"))?;
        }
        Ok(Exit::Clean)
    }
}
