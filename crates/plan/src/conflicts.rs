//! The parts of a plan that cannot go together. Each has its reason in the data.

use std::fs;
use std::path::PathBuf;

use same_file::Handle;
use sareplay_engine::{Chain, Concurrency, Conflict};
use sareplay_reader::InputFile;
use sareplay_writer::{Target, behind_links};

use crate::source::{Nature, Opened};
use crate::{Baseline, Input, Replay, Sending};

/// A file that is written, with what it is.
pub type Written = (&'static str, Target);

/// Refuses a plan whose parts cannot go together. `inputs` has the other log too, if two are
/// compared, and `chain` has the stages that they and the outputs add.
pub fn check(
    plan: &Replay,
    inputs: &[(&Input, &Opened)],
    chain: &Chain,
    (read, written): (&[InputFile], &[Written]),
) -> Result<(), Conflict> {
    for &(input, opened) in inputs {
        check_input(plan, (input, opened), inputs.len() == 1, chain)?;
    }

    // A delivery's own stage keeps each person's records in order, within its shard.
    let old_chain =
        if let Some(Baseline::Chain(old)) = plan.baseline() { &old.stages[..] } else { &[] };
    let mut stages = plan.chain.stages.iter().chain(old_chain);
    if plan.shard.is_some()
        && let Some(stage) = stages.find(|stage| stage.concurrency == Concurrency::Ordered)
    {
        return Err(Conflict::NeedsEveryRecord { what: format!("stage `{}`", stage.name) });
    }
    if let [(_, one), (_, other)] = inputs {
        if [one, other].iter().all(|side| side.facts.files.iter().any(InputFile::is_stdin)) {
            return Err(Conflict::SharedStdin);
        } else if plan.shard.is_some() {
            return Err(Conflict::PartnerAnywhere { how: "in shards" });
        } else if plan.checkpoint.is_some() || !plan.resume.is_start() {
            return Err(Conflict::PartnerAnywhere { how: "from a place in the middle" });
        }
    }
    if plan.is_part() && plan.profile.as_ref().is_some_and(|profile| profile.save_plan.is_some()) {
        return Err(Conflict::PlanOfShard);
    }
    if plan.is_timed && plan.checkpoint.is_some() {
        return Err(Conflict::BrokenTiming);
    }
    let uses_plan = |(input, opened): &(&Input, &Opened)| {
        input.has_senders() || opened.facts.rows.as_ref().is_some_and(|it| it.reads_tracking_plan)
    };
    if plan.outputs.iter().all(|output| output.url().is_none()) {
        if plan.sending.dry_run {
            return Err(Conflict::NothingToSend { what: "--debug needs" });
        } else if plan.sending != Sending::default() {
            return Err(Conflict::NothingToSend { what: "the flags for sending need" });
        } else if plan.tracking_plan.is_some() && !plan.check && !inputs.iter().any(uses_plan) {
            return Err(Conflict::NothingToSend { what: "--plan needs the command `check`, or" });
        }
    }
    refuse_overwriting(read, written)
}

/// Refuses what one input cannot do. `is_only` says that no other log is compared with it.
fn check_input(
    plan: &Replay,
    (input, Opened { facts, source, .. }): (&Input, &Opened),
    is_only: bool,
    chain: &Chain,
) -> Result<(), Conflict> {
    let pipe = facts.files.iter().find(|file| !file.is_repeatable());
    let name = || pipe.map_or_else(|| facts.title.clone(), ToString::to_string);

    if input.follows || input.has_places() {
        let why = match facts.nature {
            Nature::Requests => Some("has no files"),
            _ if facts.rows.is_some() => Some("is a table, which is read whole"),
            Nature::Finished if pipe.is_some() => Some("is not a file"),
            Nature::Finished if input.follows => Some("does not grow"),
            Nature::Finished | Nature::Growing | Nature::Query => None,
        };
        if let Some(why) = why {
            return Err(Conflict::CannotFollow { input: name(), why });
        }
    }
    if plan.shard.is_some() {
        let why = match facts.nature {
            Nature::Query => Some("is a query, whose rows come in no fixed order"),
            Nature::Growing | Nature::Requests => Some("has no end to measure from"),
            Nature::Finished => pipe.map(|_| "is not a file"),
        };
        if let Some(why) = why {
            return Err(Conflict::CannotSplit { input: name(), why });
        }
        if facts.rows.as_ref().is_some_and(|rows| rows.skip > 0) {
            return Err(Conflict::NeedsEveryRecord { what: "--skip_cnt".to_owned() });
        }
        if source.translator().is_some_and(|it| it.concurrency == Concurrency::Ordered) {
            return Err(Conflict::NeedsEveryRecord { what: "the job's script".to_owned() });
        }
    }
    if plan.pace.is_some() && facts.nature == Nature::Requests {
        return Err(Conflict::PacedRequests);
    }
    if !plan.resume.is_start() && facts.nature == Nature::Requests {
        return Err(Conflict::ResumedRequests);
    }
    let is_log = facts.rows.is_none() && facts.nature != Nature::Requests;
    if !is_log && is_only && input.encoding != "utf-8" {
        return Err(Conflict::OwnEncoding);
    }
    if !is_log && is_only && input.wrappers.are_named() {
        return Err(Conflict::NoLinesToUnwrap);
    }
    if plan.checkpoint.is_some()
        && facts.nature.is_growing()
        && let Some(stage) = chain.stage_that_cannot_save()
    {
        return Err(Conflict::CannotSave { stage: stage.name.clone() });
    }
    Ok(())
}

/// Refuses files that would be `written` over one that is `read`, or over each other.
pub fn refuse_overwriting(read: &[InputFile], written: &[Written]) -> Result<(), Conflict> {
    let places = Vec::from_iter(written.iter().map(|(_, target)| place(target)));
    for (index, (role, target)) in written.iter().enumerate() {
        let file = target.to_string();
        if let Some(input) = find(read, target) {
            return Err(Conflict::WritesInput { role, file, input: input.to_string() });
        }
        let is_same = |other: &Option<PathBuf>| other.is_some() && *other == places[index];
        if let Some(earlier) = places[..index].iter().position(is_same) {
            return Err(Conflict::SharedFile { roles: [written[earlier].0, role], file });
        }
    }
    Ok(())
}

/// The file among those that are `read` which `target` is.
pub fn find<'a>(read: &'a [InputFile], target: &Target) -> Option<&'a InputFile> {
    let written = match target.path() {
        None => Handle::stdout().ok()?,
        Some(path) if path.is_file() => Handle::from_path(path).ok()?,
        Some(_) => return None,
    };
    read.iter().find(|input| {
        input.size().is_some()
            && input.open().and_then(Handle::from_file).is_ok_and(|read| read == written)
    })
}

/// One name for each file, whether or not it exists yet.
fn place(target: &Target) -> Option<PathBuf> {
    let (Target::File(path) | Target::Appended(path)) = target else { return None };
    let path = behind_links(path).ok()?;
    Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?))
}
