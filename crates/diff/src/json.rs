//! The report as JSON. These types are the format, version 1.

use sareplay_core::{ChangeKind, Json};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{Example, Group, Records, Report};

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
    examples: Vec<StoredExample<'a>>,
}

#[derive(Serialize)]
struct StoredExample<'a> {
    file: &'a str,
    line: u64,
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

fn group(Group { path, kind, stage, count, examples }: &Group) -> StoredGroup<'_> {
    let examples = examples.iter().map(example).collect();
    StoredGroup { path, kind: *kind, count: *count, stage: stage.as_deref(), examples }
}

fn example(Example { file, line, before, after }: &Example) -> StoredExample<'_> {
    fn raw(json: &Option<Json>) -> Option<&RawValue> {
        json.as_ref()
            .map(|json| serde_json::from_str(json.value().json()).expect("a value is JSON"))
    }
    StoredExample { file, line: *line, before: raw(before), after: raw(after) }
}
