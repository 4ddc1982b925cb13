//! Findings as JSON. These types are the format, version 1.

use sareplay_sensors::Effect;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{Example, Findings, Records};
use crate::Place;
use crate::examples::raw_json;

#[derive(Serialize)]
struct Stored<'a> {
    version: u32,
    records: Records,
    findings: Vec<StoredFinding<'a>>,
}

#[derive(Serialize)]
struct StoredFinding<'a> {
    effect: Effect,
    code: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<&'a str>,
    path: &'a str,
    count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<&'a str>,
    cure: String,
    examples: Vec<StoredExample<'a>>,
}

#[derive(Serialize)]
struct StoredExample<'a> {
    #[serde(flatten)]
    place: &'a Place,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'a RawValue>,
}

pub fn stored(all: &Findings) -> impl Serialize {
    fn example(Example { place, value }: &Example) -> StoredExample<'_> {
        StoredExample { place, value: value.as_ref().map(raw_json) }
    }
    let findings = all.findings.iter().map(|finding| StoredFinding {
        effect: finding.rule.effect(),
        code: finding.rule.code(),
        event: finding.event.as_deref(),
        path: &finding.path,
        count: finding.count,
        detail: finding.detail.as_deref(),
        cure: finding.rule.cure(&all.limits),
        examples: finding.examples.iter().map(example).collect(),
    });
    Stored { version: 1, records: all.records, findings: findings.collect() }
}
