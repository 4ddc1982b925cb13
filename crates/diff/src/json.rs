//! The report as JSON. These types are the format, version 1.

use sareplay_core::{ChangeKind, Json};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{Example, Group, Place, Records, Report};

#[derive(Serialize)]
struct StoredReport<'a> {
    version: u32,
    records: Records,
    changes: Vec<StoredGroup<'a>>,
}

#[derive(Serialize)]
struct StoredGroup<'a> {
    path: &'a str,
    kind: ChangeKind,
    count: u64,
    stage: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chain: Option<&'static str>,
    examples: Vec<StoredExample<'a>>,
}

#[derive(Serialize)]
struct StoredExample<'a> {
    #[serde(flatten)]
    place: &'a Place,
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<&'a Place>,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<&'a RawValue>,
}

impl Report {
    /// The report for programs. Values keep the spelling that the records have.
    pub fn to_json(&self) -> String {
        let changes = self.groups.iter().map(group).collect();
        let stored = StoredReport { version: 1, records: self.records, changes };
        serde_json::to_string_pretty(&stored).expect("a report is JSON") + "\n"
    }
}

fn group(group: &Group) -> StoredGroup<'_> {
    StoredGroup {
        path: &group.path,
        kind: group.kind,
        count: group.count,
        stage: group.stage.as_deref(),
        chain: group.is_old_stage.then_some("old"),
        examples: group.examples.iter().map(example).collect(),
    }
}

fn example(example: &Example) -> StoredExample<'_> {
    StoredExample {
        place: &example.place,
        new: example.new_place.as_ref(),
        before: example.before.as_ref().map(raw_json),
        after: example.after.as_ref().map(raw_json),
    }
}

/// `json` for serde_json to write with the spelling that it has.
pub fn raw_json(json: &Json) -> &RawValue {
    serde_json::from_str(json.value().json()).expect("a value is JSON")
}
