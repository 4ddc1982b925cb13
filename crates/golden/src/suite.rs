//! Runs all the cases under a folder.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Instant;

use sareplay_core::{Result, StageCounts};
use sareplay_engine::{Error, Options};
use sareplay_processors::Registry;
use sareplay_scheduler::{Flow, Pipeline, Supply};

use crate::case::{self, Case, EXPECTED, EXPECTED_REJECTS};
use crate::expectation::{differences, record};
use crate::replaying::{Files, replay_case, scattered};
use crate::{Outcome, Results, Verdict};

/// Whether expectations may change.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Mode {
    /// They may not.
    Verify,
    /// A result that differs becomes the expectation.
    Accept,
}

#[derive(Default)]
struct Work {
    folder: PathBuf,
    outcome: Option<Outcome>,
    /// The chain file and name of each stage, and whether it did anything.
    stages: Vec<(PathBuf, String, bool)>,
}

/// Runs the cases under `root`, several at once. Finding none is an error.
pub fn run(
    root: &Path,
    registry: &Registry,
    mode: Mode,
    options: &Options,
) -> Result<Results, Error> {
    let mut folders = case::find(root)?.into_iter();
    if folders.len() == 0 {
        return Err(Error::input(
            root.display(),
            "no case is found under it; a case is a folder with chain.toml and input.jsonl",
        ));
    }
    let (mut outcomes, mut exercised) = (Vec::new(), BTreeMap::new());
    Pipeline::new(|work: &mut Work| {
        Ok(folders.next().map(|next| work.folder = next).map_or(Supply::End, |()| Supply::Item(0)))
    })
    .parallel(|| {
        |work: &mut Work| {
            let started = Instant::now();
            let verdict = judge(work, registry, mode, options)
                .unwrap_or_else(|error| Verdict::Failed(format!("  {error}\n")));
            let name =
                work.folder.strip_prefix(root).ok().filter(|name| !name.is_empty()).unwrap_or(root);
            work.outcome = Some(Outcome {
                name: name.display().to_string(),
                verdict,
                elapsed: started.elapsed(),
            });
            options.check_stop()
        }
    })
    .ordered(|work| {
        outcomes.extend(work.outcome.take());
        for (index, (chain, stage, has_acted)) in work.stages.drain(..).enumerate() {
            *exercised.entry((chain, index, stage)).or_insert(false) |= has_acted;
        }
        Ok(Flow::Continue)
    })
    .run(options.threads)?;

    let here = std::env::current_dir().and_then(std::fs::canonicalize).unwrap_or_default();
    let idle = exercised.into_iter().filter(|&(_, has_acted)| !has_acted);
    let idle = idle.map(|((chain, _, stage), _)| {
        (chain.strip_prefix(&here).unwrap_or(&chain).to_owned(), stage)
    });
    Ok(Results { outcomes, unexercised: idle.collect() })
}

fn judge(work: &mut Work, registry: &Registry, mode: Mode, options: &Options) -> Result<Verdict> {
    let case = Case::load(&work.folder)?;
    let chain = case.chain.as_deref().map(|file| registry.load_chain(file)).transpose()?;
    let (chain, scratch) = (chain.unwrap_or_default(), tempfile::tempdir()?);
    let options = Options { threads: NonZero::<usize>::MIN, ..options.clone() };
    let actual = replay_case(&case, &chain, scratch.path().join("output.jsonl"), &options)?;
    let file = std::fs::canonicalize(case.chain.as_ref().unwrap_or(&case.folder))?;
    for (name, stage) in chain.names().into_iter().zip(&actual.outcome.stages) {
        let StageCounts { edited, added, dropped, rejected, .. } = stage.counts;
        work.stages.push((
            file.clone(),
            name,
            edited + added + dropped + rejected + stage.passed_as_given > 0,
        ));
    }
    if actual.outcome.counts.read == 0 {
        return Err("the input has no record".into());
    }
    if let Some(mismatch) = actual.mismatch {
        return Err(mismatch.into());
    }

    let again =
        replay_case(&case, &scattered(chain), scratch.path().join("scattered.jsonl"), &options)?;
    let unsteady = differences(&actual.files, &again.files, &actual.changes, &case.lens, &options)?;
    if !unsteady.is_empty() {
        return Ok(Verdict::Failed(format!(
            "  the result differs in batches of one on several instances; a parallel stage must not remember \
             other records, and a field that changes from run to run belongs in case.toml\n{unsteady}"
        )));
    }

    let expected =
        Files { records: case.folder.join(EXPECTED), rejects: case.folder.join(EXPECTED_REJECTS) };
    let failure = if expected.records.exists() {
        differences(&expected, &actual.files, &actual.changes, &case.lens, &options)
            .unwrap_or_else(|error| format!("  {error}\n"))
    } else {
        format!("  there is no {EXPECTED}; record one with --accept\n")
    };
    options.check_stop()?;
    Ok(match mode {
        _ if failure.is_empty() => Verdict::Passed,
        Mode::Verify => Verdict::Failed(failure),
        Mode::Accept => record(&expected, &actual.files).map(|()| Verdict::Recorded)?,
    })
}
