//! Fits a checkpoint around a run.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use sareplay_checkpoint::{Checkpoint, Identity, Keeper};
use sareplay_core::Counts;
use sareplay_engine::{Chain, Options, Source, Summary};
use sareplay_reader::Input;
use sareplay_writer::{Delivery, Target};

use super::flow::Output;
use super::sending::seconds;
use super::{overlap, say};

#[derive(Args, Default)]
#[command(next_help_heading = "Surviving a crash")]
pub struct Checkpointing {
    /// Keep the run's place in this file, so that the same command goes on from there
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,

    /// How often to store it [default: 1]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "checkpoint")]
    checkpoint_every: Option<Duration>,
}

/// The parts of a run that a checkpoint must know, and those that it changes.
pub struct Run<'a> {
    /// Every file that the run reads.
    pub read: &'a [Input],
    /// All else that the run writes.
    pub written: &'a [Target],
    pub chain: &'a mut Chain,
    pub options: &'a mut Options,
    pub delivery: Option<&'a mut Delivery>,
    pub recipe: &'a str,
    pub output: &'a Output,
    pub records: Option<&'a mut Target>,
    pub rejects: &'a mut Target,
}

#[expect(clippy::large_enum_variant, reason = "there is one in a run")]
pub enum Resumed {
    Finished(Summary),
    From { source: Box<dyn Source>, keeper: Option<Keeper>, earlier: Counts },
}

impl Checkpointing {
    pub fn is_on(&self) -> bool {
        self.checkpoint.is_some()
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.checkpoint.as_deref().map(Checkpoint::files).unwrap_or_default()
    }

    pub fn resume(&self, source: Box<dyn Source>, run: Run<'_>) -> Result<Resumed> {
        let Some(path) = &self.checkpoint else {
            return Ok(Resumed::From { source, keeper: None, earlier: Counts::default() });
        };
        let own = Vec::from_iter(self.files().iter().map(|path| Target::new(path)));
        let roles = [("checkpoint", &*own), ("output", run.written)]
            .map(|(role, all)| all.iter().map(move |it| (role, Some(it))));
        overlap::refuse(run.read, &Vec::from_iter(roles.into_iter().flatten()))?;
        let mut checkpoint = Checkpoint::open(path, identity(&run)?)?;
        checkpoint.restore(run.chain)?;
        let (earlier, every) =
            (checkpoint.counts(), self.checkpoint_every.unwrap_or(Duration::from_secs(1)));
        let Some(marking) = checkpoint.seek(source, every)? else {
            say(&format!(
                "this run has finished already; remove {} to run it again",
                path.display()
            ));
            let mut summary = Summary::default();
            summary.counts = earlier;
            return Ok(Resumed::Finished(summary));
        };
        run.options.tolerance =
            run.options.tolerance.map(|most| most.saturating_sub(earlier.rejected));
        let receipts = run.delivery.is_some().then(|| checkpoint.receipts()).transpose()?;
        if let Some((delivery, receipts)) = run.delivery.zip(receipts.clone()) {
            delivery.keep_receipts(receipts);
        }
        checkpoint.rescue()?.iter().for_each(|notice| say(notice));
        let keeper = checkpoint.start((run.records, run.rejects), receipts, &marking)?;
        Ok(Resumed::From { source: Box::new(marking), keeper: Some(keeper), earlier })
    }
}

fn identity(Run { chain, options, recipe, output, .. }: &Run<'_>) -> Result<Identity> {
    ensure!(
        options.limit.is_none() && options.skip.is_start(),
        "--checkpoint keeps the run's place by itself, so it cannot go with --limit, --resume or --skip_cnt"
    );
    let stages = chain.stages.iter().map(|stage| {
        let key = stage.mask.as_ref().map(|mask| mask.hash("key")).unwrap_or_default();
        format!("{} {} {key}\n", stage.name, stage.settings)
    });
    let output = match output {
        Output::Nowhere => String::new(),
        Output::To(target) => format!(
            "{} {}",
            std::env::current_dir()?.join(target.to_string()).display(),
            matches!(target, Target::Appended(_))
        ),
        Output::Server(address) | Output::DryRun(address) => address.to_string(),
        Output::Daily(_) => {
            bail!("--checkpoint cannot go with a file for each day; name one file with -o")
        }
    };
    Ok(Identity::new(&String::from_iter(stages), recipe, &output))
}
