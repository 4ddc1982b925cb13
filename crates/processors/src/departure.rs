//! The last stage before a server.

use std::sync::Arc;

use sareplay_core::rules::{Effect, Finding, Judge, Limits, Rule, Verdict};
use sareplay_core::{Batch, Processor, Record, Result};
use sareplay_engine::{Concurrency, Stage};

use crate::stages::is_event;

/// Once it is encoded, a longer record may be over the 8 MB that servers take in one request.
const MAX_SENT_LEN: usize = 5 << 20;

/// Readies records for a server, which answers 200 and only then discards what it dislikes.
#[derive(Clone)]
pub struct Departure {
    /// Whether to lift the server's limit on the age of events.
    pub is_time_free: bool,
    /// The limits to reject records by, or `None` to leave that to the server.
    pub limits: Option<Limits>,
}

struct Running {
    is_time_free: bool,
    judge: Option<Judge>,
}

impl Departure {
    /// The stage, which reports call `deliver`.
    pub fn stage(self) -> Stage {
        let settings = format!("{} {:?}", self.is_time_free, self.limits);
        let make = move || -> Box<dyn Processor + Send> {
            let judge = self.limits.clone().map(|limits| Judge::new(limits, Default::default()));
            Box::new(Running { is_time_free: self.is_time_free, judge })
        };
        let mut stage = Stage::new("deliver", Concurrency::Parallel, Arc::new(make));
        stage.settings = settings;
        stage
    }
}

impl Processor for Running {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let mut verdict = Verdict::default();
        self.judge.iter_mut().for_each(|judge| judge.set_time(batch.clock().millisecond()));
        for mut record in batch {
            // The server would move an event by the age of either.
            record.remove("_flush_time");
            record.remove("la");
            if self.is_time_free && record.str("type").is_some_and(is_event) {
                record.set("time_free", true)?;
            }
            match self.judge.as_mut().and_then(|judge| objection(judge, &record, &mut verdict)) {
                Some(reason) => record.reject(reason),
                None => record.send(),
            }
        }
        self.judge.as_mut().map(Judge::forget_if_full);
        Ok(())
    }
}

fn objection<'a>(
    judge: &mut Judge,
    record: &Record<'a>,
    verdict: &mut Verdict<'a>,
) -> Option<String> {
    if record.original().json().len() > MAX_SENT_LEN {
        return Some("the record is over 5 MiB, which is too long for one request".to_owned());
    }
    judge.judge_record(record, verdict);
    let Finding { rule, field, .. } =
        verdict.findings.iter().find(|finding| finding.rule.effect() == Effect::Reject)?;
    let cure = match rule {
        Rule::TooOld => "The event is too old. Send it with --time-free.",
        other => other.cure(),
    };
    Some(format!("the server would discard it for {field} ({}): {cure}", rule.code()))
}
