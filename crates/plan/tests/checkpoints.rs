//! Checkpoints through the library, with stages that the command line does not have.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use sareplay_core::{Batch, Processor, Result};
use sareplay_engine::{Chain, CheckpointProblem, Conflict, Error};
use sareplay_plan::{Input, Outcome, Output, Replay, ReplayError};

/// Numbers the records. It has no `save`.
#[derive(Clone, Default)]
struct Number(u64);

impl Processor for Number {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            self.0 += 1;
            record.set("number", self.0)?;
            record.send();
        }
        Ok(())
    }
}

fn plan(input: Input, folder: &Path) -> Replay {
    let chain = Chain::new().ordered("number", Number::default());
    Replay::from(input)
        .chain(chain)
        .to(Output::file(folder.join("out")))
        .checkpoint(folder.join("state"))
}

fn problem(result: std::result::Result<Outcome, ReplayError>) -> CheckpointProblem {
    match result.unwrap_err().into_kind() {
        Error::Checkpoint(problem) => problem,
        other => panic!("{other}"),
    }
}

#[test]
fn a_stage_that_cannot_save_is_given_the_earlier_records_again() {
    let folder = tempfile::tempdir().unwrap();
    let plan = plan(Input::text("{}\n{}\n{}\n"), folder.path());
    let plan = plan.to(Output::memory());
    plan.clone().limit(2).run().unwrap();
    let outcome = plan.run().unwrap();
    assert_eq!(outcome.records.len(), 3);
    let written = std::fs::read_to_string(folder.path().join("out")).unwrap();
    assert_eq!(written, "{\"number\":1}\n{\"number\":2}\n{\"number\":3}\n");
    assert_eq!((outcome.counts.read, outcome.stages[0].counts.given), (3, 3));
}

#[test]
fn on_live_input_it_is_refused() {
    let (folder, logs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let error = plan(Input::paths([logs.path()]).follow(), folder.path()).run().unwrap_err();
    assert!(
        matches!(error.kind(), Error::Conflict(Conflict::CannotSave { stage }) if stage == "number")
    );
}

#[test]
fn the_records_that_are_done_must_be_the_same_and_the_others_need_not() {
    let folder = tempfile::tempdir().unwrap();
    let run = |log: &str| plan(Input::text(log), folder.path());
    run("{\"n\":1}\n{\"n\":2}\nbad\n").limit(2).run().unwrap();
    for other in ["{\"n\":1}\n", "{\"n\":0}\n{\"n\":2}\n{}\n"] {
        assert_eq!(problem(run(other).run()), CheckpointProblem::OtherInput);
    }
    assert_eq!(run("{\"n\":1}\r\n\n{\"n\":2}\n{}\n").run().unwrap().counts.written, 3);
}

#[test]
fn a_file_that_is_no_checkpoint_of_ours_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    for (text, wanted) in [
        ("notes\n", CheckpointProblem::Damaged),
        ("{\"version\":2}\n", CheckpointProblem::Damaged),
        ("{\"version\":3}\n", CheckpointProblem::Newer(3)),
    ] {
        std::fs::write(folder.path().join("state"), text).unwrap();
        assert_eq!(problem(plan(Input::text("{}"), folder.path()).run()), wanted);
        assert_eq!(std::fs::read_to_string(folder.path().join("state")).unwrap(), text);
    }
}

#[test]
fn a_stop_in_the_middle_of_a_paced_chunk_loses_and_repeats_nothing() {
    let (folder, logs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let log = "{\"time\":1735660800000}\nbad\n{\"time\":1835660800000}\n";
    std::fs::write(logs.path().join("log"), log).unwrap();
    let mut plan =
        plan(Input::paths([logs.path()]).follow(), folder.path()).chain(Chain::new()).pace(1.0);

    let stop = Arc::clone(&plan.stop);
    let at_the_reject = move |_: &str| stop.store(true, Ordering::Relaxed);
    assert_eq!(plan.clone().on_notice(at_the_reject).run().unwrap().counts.read, 2);
    plan.stop = Arc::default();
    assert_eq!(plan.limit(1).run().unwrap().counts.written, 1);
    assert_eq!(
        std::fs::read_to_string(folder.path().join("out")).unwrap(),
        log.replace("bad\n", "")
    );
}
