use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use clap::Args;
use sareplay_core::Path as Field;
use sareplay_core::reject::Reject;
use sareplay_diff::{Ledger, Lens, Logs, Outlets, Patterns, Records, Report};
use sareplay_engine::{Chain, Error, Options, Source, Summary, replay};
use sareplay_reader::{Input, WithAccessLogs, expand};
use sareplay_writer::Target;

use crate::cli::flags::{Accounting, Reading, Running};
use crate::cli::outputs::{Job, Outputs};
use crate::cli::progress::Bar;
use crate::cli::{Context, Outcome, Stdout, name_all, say, show};

/// Compare two logs, or what two chains make of one
#[derive(Args)]
#[command(
    override_usage = "sareplay diff [OPTIONS] LEFT RIGHT\n       sareplay diff [OPTIONS] INPUT... --old CHAIN --new CHAIN",
    after_help = "Examples:\n  sareplay diff before.jsonl after.jsonl --key _track_id --ignore 'lib.*'\n  \
                  sareplay diff logs --old main.toml --new branch.toml --report review.html"
)]
pub struct Diff {
    /// The two logs or, with --old and --new, the input: files, directories, globs or -
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// Pair records by this field, in any order; repeat it for several [default: by alignment]
    #[arg(long = "key", value_name = "PATH", conflicts_with = "old")]
    keys: Vec<Field>,

    /// Leave out this field; * is any part of a key, and ** any number of keys
    #[arg(long, value_name = "PATH")]
    ignore: Vec<String>,

    /// The chain as it was
    #[arg(long, value_name = "CHAIN", requires = "new")]
    old: Option<PathBuf>,

    /// The chain as it is to be
    #[arg(long, value_name = "CHAIN", requires = "old")]
    new: Option<PathBuf>,

    /// List the differences record by record, in place of the groups
    #[arg(long)]
    records: bool,

    /// List only the differences in this field, record by record; it takes wildcards
    #[arg(long = "field", value_name = "PATH")]
    fields: Vec<String>,

    #[command(flatten)]
    accounting: Accounting,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    running: Running,
}

impl Diff {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Outcome> {
        let (started, options) =
            (Instant::now(), self.running.options(self.reading.limit, context));
        let settings = [self.old.as_deref(), self.new.as_deref()];
        let (chain, sides, title) = match (settings, &self.inputs[..]) {
            ([old @ Some(from), new @ Some(to)], inputs) => {
                let title =
                    format!("{} → {} on {}", from.display(), to.display(), name_all(inputs));
                (
                    Chain::forked(context.chain(old)?, context.chain(new)?),
                    [expand(inputs)?, Vec::new()],
                    title,
                )
            }
            (_, [left, right]) => {
                let title = format!("{} → {}", left.display(), right.display());
                (Chain::default(), [expand(&self.inputs[..1])?, expand(&self.inputs[1..])?], title)
            }
            (_, inputs) => {
                bail!("give two logs and not {}, or the chains as --old and --new", inputs.len())
            }
        };
        ensure!(
            !sides.iter().all(|side| side.iter().any(Input::is_stdin)),
            "only one log can be standard input"
        );
        let inputs = sides.concat();
        let job = Job {
            inputs: &inputs,
            settings: &settings,
            output: None,
            chain: &chain,
            options: &options,
        };
        let mut outputs = Outputs::open(&self.accounting, job)?;
        let is_listing = self.records || !self.fields.is_empty();
        let lens = Lens {
            ignored: Patterns::new(&self.ignore)?,
            listed: is_listing.then_some(Patterns::new(&self.fields)?),
            is_detailed: outputs.is_html,
            ..Lens::of(&chain)
        };

        let mut listing = BufWriter::new(Stdout);
        let (report, summary) = if chain.fork.is_some() {
            let (reader, mut ledger) =
                (self.reading.reader(&inputs), Ledger::new(lens, &mut listing));
            let bar = Bar::new(&inputs, reader.progress()).filter(|_| !is_listing);
            let summary = replay(
                &mut WithAccessLogs(reader),
                &chain,
                ((&mut outputs.rejects, &mut ledger), bar),
                &options,
            )?;
            (ledger.finish(), summary)
        } else {
            let mut rejects =
                |rejects: &mut dyn Iterator<Item = Reject<'_>>| outputs.rejects.write(rejects);
            self.compare_logs(
                &sides,
                (&lens, &options),
                Outlets { rejects: &mut rejects, listing: &mut listing },
            )?
        };
        listing.flush().map_err(|cause| Error::write(Target::Stdout, cause))?;

        outputs.finish(None, &summary, |is_html| {
            if is_html { report.to_html(&title) } else { report.to_json() }
        })?;
        let Records { same, changed, added, removed, rejected, .. } = report.records;
        outputs.print(
            &[(same, "same"), (changed, "changed"), (added, "added"), (removed, "removed")],
            &summary,
            started,
        );
        if report.is_key_missing {
            say(
                "no record that differs has the key, so those were paired in order; check its path",
            );
        }
        if !is_listing {
            show(&report.to_text())?;
        }
        Ok(Outcome::findings_if(report.records.differ() || rejected > 0))
    }

    fn compare_logs(
        &self,
        sides: &[Vec<Input>; 2],
        (lens, options): (&Lens, &Options),
        outlets: Outlets<'_>,
    ) -> Result<(Report, Summary), Error> {
        let inputs = sides.concat();
        let progress = sareplay_reader::Progress::default();
        let open = || {
            progress.reset();
            sides.each_ref().map(|side| {
                Box::new(self.reading.reader(side).with_progress(progress.clone()))
                    as Box<dyn Source>
            })
        };
        let can_reopen = inputs.iter().all(Input::is_repeatable);
        let bar = Bar::new(&inputs, progress.clone()).filter(|_| lens.listed.is_none());
        let tick = || bar.iter().for_each(Bar::tick);
        let report = Logs { open: &open, can_reopen, keys: &self.keys, lens, options, tick: &tick }
            .compare(outlets)?;
        let Records { same, changed, added, removed, rejected, .. } = report.records;
        let mut summary = Summary::default();
        (summary.bytes, summary.counts.rejected) = (progress.bytes(), rejected);
        summary.counts.written = 2 * (same + changed) + added + removed;
        summary.counts.read = summary.counts.written + rejected;
        Ok((report, summary))
    }
}
