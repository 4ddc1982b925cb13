//! Says what in a chain had nothing to work on, since that is most often a slip.

use sareplay_core::StageCounts;
use sareplay_engine::Chain;
use sareplay_report::text::printable;

use crate::StageOutcome;

/// Of more than so many, the rest are counted.
const MAX_NAMED: usize = 10;

/// Lines on the paths that no record had, and on the stages of the user's `own` chain that did nothing.
pub fn remarks(stages: &[StageOutcome], own: &Chain) -> Vec<String> {
    let (mut paths, mut idle) = (Vec::new(), Vec::new());
    for StageOutcome { name, counts, missing_paths, passed_as_given, .. } in stages {
        paths.extend(missing_paths.iter().map(|path| format!("{path} (stage `{name}`)")));
        let did_nothing = *counts == StageCounts { given: counts.given, ..StageCounts::default() };
        let is_own = || own.stages.iter().any(|stage| stage.name == *name);
        if counts.given > 0 && did_nothing && *passed_as_given == 0 && is_own() {
            idle.push(format!("`{name}`"));
        }
    }
    let lines = [("paths that were never there", paths), ("stages that never applied", idle)];
    let lines = lines.into_iter().filter(|(_, names)| !names.is_empty());
    lines.map(|(what, names)| printable(&format!("{what}: {}", list(names)))).collect()
}

fn list(mut names: Vec<String>) -> String {
    // Two chains that are compared share most of their stages.
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    if let more @ 1.. = names.len().saturating_sub(MAX_NAMED) {
        names.splice(MAX_NAMED.., [format!("and {more} more")]);
    }
    names.join(", ")
}
