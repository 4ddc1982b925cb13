//! The stages that select the records of an input.

use std::sync::Arc;

use sareplay_core::Clock;
use sareplay_engine::{Chain, Error, Stage};
use sareplay_processors::{Person, selection};
use sareplay_reader::InputFile;

use super::{Facts, Nature};
use crate::input::{Kind, Selection};
use crate::{Input, RejectsTo, Replay};

/// Those for `--event` and `--where`.
pub fn conditions(wanted: &Selection) -> Result<Vec<Stage>, Error> {
    let mut stages = Vec::new();
    if !wanted.events.is_empty() {
        stages.push(selection::events(&wanted.events));
    }
    for expression in &wanted.conditions {
        stages.push(selection::matching(expression)?);
    }
    Ok(stages)
}

/// The stage for `--user`. It must come first, since the others may drop a signup.
pub fn user_stage(input: &Input, facts: &Facts, plan: &Replay) -> Result<Option<Stage>, Error> {
    if input.selection.users.is_empty() {
        return Ok(None);
    }
    let mut person = Person::new(&input.selection.users);
    // A copy stands for a pipe, unless it is what the input was given.
    let is_given = matches!(input.kind, Kind::Files(_));
    let can_reopen = |file: &InputFile| {
        file.is_repeatable() && (is_given || !matches!(file, InputFile::Copy { .. }))
    };
    if facts.nature != Nature::Finished || !facts.files.iter().all(can_reopen) {
        return Ok(Some(person.into_learning_stage()));
    }
    person.follow_links(|linker| {
        let whole = Input { selection: Selection::default(), ..input.clone() };
        let mut reading = Replay::from(whole.ignoring_limits()).chain(Chain::new().stage(linker));
        (reading.threads, reading.clock) = (plan.threads, plan.clock.clone());
        (reading.rejects, reading.stop) = (RejectsTo::Nowhere, Arc::clone(&plan.stop));
        reading.run().map(drop).map_err(|error| error.into_kind())
    })?;
    Ok(Some(person.into_stage()))
}

/// The stage for `--since` and `--until`.
pub fn time_stage(wanted: &Selection, clock: &Clock) -> Result<Option<Stage>, Error> {
    let read = |text: &Option<String>, otherwise: f64| {
        let Some(text) = text else { return Ok(otherwise) };
        clock.read(text).map(|time| time.as_millisecond() as f64).map_err(Error::setting)
    };
    let range = read(&wanted.since, f64::MIN)?..read(&wanted.until, f64::MAX)?;
    if range.is_empty() {
        return Err(Error::setting("--since must be before --until"));
    }
    let is_wanted = wanted.since.is_some() || wanted.until.is_some();
    Ok(is_wanted.then(|| selection::time_range(range)))
}
