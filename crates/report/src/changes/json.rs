//! Changes as JSON. These types are the format, version 1.

use sareplay_core::{ChangeKind, Json};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::{Changes, Example, Group, Records, Share, Sides, StageShare};
use crate::Place;
use crate::examples::raw_json;

#[derive(Deserialize, Serialize)]
struct StoredReport<'a> {
    version: u32,
    records: Records,
    #[serde(borrow)]
    changes: Vec<StoredGroup<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stages: Vec<String>,
    #[serde(default, skip_serializing_if = "is_of_input")]
    sides: Sides,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    by_stage: Vec<StageShare>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    noise: Vec<String>,
}

fn is_of_input(sides: &Sides) -> bool {
    *sides == Sides::Input
}

#[derive(Deserialize, Serialize)]
struct StoredGroup<'a> {
    path: String,
    kind: ChangeKind,
    count: u64,
    stage: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chain: Option<&'a str>,
    examples: Vec<StoredExample<'a>>,
}

#[derive(Deserialize, Serialize)]
struct StoredExample<'a> {
    file: String,
    line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<Place>,
    #[serde(
        borrow,
        default,
        deserialize_with = "even_null",
        skip_serializing_if = "Option::is_none"
    )]
    before: Option<&'a RawValue>,
    #[serde(
        borrow,
        default,
        deserialize_with = "even_null",
        skip_serializing_if = "Option::is_none"
    )]
    after: Option<&'a RawValue>,
}

fn even_null<'a, D: Deserializer<'a>>(value: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

pub fn stored(all: &Changes) -> impl Serialize {
    StoredReport {
        version: 1,
        records: all.records,
        changes: all.groups.iter().map(Into::into).collect(),
        stages: all.stages.clone(),
        sides: all.sides,
        by_stage: all.by_stage.clone(),
        noise: all.noise.clone(),
    }
}

impl Changes {
    /// Reads those of a JSON report.
    pub fn from_json(text: &str) -> serde_json::Result<Changes> {
        let StoredReport { records, changes, stages, sides, by_stage, noise, .. } =
            serde_json::from_str(text)?;
        let groups = changes.into_iter().map(Into::into).collect();
        Ok(Changes { records, groups, stages, sides, by_stage, noise, ..Changes::default() })
    }
}

impl<'a> From<&'a Group> for StoredGroup<'a> {
    fn from(group: &'a Group) -> StoredGroup<'a> {
        let example = |example: &'a Example| StoredExample {
            file: example.place.file.clone(),
            line: example.place.line,
            new: example.new_place.clone(),
            before: example.before.as_ref().map(raw_json),
            after: example.after.as_ref().map(raw_json),
        };
        StoredGroup {
            path: group.path.clone(),
            kind: group.kind,
            count: group.count,
            stage: group.stage.clone(),
            chain: group.is_old_stage.then_some("old"),
            examples: group.examples.iter().map(example).collect(),
        }
    }
}

impl From<StoredGroup<'_>> for Group {
    fn from(StoredGroup { path, kind, count, stage, chain, examples }: StoredGroup<'_>) -> Group {
        let examples = Vec::from_iter(examples.into_iter().map(
            |StoredExample { file, line, new, before, after }| {
                let [before, after] = [before, after].map(|raw| Json::parse(raw?.get()).ok());
                Example {
                    place: Place { file, line },
                    new_place: new,
                    before,
                    after,
                    old_record: None,
                    new_record: None,
                    blame: Vec::new(),
                }
            },
        ));
        let events = vec![Share::whole(count, &examples)];
        Group { path, kind, stage, is_old_stage: chain.is_some(), count, examples, events }
    }
}
