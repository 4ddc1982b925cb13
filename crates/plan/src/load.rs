//! The settings of a load test.

use std::sync::Arc;
use std::time::Duration;

use sareplay_engine::Conflict;

use crate::Replay;

/// Makes the delivery of a plan a load test of its server, which stores what it is sent.
///
/// Each record gets the time at which it is sent and a fresh `_track_id`. Requests go out when they
/// are due, whatever has become of the earlier ones, and none is tried again.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct LoadTest {
    /// Records a second. Without it, the plan needs a [pace](Replay::pace).
    pub rate: Option<f64>,
    /// How long to loop the input for. Without it, the input is sent once.
    pub duration: Option<Duration>,
    /// Whether to send more than `track` events. The others change users and items for good.
    pub all_types: bool,
    /// Is given a line for people about each second.
    #[expect(clippy::type_complexity, reason = "it is `Notify`, which is not public")]
    pub on_second: Option<Arc<dyn Fn(&str) + Send + Sync>>,
}

impl LoadTest {
    /// Refuses a `plan` that cannot be this test.
    pub(crate) fn check(&self, plan: &Replay) -> Result<(), Conflict> {
        let has_other_report = plan.changes.is_some() || plan.check || plan.profile.is_some();
        let why = if self.rate.is_some() == plan.pace.is_some() {
            "needs either --rate or --pace"
        } else if self.rate.is_some_and(|rate| !(0.001..=1e9).contains(&rate)) {
            "needs a rate from 0.001 to a billion records a second"
        } else if !matches!(&plan.outputs[..], [only] if only.url().is_some()) {
            "has one output, which is a server: http://HOST:8106/sa?project=NAME"
        } else if plan.input.is_live() {
            "must have its records before they are due; keep live ones in a file, and give that"
        } else if plan.checkpoint.is_some() || !plan.resume.is_start() {
            "is one unbroken run"
        } else if plan.sending.dry_run || has_other_report {
            "only measures its server"
        } else {
            return Ok(());
        };
        Err(Conflict::LoadTest { why })
    }
}
