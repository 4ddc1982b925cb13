use std::ops::Range;
use std::sync::Arc;

use sareplay_core::{Batch, Processor, Result};
use sareplay_engine::{Concurrency, Stage};
use sareplay_sensors::epoch_milliseconds;

/// The stage `time`, which drops the records whose time is not among these `milliseconds`. One
/// that has no time is kept.
pub fn time_range(milliseconds: Range<f64>) -> Stage {
    let settings = format!("{milliseconds:?}");
    let make = move || Box::new(TimeRange(milliseconds.clone())) as _;
    let mut stage = Stage::new("time", Concurrency::Parallel, Arc::new(make));
    (stage.settings, stage.batch_size) = (settings, std::num::NonZero::<usize>::MIN);
    stage
}

struct TimeRange(Range<f64>);

impl Processor for TimeRange {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for record in batch {
            if record
                .value("time")
                .and_then(epoch_milliseconds)
                .is_none_or(|time| self.0.contains(&time))
            {
                record.send();
            }
        }
        Ok(())
    }
}
