use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use sareplay_engine::{Options, replay};
use sareplay_golden::{CaseChain, Distilled, Mode};
use sareplay_reader::WithAccessLogs;
use sareplay_report::terminal::thousands;
use sareplay_writer::{Destination, Target};

use crate::cli::flags::{Reading, Workers};
use crate::cli::installed::INSTALLED;
use crate::cli::progress::Bar;
use crate::cli::{Context, Outcome, print, say};

/// Run golden cases, record them, or make one from a log
#[derive(Args)]
#[command(after_help = "Examples:\n  sareplay test golden --junit results.xml\n  \
                        sareplay test golden/shop --from logs --chain chain.toml --accept")]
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

    #[command(flatten)]
    workers: Workers,

    /// Make a case of a few records from these logs for each pairing of event and effect
    #[arg(long, value_name = "INPUT", num_args = 1.., requires = "chain", help_heading = "Making a case")]
    from: Vec<PathBuf>,

    /// The chain that the new case is for
    #[arg(long, value_name = "FILE", requires = "from", help_heading = "Making a case")]
    chain: Option<PathBuf>,

    /// How many records to keep for each pairing
    #[arg(
        long,
        value_name = "N",
        default_value = "3",
        requires = "from",
        help_heading = "Making a case"
    )]
    keep: NonZero<usize>,

    #[command(flatten)]
    reading: Reading,
}

impl Test {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let options = self.workers.options(self.reading.limit, context);
        let is_reading_set =
            self.reading.limit.is_some() || self.reading.encoding != encoding_rs::UTF_8;
        ensure!(
            self.chain.is_some() || !is_reading_set,
            "--limit and --encoding are for --from; a case has its case.toml"
        );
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
            self.make_case(chain, &options, context)?;
            if !self.accept {
                say(&format!(
                    "record what the chain makes of them with: sareplay test {} --accept",
                    self.folder.display()
                ));
                return Ok(Outcome::Clean);
            }
        }
        let junit = junit.map(Destination::open).transpose()?;
        let mode = if self.accept { Mode::Accept } else { Mode::Verify };
        let results = sareplay_golden::run(&self.folder, context.registry, mode, &options)?;
        junit.map(|file| file.write_whole(results.to_junit().as_bytes())).transpose()?;
        print(&results.to_text())?;
        Ok(Outcome::findings_if(results.failed() > 0))
    }

    fn make_case(&self, chain_file: &Path, options: &Options, context: &Context<'_>) -> Result<()> {
        let (chain, inputs) =
            (context.chain(Some(chain_file))?, sareplay_reader::expand(&self.from)?);
        let text = (chain_file == INSTALLED).then(|| context.installed_text()).transpose()?;
        let of_case = text.as_deref().map_or(CaseChain::File(chain_file), CaseChain::Text);
        let distilled = sareplay_golden::write_case(&self.folder, of_case, || {
            let (reader, mut distilled) =
                (self.reading.reader(&inputs), Distilled::new(self.keep.get(), &chain));
            let bar = Bar::new(&inputs, reader.progress());
            replay(&mut WithAccessLogs(reader), &chain, (&mut distilled, bar), options)
                .map(|_| distilled)
        })?;
        let [records, kinds] =
            <[usize; 2]>::from(distilled.size()).map(|count| thousands(count as u64));
        let state =
            if chain.has_mask() { "masked as the chain masks" } else { "as the log has them" };
        say(&format!(
            "kept {records} records for {kinds} pairings of event and effect, {state}: look for personal data before you commit"
        ));
        Ok(())
    }
}
