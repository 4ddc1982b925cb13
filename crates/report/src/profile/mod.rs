//! What is in a log. These types are also the JSON format of a profile, version 1.

mod fields;
mod layout;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(crate) use self::layout::layout;
use crate::document::Medium;
use crate::terminal;

/// What is in a log.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Profile {
    /// Of the format.
    pub version: u32,
    /// How many records it is of.
    pub records: u64,
    /// How many others were rejected.
    pub rejected: u64,
    /// How many values `distinct_id` has.
    pub users: u64,
    /// The zone in which people are shown times.
    pub timezone: String,
    /// The field by which events are split.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// Whether there were too many names to count each by itself.
    pub truncated: bool,
    /// A hash of how its records were selected and masked, if they were. Only profiles with the same
    /// can be compared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// The older log, if it was held against one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub older: Option<Older>,
    /// How it differs from an older log, if it was held against one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drift: Option<Vec<Drift>>,
    /// What came or went in too few records to tell from chance.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubtful: Vec<Drift>,
    /// The fields that look wrong, from the worst.
    pub trouble: Vec<Trouble>,
    /// From the commonest.
    pub events: Vec<Event>,
    /// The fields of all the records together: the 5,000 commonest, if there are more.
    pub fields: Vec<Field>,
    /// The records over time, if any has a time.
    pub timeline: Option<Timeline>,
}

/// The records of one type and event.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Event {
    /// Their `type`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Their `event`.
    pub event: Option<String>,
    /// Their `item_type`, if they are items.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item_type: Option<String>,
    /// Their value of the field by which the profile is split, which is `null` if they lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<JsonText>,
    /// How many there are.
    pub count: u64,
    /// The earliest `time`, in milliseconds since the epoch.
    pub first: Option<i64>,
    /// The latest.
    pub last: Option<i64>,
    /// How many values their `distinct_id` has.
    pub users: u64,
    /// By path.
    pub fields: Vec<Field>,
}

/// One field of some records.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Field {
    /// Its path.
    pub path: String,
    /// How many of them have it, even as `null`.
    pub count: u64,
    /// The same by type.
    pub types: BTreeMap<Type, u64>,
    /// How many of its strings the server takes for dates.
    pub datetimes: u64,
    /// The first value of each type.
    pub examples: Vec<Example>,
    /// How many values it has, apart from `null` and objects.
    pub distinct: u64,
    /// Whether those are so many that `distinct`, `commonest` and `histogram` are estimates.
    pub estimated: bool,
    /// The least and the greatest of its numbers or, if it has none, of its dates.
    pub range: Option<[JsonText; 2]>,
    /// Up to ten values, from the commonest. An estimate lists only those that stand out.
    pub commonest: Vec<Counted<JsonText>>,
    /// Of its numbers, if they are many.
    pub histogram: Option<Histogram>,
}

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "JSON's own names")]
pub enum Type {
    Number,
    String,
    Boolean,
    Array,
    Object,
    Null,
}

/// A value, and where it was read.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Example {
    /// Its type.
    #[serde(rename = "type")]
    pub kind: Type,
    /// The input's name.
    pub file: String,
    /// The line.
    pub line: u64,
    /// The value. An object is `{}`.
    pub value: JsonText,
}

/// A value, and how many records have it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Counted<T> {
    /// The value.
    pub value: T,
    /// How many.
    pub count: u64,
}

/// How many numbers are in each of some equal ranges.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Histogram {
    /// Where each range starts, and last where the last one ends.
    pub edges: Vec<f64>,
    /// The counts.
    pub counts: Vec<u64>,
}

/// How many records are in each of some equal spans of time.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Timeline {
    /// How long a span is.
    pub seconds: i64,
    /// The local time at which each starts, and last at which the last one ends.
    pub edges: Vec<String>,
    /// The counts.
    pub counts: Vec<u64>,
    /// How many records are so far from the rest that they are left out.
    pub outside: u64,
}

/// A field that looks wrong.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Trouble {
    /// What is wrong.
    pub kind: TroubleKind,
    /// The forms in which it comes, from the commonest.
    pub variants: Vec<Variant>,
}

/// What may be wrong with a field.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TroubleKind {
    /// It has several types in one of the server's tables.
    MixedTypes,
    /// Its name has spellings that differ only by case.
    MixedCase,
    /// It never has a value.
    OnlyNull,
}

/// One spelling and type of a field.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Variant {
    /// Its path.
    pub path: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: Type,
    /// In how many records.
    pub count: u64,
    /// The same by event, from the commonest.
    pub events: Vec<Counted<String>>,
    /// The same by the field by which the profile is split.
    pub by: Vec<Counted<JsonText>>,
    /// One of them.
    pub example: Example,
}

/// The log that a profile was held against.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Older {
    /// Its name.
    pub name: String,
    /// How many records it has.
    pub records: u64,
    /// How many others were rejected.
    pub rejected: u64,
}

/// One way in which a log differs from an older one.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Drift {
    /// The event, or the type of records that have none.
    pub event: String,
    /// The field, or the empty path for the whole event.
    pub path: String,
    /// How it differs.
    pub kind: DriftKind,
    /// As the older log has it.
    pub before: Presence,
    /// As this one has it.
    pub after: Presence,
    /// What is new, if anything is.
    pub example: Option<Example>,
}

/// How an event or a field may drift.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DriftKind {
    /// It has gained or lost a type.
    Retyped,
    /// Only the older log has it.
    Removed,
    /// Only this one has it.
    Added,
    /// It is in a markedly larger or smaller share of the records.
    Presence,
}

/// How often a log has an event, or an event has a field.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Presence {
    /// How many records have it. For a field, `null` does not count.
    pub count: u64,
    /// How many could have.
    pub of: u64,
    /// For a field, the count by type.
    pub types: BTreeMap<Type, u64>,
    /// How many of its strings the server takes for dates.
    pub datetimes: u64,
}

/// A value as JSON text. A long one is a string that has its start.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct JsonText(Box<RawValue>);

impl Profile {
    /// The version of the format that this release writes.
    pub const VERSION: u32 = 1;

    /// Whether `users` is an estimate.
    pub fn has_estimated_users(&self) -> bool {
        self.fields.iter().any(|field| field.path == "distinct_id" && field.estimated)
    }

    /// A screenful for a terminal, with drift and trouble first.
    pub fn to_text(&self) -> String {
        terminal::draw(&layout(self, None, Medium::Terminal))
    }

    /// The same with nothing left out, and with the fields of each event.
    pub fn to_full_text(&self) -> String {
        terminal::draw(&layout::full_layout(self))
    }
}

impl Event {
    /// Its event, or else its type of item, or else its type.
    pub fn name(&self) -> &str {
        self.event
            .as_deref()
            .or(self.item_type.as_deref())
            .or(self.kind.as_deref())
            .unwrap_or("(no type)")
    }
}

impl Type {
    /// The word for it.
    pub fn name(self) -> &'static str {
        ["number", "string", "boolean", "array", "object", "null"][self as usize]
    }
}

impl JsonText {
    /// Anything but JSON becomes a string.
    pub fn new(text: &str) -> JsonText {
        let as_string = |_| serde_json::value::to_raw_value(text).expect("any text is JSON");
        JsonText(RawValue::from_string(text.to_owned()).unwrap_or_else(as_string))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }
}

impl fmt::Display for JsonText {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.as_str())
    }
}
