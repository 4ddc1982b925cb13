//! Works out from a plan the options, the chain and the files of its run.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use sareplay_engine::{Chain, Conflict, Error, Options, Position};
use sareplay_writer::Target;

use crate::conflicts::Written;
use crate::output::Kind;
use crate::rejects::Choice;
use crate::source::{Nature, Opened};
use crate::{Baseline, Output, RejectsTo, Replay};

/// Each worker of a profile takes about 10 MB on a log of many events, and more would pass 128 MB.
const PROFILE_THREADS: NonZero<usize> = NonZero::new(6).unwrap();

/// The options that do not depend on the input.
pub fn first_options(plan: &Replay) -> Options {
    let usual = Options::default();
    let is_bare_profile = plan.profile.is_some() && plan.chain.stages.is_empty();
    let threads = if is_bare_profile { usual.threads.min(PROFILE_THREADS) } else { usual.threads };
    Options {
        threads: plan.threads.unwrap_or(threads),
        limit: plan.limit,
        skip: plan.resume.clone(),
        // A load test has its own timetable.
        pace: plan.pace.filter(|_| plan.load.is_none()),
        first_chunk: plan.shard.map_or(0, |shard| shard.share(1 << 31).start as u32),
        request: Arc::new(plan.request.clone()),
        clock: plan.clock.clone(),
        stop: Arc::clone(&plan.stop),
        ..usual
    }
}

pub fn options_for(mut options: Options, plan: &Replay, opened: &Opened) -> Options {
    if let Some(rows) = &opened.facts.rows {
        options.skip = options.skip.union(&Position::after(rows.skip));
        options.limit = options.limit.map(|limit| limit.saturating_add(rows.skip));
        options.tolerance = rows.tolerance;
    }
    // One worker is always waiting for the server.
    if !plan.sending.dry_run && plan.outputs.iter().any(|output| output.url().is_some()) {
        options.threads = options.threads.saturating_add(1);
    }
    options.takes_fingerprints = plan.load.is_none() && plan.outputs.iter().any(Output::is_lasting);
    // A load test that is stopped still has its figures.
    options.is_live = plan.input.is_live() || plan.load.is_some();
    options
}

/// What `output` is for this input.
pub fn settle(output: &Output, opened: &Opened) -> Result<Output, Error> {
    if let Some(name) = output.file_name() {
        sareplay_writer::refuse_unwritten(&name)?;
        if output.table_format().is_some() {
            return settle_table(output, &name, opened);
        }
    }
    match &output.0 {
        Kind::OfJob => {
            let own = opened.facts.rows.as_ref().and_then(|rows| rows.output.clone());
            own.ok_or_else(|| Error::setting("only a job has an output of its own"))
        }
        Kind::To(target) if opened.facts.nature.is_growing() => {
            Ok(Output(Kind::To(target.clone().appended())))
        }
        Kind::Routes { template, .. } if opened.facts.nature.is_growing() => {
            Ok(Output(Kind::Routes { template: template.clone(), is_appended: true }))
        }
        _ => Ok(output.clone()),
    }
}

/// A table is written whole, so it cannot be added to.
fn settle_table(output: &Output, name: &Path, opened: &Opened) -> Result<Output, Error> {
    let file = name.display().to_string();
    match &output.0 {
        _ if opened.facts.nature.is_growing() => Err(Conflict::EndlessTable { file }.into()),
        Kind::To(Target::Appended(path)) if path.metadata().is_ok_and(|it| it.len() > 0) => {
            Err(Conflict::AppendedTable { file }.into())
        }
        Kind::To(Target::Appended(path)) => Ok(Output::file(path)),
        _ => Ok(output.clone()),
    }
}

/// The chain of `plan`, with the stages of its input, and beside the old chain if there is one.
pub fn whole_chain(plan: &Replay, opened: &Opened) -> Chain {
    let after_input = |chain: &Chain| {
        let mut whole = Chain::new();
        whole.stages = [&opened.facts.stages[..], &chain.stages].concat();
        whole
    };
    let mut chain = match plan.baseline() {
        Some(Baseline::Chain(old)) => Chain::forked(after_input(old), after_input(&plan.chain)),
        _ => after_input(&plan.chain),
    };
    if opened.facts.nature == Nature::Requests {
        chain
            .stages
            .push(sareplay_processors::inspection(plan.limits.clone(), plan.tracking.clone()));
    }
    chain
}

/// Whether `plan` compares with an old chain that may not make the same of the same input twice.
pub fn needs_rerun(plan: &Replay) -> bool {
    let Some(Baseline::Chain(old)) = plan.baseline() else { return false };
    old.stages.iter().any(|stage| !stage.is_repeatable || plan.input.is_live())
}

/// The files that the plan names for writing and, if that is settled, its `rejects`.
pub fn files_written(plan: &Replay, rejects: Option<&Choice>) -> Vec<Written> {
    let own = plan.checkpoint.iter().flat_map(|checkpoint| checkpoint.files(plan.outputs.len()));
    let mut written = Vec::from_iter(own.map(|path| ("checkpoint", Target::new(&path))));
    written.extend(plan.outputs.iter().filter_map(|it| Some(("output", it.target(&plan.clock)?))));
    match (rejects, &plan.rejects) {
        (Some(choice), _) => {
            written.extend(choice.file.clone().map(|file| ("rejects file", file.target)))
        }
        (None, RejectsTo::File(path)) => written.push(("rejects file", Target::new(path))),
        (None, _) => {}
    }
    written.extend(plan.summary.iter().map(|path| ("summary", Target::new(path))));
    written.extend(plan.report.iter().map(|path| ("report", Target::new(path))));
    let save_plan = plan.profile.iter().flat_map(|profile| &profile.save_plan);
    written.extend(save_plan.map(|path| ("tracking plan", Target::new(path))));
    written.extend(plan.also_written.iter().map(|(role, path)| (*role, Target::new(path))));
    written
}
