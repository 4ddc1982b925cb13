//! What a load test adds to a delivery.

use sareplay_core::{Batch, Path, Processor};
use sareplay_engine::{Error, Stage};
use sareplay_report::load::Load;
use sareplay_report::text::counted;
use sareplay_sensors::Limits;

use crate::Outcome;

const TRACK_ONLY: &str = "track-only";

/// The stage that drops all but `track` events.
pub fn track_only() -> Stage {
    #[derive(Clone)]
    struct TrackOnly(Path);

    impl Processor for TrackOnly {
        fn process(&mut self, batch: Batch<'_>) -> sareplay_core::Result {
            batch
                .into_iter()
                .filter(|it| it.str(&self.0) == Some("track"))
                .for_each(|it| it.send());
            Ok(())
        }
    }

    Stage::parallel(TRACK_ONLY, TrackOnly(Path::new("type")))
}

/// The records are judged before they get their new times.
pub fn with_any_time(mut limits: Limits) -> Limits {
    (limits.front_end_days, limits.back_end_days) = (u32::MAX, u32::MAX);
    (limits.future_hours, limits.time_free_future_days) = (u32::MAX, u32::MAX);
    limits
}

/// Puts `load` in `outcome`, or fails if there was nothing to send.
pub fn conclude(load: Load, outcome: &mut Outcome) -> Result<(), Error> {
    let track_only = outcome.stages.iter().rfind(|stage| stage.name == TRACK_ONLY);
    let left_out = track_only.map_or(0, |stage| stage.counts.dropped);
    let of_types = "only `track` events are sent without --all-types";
    if outcome.counts.written == 0 {
        return Err(Error::setting(match outcome.rejects.first() {
            Some(reject) => format!("no record was left to send; the first reject is {reject}"),
            None if left_out > 0 => format!("no record was left to send, since {of_types}"),
            None => "there was no record to send".to_owned(),
        }));
    }
    if left_out > 0 {
        outcome.remarks.push(format!("{} left out: {of_types}", counted(left_out, "record")));
    }
    if outcome.counts.rejected > outcome.rejects.len() as u64 {
        outcome.remarks.push("rejects count in every lap, and are written in the first".to_owned());
    }
    // Those that were ready when the test ended.
    outcome.counts.dropped += outcome.counts.written - load.records;
    outcome.counts.written = load.records;
    (outcome.traffic, outcome.load) = (Some(load.traffic.clone()), Some(load));
    Ok(())
}
