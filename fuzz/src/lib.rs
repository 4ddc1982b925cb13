//! What the targets that run whole replays share.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::LazyLock;

use sareplay::{Clock, Input, Outcome, Output, Replay};
use serde::de::IgnoredAny;
use tempfile::TempDir;

/// A path in a folder of this process's own.
pub fn scratch(name: &str) -> PathBuf {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
    FOLDER.path().join(name)
}

/// A plan that takes `input` to memory, on one thread and a fixed clock.
pub fn plan(input: Input) -> Replay {
    let mut plan =
        Replay::from(input).clock(Clock::at("2025-01-03T00:00:00Z").unwrap()).to(Output::memory());
    plan.threads = Some(NonZero::<usize>::MIN);
    plan
}

/// Runs `plan`, which may be refused. If it is not, every record must be accounted for, and each that
/// is written must be a JSON object on one line.
pub fn run(plan: Replay) -> Option<Outcome> {
    let outcome = plan.run().ok()?;
    let counts = outcome.counts;
    assert_eq!(counts.read + counts.added, counts.written + counts.dropped + counts.rejected);
    assert_eq!(counts.written, outcome.records.len() as u64);
    for record in &outcome.records {
        let is_object = record.trim_ascii_start().starts_with('{')
            && serde_json::from_str::<IgnoredAny>(record).is_ok();
        assert!(is_object && !record.contains('\n'), "{record}");
    }
    // The engine makes a reject of a stage's panic.
    for reject in &outcome.rejects {
        assert!(!reject.reason.contains("panicked at "), "{}", reject.reason);
    }
    Some(outcome)
}

/// Imports `bytes` as a file of this `name`, with the subcommand and the flags in `arguments`.
pub fn import(name: &str, bytes: &[u8], arguments: &str) -> Option<Outcome> {
    let file = scratch(name);
    std::fs::write(&file, bytes).unwrap();
    let words = arguments.split(' ').chain(["-f", file.to_str().unwrap()]);
    run(plan(Input::import(words).unwrap()))
}
