//! The last stage before a server.

use std::borrow::Cow;
use std::sync::Arc;

use sareplay_core::{Batch, Kind, Processor, Record, Result, Value};
use sareplay_engine::{Concurrency, Stage};
use sareplay_sensors::{
    Effect, Finding, Judge, Limits, People, Rule, TrackingPlan, Verdict, is_event,
};

use crate::key::text_of;

/// Once it is encoded, a longer record may be over the 8 MB that servers take in one request.
const MAX_SENT_LEN: usize = 5 << 20;

/// Readies records for a server, which answers 200 and only then discards what it dislikes.
#[derive(Clone)]
pub struct DeliverStage {
    /// Whether to lift the server's limit on the age of events.
    pub is_time_free: bool,
    /// The limits to reject records by, or `None` to leave that to the server.
    pub limits: Option<Limits>,
    /// A tracking plan to reject records by too.
    pub plan: Option<Arc<TrackingPlan>>,
    /// Which project the records go to.
    pub project: ProjectRule,
    /// Is told of the links between IDs, in input order, if a delivery goes by them.
    pub people: Option<Arc<People>>,
}

/// What to do about a record's own `project`, which on the server wins over the URL's.
#[derive(Clone)]
pub enum ProjectRule {
    /// It goes where it says.
    Keep,
    /// It goes to this project.
    MoveTo(String),
    /// It is rejected if it came with another project than the URL's. A stage may send it elsewhere.
    Expect {
        /// The project of each URL.
        of_urls: Vec<String>,
        /// A project that the command has given to records, and so is meant.
        named: Option<String>,
        /// A project that a stage gives them on behalf of their source, and so is not.
        of_source: Option<String>,
    },
}

struct Running {
    settings: DeliverStage,
    judge: Option<Judge>,
}

impl DeliverStage {
    /// The stage, which reports call `deliver`.
    pub fn stage(self) -> Stage {
        // Stored checkpoints have a hash of this text.
        let mut settings = format!("{} {:?}", self.is_time_free, self.limits);
        if let ProjectRule::MoveTo(project) = &self.project {
            settings += project;
        }
        settings.extend(self.plan.as_deref().map(TrackingPlan::settings));
        let make = move || -> Box<dyn Processor + Send> {
            let judge = self.limits.clone().map(|limits| Judge::new(limits, Default::default()));
            let judge = judge.map(|judge| judge.with_plan(self.plan.clone()));
            Box::new(Running { settings: self.clone(), judge })
        };
        let mut stage = Stage::new("deliver", Concurrency::Ordered, Arc::new(make));
        stage.settings = settings;
        stage
    }
}

impl Processor for Running {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let mut verdict = Verdict::default();
        if let Some(judge) = &mut self.judge {
            judge.set_time(batch.clock().millisecond());
        }
        for mut record in batch {
            match self.ready(&mut record, &mut verdict) {
                Ok(()) => record.send(),
                Err(reason) => record.reject(reason),
            }
        }
        if let Some(judge) = &mut self.judge {
            judge.forget_if_full();
        }
        Ok(())
    }

    fn save(&self) -> Option<Vec<u8>> {
        Some(self.settings.people.as_ref().map(|people| people.save()).unwrap_or_default())
    }

    fn restore(&mut self, state: &[u8]) -> Result {
        self.settings.people.iter().for_each(|people| people.restore(state));
        Ok(())
    }
}

impl Running {
    fn ready<'a>(&mut self, record: &mut Record<'a>, verdict: &mut Verdict<'a>) -> Result {
        // The server would move an event by the age of `_flush_time`, and sets `otime` itself.
        if record.remove("_flush_time") {
            record.remove("otime");
        }
        record.remove("la");
        if self.settings.is_time_free && record.str("type").is_some_and(is_event) {
            record.set("time_free", true)?;
        }
        self.settings.project.apply(record)?;
        if let Some(judge) = &mut self.judge {
            check(judge, record, verdict)?;
        }
        self.settings.people.iter().for_each(|people| people.meet(record));
        Ok(())
    }
}

impl ProjectRule {
    fn apply(&self, record: &mut Record<'_>) -> Result {
        match self {
            ProjectRule::Keep => {}
            ProjectRule::MoveTo(project) => {
                // A token is good for one project.
                if name(record.value("project")).is_some_and(|own| own != *project) {
                    record.remove("token");
                }
                record.set("project", project)?;
            }
            ProjectRule::Expect { of_urls, named, of_source } => {
                let Some(own) = name(record.value("project")) else { return Ok(()) };
                let is = |project: &Option<String>| project.as_deref() == Some(&own);
                let came_with_it = || {
                    is(of_source) || name(record.value_as_read("project")).as_ref() == Some(&own)
                };
                if let Some(of_url) = of_urls.iter().find(|it| **it != own)
                    && !is(named)
                    && came_with_it()
                {
                    return Err(format!(
                        "the record names the project `{own:.100}`, where the server would put it, \
                         and the URL names `{of_url}`; give --to-project {of_url} to move it, \
                         or --keep-project to let it keep its own"
                    )
                    .into());
                }
            }
        }
        Ok(())
    }
}

/// Go's SDK writes an empty name for none.
fn name(project: Option<Value<'_>>) -> Option<Cow<'_, str>> {
    project.filter(|it| it.kind() != Kind::Null).map(text_of).filter(|name| !name.is_empty())
}

fn check<'a>(judge: &mut Judge, record: &Record<'a>, verdict: &mut Verdict<'a>) -> Result {
    if record.original().json().len() > MAX_SENT_LEN {
        return Err("the record is over 5 MiB, which is too long for one request".into());
    }
    judge.judge_record(record, verdict);
    let Some(Finding { rule, field, planned, .. }) = verdict.objection() else { return Ok(()) };
    let cure = match rule {
        Rule::TooOld => "The event is too old. Send it with --time-free.".to_owned(),
        other => other.cure(judge.limits()),
    };
    let what = if rule.effect() == Effect::Plan {
        "it departs from the plan in"
    } else {
        "the server would discard it for"
    };
    let planned = planned.map(|kind| format!(" The plan has {kind}.")).unwrap_or_default();
    Err(format!("{what} {field} ({}): {cure}{planned}", rule.code()).into())
}
