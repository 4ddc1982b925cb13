use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args};
use sareplay_engine::{Options, Sinks};
use sareplay_golden::{CaseChain, Distilled, Mode};
use sareplay_plan::RejectsTo;
use sareplay_report::terminal::thousands;
use sareplay_writer::{Destination, Target};

use crate::cli::flags::{Replaying, Source};
use crate::cli::running::Started;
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

/// Run golden cases, record them, or make one from a log
#[derive(Args)]
#[command(after_help = "Examples:\n  sareplay test golden --junit results.xml\n  \
                        sareplay test golden/shop --from logs --chain chain.toml --accept")]
#[command(group = ArgGroup::new("making").args(FOR_MAKING).multiple(true).requires("chain"))]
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

    /// Make a case of a few records from these logs for each pairing of event and effect; with none, from the source that a flag names
    #[arg(long, value_name = "INPUT", num_args = 0.., requires = "chain", help_heading = "Making a case")]
    from: Vec<PathBuf>,

    /// The chain that the new case is for
    #[arg(long, value_name = "FILE", help_heading = "Making a case")]
    chain: Option<PathBuf>,

    /// How many records to keep for each pairing
    #[arg(
        long,
        value_name = "N",
        default_value = "3",
        requires = "chain",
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
        if let Some(chain) = &self.chain {
            self.make_case(chain, context)?;
            if !self.accept {
                say(&format!(
                    "record what the chain makes of them with: sareplay test {} --accept",
                    self.folder.display()
                ));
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

    fn make_case(&self, chain_file: &Path, context: &Context<'_>) -> Result<()> {
        ensure!(
            self.from.is_empty() == self.source.is_named(),
            "give the logs for the case with --from, or else name its source, as with --job"
        );
        sareplay_golden::refuse_existing(&self.folder)?;
        let mut plan = context.plan(self.source.input(&self.from)?);
        context.set_chain(&mut plan, Some(chain_file))?;
        self.replaying.apply(&mut plan)?;
        plan.rejects = RejectsTo::Nowhere;
        let is_live = plan.input.is_live();
        let Started { run, .. } = Started::new(plan, context)?;
        let (mut distilled, is_masked) =
            (Distilled::new(self.keep.get(), &run), run.chain().has_mask());
        run.run(Sinks::default().with("case", &mut distilled))
            .map_err(|error| error.into_kind())?;
        // The stop that has ended live input must not end the recording too.
        if is_live {
            context.interrupt.stop.store(false, Ordering::Relaxed);
        }

        let text =
            (chain_file == INSTALLED).then(|| context.chains.installed_text()).transpose()?;
        let of_case = text.as_deref().map_or(CaseChain::File(chain_file), CaseChain::Text);
        sareplay_golden::write_case(&self.folder, of_case, &distilled)?;
        let [records, kinds] =
            <[usize; 2]>::from(distilled.size()).map(|count| thousands(count as u64));
        let state = if is_masked { "masked as the chain masks" } else { "as the log has them" };
        say(&format!(
            "kept {records} records for {kinds} pairings of event and effect, {state}: look for personal data before you commit"
        ));
        Ok(())
    }
}
