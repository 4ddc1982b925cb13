use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use clap::Args;
use sareplay_core::{Counts, Path as Field};
use sareplay_engine::Sinks;
use sareplay_plan::{Baseline, Changes, Input, Outcome, Replay};
use sareplay_report::changes::Records;

use crate::cli::flags::{Accounting, Replaying, Source};
use crate::cli::running::{Started, Tally};
use crate::cli::{Context, Exit, Stdout, say, show};

/// Compare two logs, or what two chains make of one
#[derive(Args)]
#[command(
    override_usage = "sareplay diff [OPTIONS] LEFT RIGHT\n       sareplay diff [OPTIONS] INPUT... --old CHAIN --new CHAIN",
    after_help = "Examples:\n  sareplay diff before.jsonl after.jsonl --key _track_id --ignore 'lib.*'\n  \
                  sareplay diff logs --old main.toml --new branch.toml --report review.html"
)]
pub struct Diff {
    /// The two logs or, with --old and --new, the input: files, directories, globs or -. A source that a flag names, such as --job, is the left log or the input
    #[arg(value_name = "INPUT", required_unless_present = "other")]
    inputs: Vec<PathBuf>,

    /// Pair records by this field, in any order; repeat it for several [default: by alignment]
    #[arg(long = "key", value_name = "PATH", conflicts_with = "old")]
    keys: Vec<Field>,

    /// Leave out this field; * is any part of a key, and ** any number of keys
    #[arg(long, value_name = "PATH")]
    ignore: Vec<String>,

    /// The right log is what `serve` received of the left: pair in any order, and leave out what a delivery adds
    #[arg(long, conflicts_with = "old")]
    delivered: bool,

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
    source: Source,

    #[command(flatten)]
    replaying: Replaying,
}

impl Diff {
    pub(in crate::cli) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (mut plan, baseline) = self.sides(context)?;
        let mut changes = Changes::default();
        (changes.baseline, changes.is_delivered) = (baseline, self.delivered);
        changes.ignore.clone_from(&self.ignore);
        let is_listing = self.records || !self.fields.is_empty();
        let listing = Arc::new(Mutex::new(Listing { is_empty: true }));
        if is_listing {
            changes.listing = Some((self.fields.clone(), Arc::clone(&listing) as _));
        }
        plan.changes = Some(changes);
        self.accounting.apply(&mut plan);
        self.replaying.apply(&mut plan)?;

        let outcome = Started::new(plan, context)?.finish(Sinks::default(), tally)?;
        let report = outcome.changes.expect("they were asked for");
        if report.is_key_missing {
            say(
                "no record that differs has the key, so those were paired in order; check its path",
            );
        }
        if !is_listing {
            show(&report.to_text())?;
        } else if report.records.differ() && listing.lock().is_ok_and(|it| it.is_empty) {
            say(&format!(
                "no difference is in {}; leave out --field to see where they are",
                self.fields.join(" or ")
            ));
        }
        // What only one of two chains rejects is a difference, and the rest is none.
        let Counts { read, rejected, .. } = outcome.counts;
        if self.old.is_some() && read == rejected && !report.records.differ() {
            say("no record came through either chain, so nothing was compared");
        }
        let has_unread = rejected > 0 && (self.old.is_none() || read == rejected);
        Ok(Exit::findings_if(report.records.differ() || has_unread))
    }

    /// The plan for the new side, and the old side.
    fn sides(&self, context: &Context<'_>) -> Result<(Replay, Baseline)> {
        let is_named = self.source.is_named();
        if let (Some(old), Some(new)) = (&self.old, &self.new) {
            if is_named && !self.inputs.is_empty() {
                bail!("give the input as paths or by a flag, and not both");
            }
            let mut plan = context.plan(self.source.input(&self.inputs)?);
            context.set_chain(&mut plan, Some(old))?;
            let baseline = Baseline::Chain(std::mem::take(&mut plan.chain));
            context.set_chain(&mut plan, Some(new))?;
            plan.chain_title = Some(format!("{} → {}", old.display(), new.display()));
            return Ok((plan, baseline));
        }
        let count = self.inputs.len() + usize::from(is_named);
        let (2, Some((right, left))) = (count, self.inputs.split_last()) else {
            bail!("give two logs and not {count}, or the chains as --old and --new");
        };
        let baseline = Baseline::Log(Box::new(self.source.input(left)?), self.keys.clone());
        Ok((context.plan(self.source.read(Input::paths([right]))), baseline))
    }
}

/// Standard output, which knows whether anything has been listed.
struct Listing {
    is_empty: bool,
}

impl Write for Listing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_empty &= bytes.is_empty();
        Stdout.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Stdout.flush()
    }
}

fn tally(outcome: &Outcome) -> Tally {
    let records = outcome.changes.as_ref().map(|changes| changes.records).unwrap_or_default();
    let Records { same, changed, added, removed, .. } = records;
    vec![(same, "same"), (changed, "changed"), (added, "added"), (removed, "removed")]
}
