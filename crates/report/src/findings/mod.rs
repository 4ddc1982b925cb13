//! What a server would reject, cut or drop, and where a log departs from its tracking plan.

mod json;
mod layout;

use std::cmp::Reverse;
use std::ops::AddAssign;

use sareplay_core::Json;
use sareplay_sensors::{Effect, Limits, Rule};
use serde::{Deserialize, Serialize};

pub(crate) use self::json::stored;
pub(crate) use self::layout::layout;
use crate::document::Medium;
use crate::{Place, as_text, terminal};

/// What a check found, from the worst.
#[derive(Clone, Debug)]
pub struct Findings {
    /// The counts.
    pub records: Records,
    /// Each rule and field.
    pub findings: Vec<Finding>,
    /// How many records a stage rejected, and so were not checked.
    pub unchecked: u64,
    limits: Limits,
}

/// Records by the worst that the rules for single records find in them.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Records {
    /// All that were looked at.
    pub checked: u64,
    /// Those that the server would reject.
    pub rejected: u64,
    /// Those of which it would drop or cut a property.
    pub damaged: u64,
    /// Values that it would reject for the type or spelling that earlier records fixed.
    pub clashes: u64,
    /// Schema records, which were not judged.
    pub schema: u64,
    /// Those that depart from the tracking plan, whatever else is found in them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub off_plan: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// One rule, as one field meets it.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The rule.
    pub rule: Rule,
    /// The field, or the empty path for a whole line.
    pub path: String,
    /// For a rule of a tracking plan, the event, or the type of records that have none.
    pub event: Option<String>,
    /// What it conflicts with.
    pub detail: Option<String>,
    /// In how many records.
    pub count: u64,
    /// The first few.
    pub examples: Vec<Example>,
}

/// One record that meets a rule.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Example {
    /// Where it was read.
    pub place: Place,
    /// The value of the field, if it has one.
    #[serde(with = "as_text")]
    pub value: Option<Json>,
}

impl Findings {
    /// Puts `findings` in order. Their cures are for a server with these `limits`.
    #[doc(hidden)]
    pub fn new(
        records: Records,
        mut findings: Vec<Finding>,
        unchecked: u64,
        limits: Limits,
    ) -> Findings {
        findings.sort_by_key(|it| (it.rule.effect(), it.rule, Reverse(it.count)));
        Findings { records, findings, unchecked, limits }
    }

    /// Whether anything would be rejected or lost, or departs from the tracking plan.
    pub fn has_losses(&self) -> bool {
        self.findings.iter().any(|finding| finding.rule.effect() <= Effect::Plan)
    }

    /// For a terminal: each rule with its cure, and under it the fields that meet it.
    pub fn to_text(&self) -> String {
        terminal::draw(&layout(self, None, Medium::Terminal))
    }
}

impl AddAssign for Records {
    fn add_assign(&mut self, other: Records) {
        self.checked += other.checked;
        self.rejected += other.rejected;
        self.damaged += other.damaged;
        self.schema += other.schema;
        self.off_plan += other.off_plan;
    }
}
