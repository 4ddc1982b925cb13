//! Runs a case's chain over its input, into a scratch folder.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use regex::Regex;
use sareplay_core::{Batch, Chunk, Path as Field, Processor, Result};
use sareplay_engine::{Chain, Concurrency, Error, Options, Sink, Sinks};
use sareplay_plan::{Outcome, Output, RejectsTo, Replay};
use sareplay_report::changes::Changes;
use sareplay_report::text::readable;

use crate::case::Case;

/// How many instances of a parallel stage take turns in [`scattered`].
const INSTANCES: usize = 3;

/// A pair of files: records, and the rejects if there are any.
pub struct Files {
    pub records: PathBuf,
    pub rejects: PathBuf,
}

pub struct Replayed {
    pub files: Files,
    /// Its stages are only those of the case's own chain.
    pub outcome: Outcome,
    /// What the chain changed.
    pub changes: Changes,
    /// The first value that does not match its pattern.
    pub mismatch: Option<String>,
}

/// The output goes to `records`, and the rejects beside it.
pub fn replay_case(
    case: &Case,
    chain: &Chain,
    records: PathBuf,
    options: &Options,
) -> Result<Replayed> {
    let files = Files { rejects: records.with_extension("rejects.jsonl"), records };
    let mut plan = Replay::from(case.input.clone()).chain(chain.clone()).clock(case.clock.clone());
    (plan.request, plan.stop) = (case.request.clone(), Arc::clone(&options.stop));
    (plan.threads, plan.rejects) = (Some(options.threads), RejectsTo::File(files.rejects.clone()));
    let run = plan.to(Output::file(&files.records)).changes().open()?;
    let (input_stages, mut matcher) =
        (run.input_stages(), Matcher { patterns: &case.patterns, mismatch: None });
    let mut outcome = run.run(Sinks::default().with("patterns", &mut matcher))?;
    outcome.stages.drain(..input_stages);
    let changes = outcome.changes.take().unwrap_or_default();
    Ok(Replayed { files, outcome, changes, mismatch: matcher.mismatch })
}

struct Matcher<'a> {
    patterns: &'a [(Field, Regex)],
    mismatch: Option<String>,
}

impl Sink for Matcher<'_> {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        let mut mismatches = chunk.records().flat_map(|record| {
            self.patterns.iter().filter_map(move |(field, pattern)| {
                let value = record.value(field)?;
                let is_match = pattern.is_match(&value.as_str().unwrap_or(value.json().into()));
                let (origin, field) = (record.origin(), &**field);
                (!is_match).then(|| {
                    format!(
                        "{origin}: {field} is {}, which does not match {pattern}",
                        readable(value)
                    )
                })
            })
        });
        self.mismatch = self.mismatch.take().or_else(|| mismatches.next());
        Ok(())
    }
}

/// `chain` as a busy server might run it: in batches of one, each parallel stage on several
/// instances. They take turns by rule and not by chance, so a failure can be repeated.
pub fn scattered(mut chain: Chain) -> Chain {
    for stage in &mut chain.stages {
        stage.batch_size = NonZero::<usize>::MIN;
        if stage.concurrency == Concurrency::Parallel {
            let make = Arc::clone(&stage.make);
            stage.make =
                Arc::new(move || Box::new(InTurn((0..INSTANCES).map(|_| make()).collect())));
        }
    }
    chain
}

struct InTurn(Vec<Box<dyn Processor + Send>>);

impl Processor for InTurn {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        self.0.rotate_left(1);
        self.0[0].process(batch)
    }
}
