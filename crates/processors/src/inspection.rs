//! The last stage of a receiver.

use std::sync::Arc;

use sareplay_core::{Batch, Processor, Result};
use sareplay_engine::{Concurrency, Stage};
use sareplay_sensors::{Finding, Judge, Limits, TrackingPlan, Verdict};

/// The stage `check`, which rejects a record of a debug request if a server would discard it.
/// Its reasons start with the server's code.
pub fn inspection(limits: Limits, plan: Option<Arc<TrackingPlan>>) -> Stage {
    let make = move || {
        Box::new(Inspection(Judge::new(limits.clone(), Default::default()).with_plan(plan.clone())))
            as _
    };
    Stage::new("check", Concurrency::Parallel, Arc::new(make))
}

struct Inspection(Judge);

impl Processor for Inspection {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let mut verdict = Verdict::default();
        for record in batch.only(|record| record.request().is_debug) {
            self.0.set_time(record.clock().millisecond());
            self.0.judge_record(&record, &mut verdict);
            match verdict.objection() {
                Some(Finding { rule, field, .. }) => record.reject(format!(
                    "{}: {field}: {}",
                    rule.code(),
                    rule.cure(self.0.limits())
                )),
                None => record.send(),
            }
        }
        self.0.forget_if_full();
        Ok(())
    }
}
