//! What a Sensors Data server would make of a record.
//!
//! The rules are those of the vendor's manual and of the validation code in LogAgent 20191227.
//! Servers differ, so every limit is a setting, and what no source confirms only warns.

mod adherence;
mod catalogue;
mod limits;
mod names;
mod presets;
mod properties;
mod time;
mod top;
mod tracking_plan;

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use sareplay_core::{Indexed, Json, Record, Value, View};

pub use self::catalogue::{Effect, Rule};
pub use self::limits::Limits;
pub use self::names::{
    has_reserved_prefix, is_usable as is_usable_name, is_well_formed as is_project_name,
};
pub use self::presets::preset_type;
pub use self::properties::{Property, PropertyId, PropertyType, is_datetime};
pub(crate) use self::time::{is_corrected, is_front_end_lib};
pub use self::top::is_event;
pub use self::tracking_plan::TrackingPlan;

/// One rule that a record meets.
#[derive(Clone, Debug)]
pub struct Finding<'a> {
    /// The rule.
    pub rule: Rule,
    /// The path of the field.
    pub field: Cow<'static, str>,
    /// The field's value, if it has one.
    pub value: Option<Value<'a>>,
    /// The type that a tracking plan gives the field, if the value has another.
    pub planned: Option<PropertyType>,
}

/// All that is found in one record.
#[derive(Default)]
pub struct Verdict<'a> {
    /// Whether it is a schema record (`"version":"2.0"`), which these rules do not cover.
    pub is_schema: bool,
    /// What the server tells its repeats by, if it has a `_track_id`.
    pub repeat_key: Option<RepeatKey<'a>>,
    /// If it is held against a tracking plan, its event or else its type.
    pub name: Option<Value<'a>>,
    /// The rules that it meets.
    pub findings: Vec<Finding<'a>>,
    /// The properties that the server would store.
    pub stored: Vec<(PropertyId, PropertyType, Value<'a>)>,
}

/// The fields by which a server may take a record for a repeat of another.
#[derive(Clone, Copy)]
pub struct RepeatKey<'a> {
    /// Its `_track_id`.
    pub track_id: Value<'a>,
    /// Its `project`.
    pub project: Option<Value<'a>>,
    /// Its `distinct_id`.
    pub user: Option<Value<'a>>,
}

impl<'a> Verdict<'a> {
    /// Why the record must not be sent: the server would reject it, or a tracking plan forbids it.
    pub fn objection(&self) -> Option<&Finding<'a>> {
        let with = |effect| self.findings.iter().find(|finding| finding.rule.effect() == effect);
        with(Effect::Reject).or_else(|| with(Effect::Plan))
    }

    #[cold]
    fn find(&mut self, rule: Rule, field: impl Into<Cow<'static, str>>, value: Option<Value<'a>>) {
        self.findings.push(Finding { rule, field: field.into(), value, planned: None });
    }
}

/// Judges records. It remembers the property names that it has met, to check each only once.
pub struct Judge {
    limits: Limits,
    /// When the server receives the records, in milliseconds since the epoch.
    now: i64,
    is_back_end: bool,
    tables: Vec<properties::Table>,
    properties: Vec<Property>,
    table_by_name: HashMap<(String, String), usize>,
    last_table: usize,
    plan: Option<Arc<TrackingPlan>>,
    /// For each property that the plan requires of the record at hand, whether it has that.
    is_present: Vec<bool>,
}

impl Judge {
    /// A judge for a server with these `limits`, which receives the records at `now`.
    pub fn new(limits: Limits, now: jiff::Timestamp) -> Judge {
        Judge {
            limits,
            now: now.as_millisecond(),
            is_back_end: false,
            tables: Vec::new(),
            properties: Vec::new(),
            table_by_name: Default::default(),
            last_table: 0,
            plan: None,
            is_present: Vec::new(),
        }
    }

    /// Judges `record`, in place of what `verdict` held.
    pub fn judge<'a>(&mut self, record: View<'a>, verdict: &mut Verdict<'a>) {
        self.judge_indexed(record.indexed(), verdict);
    }

    /// Also holds records against a tracking `plan`, if there is one.
    pub fn with_plan(self, plan: Option<Arc<TrackingPlan>>) -> Judge {
        Judge { plan, ..self }
    }

    /// Takes every record for a back end's, whatever its `$lib`.
    pub fn of_back_end(self) -> Judge {
        Judge { is_back_end: true, ..self }
    }

    /// Sets when the server receives the records, in milliseconds since the epoch.
    pub fn set_time(&mut self, now: i64) {
        self.now = now;
    }

    /// Judges a record in a stage, with its changes so far.
    pub fn judge_record<'a>(&mut self, record: &Record<'a>, verdict: &mut Verdict<'a>) {
        self.judge_indexed(record.indexed(), verdict);
    }

    fn judge_indexed<'a>(&mut self, record: Indexed<'a>, verdict: &mut Verdict<'a>) {
        verdict.findings.clear();
        verdict.stored.clear();
        verdict.name = None;
        let mut top = top::Top::of(record);
        verdict.is_schema = top.is_schema();
        verdict.repeat_key = top.repeat_key().filter(|_| !verdict.is_schema);
        if verdict.is_schema {
            return;
        }
        let kind = top.judge(&self.limits, verdict);
        // The properties of a rejected record will matter as soon as it is mended.
        let mut own_lib =
            self.judge_properties(&top, kind.unwrap_or(top::RecordKind::Track), verdict);
        if let Some(kind) = kind {
            if self.is_back_end {
                static BACK_END: LazyLock<Json> =
                    LazyLock::new(|| Json::new("LogAgent").expect("any text is JSON"));
                (top.lib, own_lib) = (None, Some(BACK_END.value()));
            }
            time::judge(&top, kind, own_lib, (&self.limits, self.now), verdict);
            self.judge_by_plan(&top, kind, verdict);
        }
    }

    /// The limits that it judges by.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The property that a verdict names.
    pub fn property(&self, id: PropertyId) -> &Property {
        &self.properties[id.index()]
    }

    /// Forgets the names that it has met, if they are so many that they must be made from data.
    /// Says whether it did, which ends the life of every [`PropertyId`].
    pub fn forget_if_full(&mut self) -> bool {
        let is_full = self.properties.len() + self.tables.len() > 20_000;
        if is_full {
            self.tables.clear();
            self.properties.clear();
            self.table_by_name.clear();
        }
        is_full
    }
}
