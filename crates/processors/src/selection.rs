//! The stages by which an input selects its records. They drop the others.

use std::ops::Range;

use sareplay_core::{Batch, Path, Processor, Record, Result};
use sareplay_engine::{Error, SettingsError, Stage};
use sareplay_expr::Condition;
use sareplay_sensors::epoch_milliseconds;

/// The stage `time`, for the records whose time is among these `milliseconds`. One that has no time
/// is kept.
pub fn time_range(milliseconds: Range<f64>) -> Stage {
    let settings = format!("{milliseconds:?}");
    stage("time", settings, move |record| {
        let time = record.value("time").and_then(epoch_milliseconds);
        Ok(time.is_none_or(|time| milliseconds.contains(&time)))
    })
}

/// The stage `event`, for the events with these `names`.
pub fn events(names: &[String]) -> Stage {
    of_condition("event", format!("{names:?}"), Condition::is_one_of(&Path::new("event"), names))
}

/// The stage `where`, for the records for which `expression` is TRUE.
pub fn matching(expression: &str) -> Result<Stage, Error> {
    let condition = Condition::parse(expression).map_err(|mistake| {
        let error = SettingsError::new(mistake.message).in_file("--where");
        error.quoting(expression, mistake.offset..mistake.offset)
    })?;
    Ok(of_condition("where", format!("where {expression}"), condition))
}

fn of_condition(name: &str, settings: String, condition: Condition) -> Stage {
    let reads = condition.paths().to_vec();
    let mut stage = stage(name, settings, move |record| Ok(condition.holds(record)?));
    stage.reads = reads;
    stage
}

/// A stage that keeps the records that are `wanted`, and rejects those on which that fails.
pub(crate) fn stage(
    name: &str,
    settings: String,
    wanted: impl Fn(&Record<'_>) -> Result<bool> + Clone + Send + 'static,
) -> Stage {
    declare(Stage::parallel(name, Select(wanted)), settings)
}

pub(crate) fn declare(mut stage: Stage, settings: String) -> Stage {
    (stage.settings, stage.is_selection) = (settings, true);
    stage.batch_size = const { std::num::NonZero::new(256).unwrap() };
    stage
}

#[derive(Clone)]
struct Select<F>(F);

impl<F: Fn(&Record<'_>) -> Result<bool>> Processor for Select<F> {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for record in batch {
            match (self.0)(&record) {
                Ok(true) => record.send(),
                Ok(false) => {}
                Err(why) => record.reject(why),
            }
        }
        Ok(())
    }
}
