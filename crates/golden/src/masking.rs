//! Masks the input of a case whose chain masks.

use std::collections::BTreeSet;
use std::sync::Arc;

use sareplay_core::{Kind, Path, Trace, for_each_leaf};
use sareplay_engine::{Chain, Concurrency, Error, Mask, Stage};
use sareplay_plan::{Input, Output, Replay};

/// The fields of a record as it was read whose values end up masked, wherever stages moved them.
pub fn masked_fields(trace: &Trace<'_, '_>, masks: &[Arc<dyn Mask>]) -> Vec<String> {
    let (mut fields, mut results) = (Vec::new(), String::new());
    if masks.is_empty() {
        return fields;
    }
    trace.changes(|change| results.extend(change.difference.after.map(|value| value.json())));
    for_each_leaf(trace.as_read(), &mut String::new(), &mut |path, value| {
        let scalars = [value]
            .into_iter()
            .chain(value.elements())
            .filter(|it| matches!(it.kind(), Kind::String | Kind::Number));
        let mut texts = scalars.map(|it| it.as_str().unwrap_or(it.json().into()));
        if texts.any(|text| masks.iter().any(|mask| results.contains(&mask.hash(&text)))) {
            fields.push(path.to_owned());
        }
    });
    fields
}

/// Masks `input` and those `fields` of it. What cannot be read or masked is left out.
pub fn masked(
    input: &[u8],
    masks: &[Arc<dyn Mask>],
    fields: &BTreeSet<String>,
) -> Result<Vec<u8>, Error> {
    let fields = Vec::from_iter(
        fields.iter().filter_map(|field| field.replace('*', r"\*").parse::<Path>().ok()),
    );
    let stages = masks
        .iter()
        .map(|mask| Stage::new("mask", Concurrency::Parallel, mask.with_fields(&fields)));
    let plan = Replay::from(Input::text(input)).chain(stages.fold(Chain::new(), Chain::stage));
    let outcome = plan.to(Output::memory()).run().map_err(|error| error.into_kind())?;
    Ok(outcome.records.into_iter().flat_map(|line| (line + "\n").into_bytes()).collect())
}
