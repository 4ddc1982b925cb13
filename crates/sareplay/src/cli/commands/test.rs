use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::{ArgGroup, Args};
use sareplay_engine::Options;
use sareplay_golden::{CaseChain, Gained, Mode};
use sareplay_report::text::counted;
use sareplay_writer::{Destination, Target};

use crate::cli::flags::{Replaying, Source};
use crate::cli::{Context, Exit, print, say};
use crate::installed::INSTALLED;

/// The flags that mean nothing to a case that exists, which has its case.toml.
const FOR_MAKING: [&str; 21] = [
    "logagent",
    "job",
    "import",
    "listen",
    "follow",
    "start",
    "stop",
    "since",
    "until",
    "conditions",
    "event",
    "user",
    "encoding",
    "limit",
    "resume",
    "pace",
    "shard",
    "checkpoint",
    "now",
    "timezone",
    "request",
];

/// Run golden cases, record them, or make or refresh one from a log
#[derive(Args)]
#[command(after_help = "Examples:\n  sareplay test golden --junit results.xml\n  \
                        sareplay test golden/shop --from logs --chain chain.toml --accept\n  \
                        sareplay test golden/shop --from newer-logs --accept")]
#[command(group = ArgGroup::new("making").args(FOR_MAKING).multiple(true).requires("of_case"))]
#[command(group = ArgGroup::new("of_case").args(["from", "chain"]).multiple(true))]
pub struct Test {
    /// The folder to search for cases or, with --from, to make one in
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,

    /// Record each result that differs as the expected one
    #[arg(long)]
    accept: bool,

    /// Write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Give the case a few records from these logs for each pairing of event and effect that it lacks; with none, from the source that a flag names
    #[arg(long, value_name = "INPUT", num_args = 0.., help_heading = "Making a case")]
    from: Option<Vec<PathBuf>>,

    /// The chain that a new case is for
    #[arg(long, value_name = "FILE", help_heading = "Making a case")]
    chain: Option<PathBuf>,

    /// How many records to keep for each pairing
    #[arg(
        long,
        value_name = "N",
        default_value = "3",
        requires = "of_case",
        help_heading = "Making a case"
    )]
    keep: NonZero<usize>,

    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    replaying: Replaying,
}

impl Test {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let junit = self.junit.as_deref().map(Target::new);
        if let Some(Target::File(path)) = &junit {
            // That also keeps it off the files of the cases.
            ensure!(
                path.extension().is_some_and(|it| it == "xml"),
                "the JUnit file {} must end in .xml",
                path.display()
            );
        }
        if self.chain.is_some() || self.from.is_some() {
            let records = self.make_case(context)?;
            if !self.accept {
                if records > 0 {
                    let folder = self.folder.display();
                    say(&format!(
                        "record what the chain makes of them with: sareplay test {folder} --accept"
                    ));
                }
                return Ok(Exit::Clean);
            }
        }
        let junit = junit.map(Destination::open).transpose()?;
        let mut options =
            Options { stop: Arc::clone(&context.interrupt.stop), ..Options::default() };
        options.threads = self.replaying.threads().unwrap_or(options.threads);
        let mode = if self.accept { Mode::Accept } else { Mode::Verify };
        let results = sareplay_golden::run(&self.folder, context.chains.registry, mode, &options)?;
        if let Some(file) = junit {
            file.write_whole(results.to_junit().as_bytes())?;
        }
        print(&results.to_text())?;
        Ok(Exit::findings_if(results.failed() > 0))
    }

    /// Makes the case or refreshes it, and says how many records it has gained.
    fn make_case(&self, context: &Context<'_>) -> Result<usize> {
        let (folder, from) = (&self.folder, self.from.as_deref().unwrap_or_default());
        ensure!(
            from.is_empty() == self.source.is_named(),
            "give the logs for the case with --from, or else name its source, as with --job"
        );
        let own_chain = sareplay_golden::chain_of_case(folder).map_err(|why| anyhow!(why))?;
        let chain_file = own_chain.as_ref().or(self.chain.as_ref());
        let chain_file =
            chain_file.context("a new case needs its chain; name that with --chain")?;
        if let Some(given) = self.chain.as_ref().filter(|given| *given != Path::new(INSTALLED)) {
            ensure!(
                std::fs::read(given).ok() == std::fs::read(chain_file).ok(),
                "the case {} is for the chain {}; leave out --chain to refresh it, or name a new folder",
                folder.display(),
                chain_file.display()
            );
        }
        let mut plan = context.plan(self.source.input(from)?);
        context.set_chain(&mut plan, Some(chain_file))?;
        // A case is of one chain.
        plan.reload = None;
        self.replaying.apply(&mut plan)?;
        let is_live = plan.input.is_live();
        if is_live {
            context.interrupt.note_hangup_in(Default::default())?;
        }
        let Gained { records, kinds, is_masked } = if own_chain.is_some() {
            sareplay_golden::refresh_case(folder, plan, self.keep.get())?
        } else {
            let text =
                (chain_file == INSTALLED).then(|| context.chains.installed_text()).transpose()?;
            let chain = text.as_deref().map_or(CaseChain::File(chain_file), CaseChain::Text);
            sareplay_golden::make_case(folder, chain, plan, self.keep.get())?
        };
        // The stop that has ended live input must not end the recording too.
        if is_live {
            context.interrupt.stop.store(false, Ordering::Relaxed);
        }

        if records == 0 && own_chain.is_some() {
            say("the case has every pairing of event and effect already");
        } else {
            let (verb, new) = if own_chain.is_some() { ("added", "new ") } else { ("kept", "") };
            let (records, kinds) = (
                counted(records as u64, "record"),
                counted(kinds as u64, &format!("{new}pairing")),
            );
            let state = if is_masked { "masked as the chain masks" } else { "as the log has them" };
            say(&format!(
                "{verb} {records} for {kinds} of event and effect, {state}: look for personal data before you commit"
            ));
        }
        Ok(records)
    }
}
