//! The findings of a check: as a table, as JSON in version 1, and as a page.

use std::cmp::Reverse;
use std::ops::AddAssign;

use sareplay_report::html::{escape, page};
use sareplay_report::terminal::{clipped, readable, table, thousands};
use sareplay_report::{Place, raw_json};
use sareplay_sensors::{Effect, Limits, Rule};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::groups::{Example, Sightings};

/// Records by the worst that the rules for single records find in them.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize, Serialize)]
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
}

impl Records {
    #[inline]
    pub(crate) fn count(&mut self, worst: Option<Effect>) {
        self.checked += 1;
        self.rejected += u64::from(worst == Some(Effect::Reject));
        self.damaged += u64::from(matches!(worst, Some(Effect::Drop | Effect::Cut)));
    }
}

impl AddAssign for Records {
    fn add_assign(&mut self, other: Records) {
        self.checked += other.checked;
        self.rejected += other.rejected;
        self.damaged += other.damaged;
        self.schema += other.schema;
    }
}

/// One rule, as one field meets it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The rule.
    pub rule: Rule,
    /// The field, or the empty path for a whole line.
    pub path: String,
    /// What it conflicts with.
    pub detail: Option<String>,
    /// In how many records.
    pub count: u64,
    /// The first few.
    pub examples: Vec<Example>,
}

impl Finding {
    pub(crate) fn new(
        rule: Rule,
        path: String,
        detail: Option<String>,
        seen: Sightings,
    ) -> Finding {
        Finding { rule, path, detail, count: seen.count, examples: seen.examples.into_vec() }
    }

    fn field(&self) -> &str {
        if self.path.is_empty() { "(whole line)" } else { &self.path }
    }
}

/// What a check found, from the worst.
#[derive(Clone, Debug)]
pub struct Report {
    /// The counts.
    pub records: Records,
    /// Each rule and field.
    pub findings: Vec<Finding>,
    limits: Limits,
}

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

fn value(example: &Example) -> String {
    example.value.as_ref().map_or("(absent)".to_owned(), |json| readable(json.value()))
}

impl Report {
    pub(crate) fn new(mut records: Records, mut findings: Vec<Finding>, limits: Limits) -> Report {
        findings
            .sort_by_key(|finding| (finding.rule.effect(), finding.rule, Reverse(finding.count)));
        let clashes =
            findings.iter().filter(|it| it.detail.is_some() && it.rule.effect().is_loss());
        records.clashes = clashes.map(|finding| finding.count).sum();
        Report { records, findings, limits }
    }

    /// Whether anything would be rejected or lost.
    pub fn has_losses(&self) -> bool {
        self.findings.iter().any(|finding| finding.rule.effect().is_loss())
    }

    /// The report for people: each rule with its cure, and under it the fields that meet it.
    pub fn to_text(&self) -> String {
        let rules = self.findings.chunk_by(|a, b| a.rule == b.rule).map(|findings| {
            let rows = findings.iter().map(|finding| {
                let example = finding.examples.first();
                [
                    format!("{:>9}", thousands(finding.count)),
                    clipped(finding.field(), 60),
                    example.map(|example| clipped(&value(example), 48)).unwrap_or_default(),
                    example.map(|example| example.place.to_string()).unwrap_or_default(),
                    finding.detail.as_ref().map(|detail| format!("({detail})")).unwrap_or_default(),
                ]
            });
            let rule = findings[0].rule;
            format!(
                "{}: {}\n  {}\n{}",
                rule.effect().name(),
                rule.code(),
                rule.cure(&self.limits),
                table(&Vec::from_iter(rows), &[0])
            )
        });
        if self.findings.is_empty() {
            "no findings\n".to_owned()
        } else {
            Vec::from_iter(rules).join("\n")
        }
    }

    /// The report for programs.
    pub fn to_json(&self) -> String {
        let findings = self.findings.iter().map(|finding| StoredFinding {
            effect: finding.rule.effect(),
            code: finding.rule.code(),
            path: &finding.path,
            count: finding.count,
            detail: finding.detail.as_deref(),
            cure: finding.rule.cure(&self.limits),
            examples: (finding.examples.iter())
                .map(|Example { place, value }| StoredExample {
                    place,
                    value: value.as_ref().map(raw_json),
                })
                .collect(),
        });
        let stored = Stored { version: 1, records: self.records, findings: findings.collect() };
        serde_json::to_string_pretty(&stored).expect("a report is JSON") + "\n"
    }

    /// The report for a review.
    pub fn to_html(&self, title: &str) -> String {
        let Records { checked, rejected, damaged, clashes, schema } = self.records;
        let tiles = [
            ("same", checked, "checked"),
            ("reject", rejected, "would be rejected"),
            ("cut", damaged, "would lose data"),
            ("reject", clashes, "clash with earlier records"),
            ("same", schema, "not judged"),
        ]
        .map(|(class, count, what)| {
            format!("<div class=\"tile {class}\"><b>{}</b>{what}</div>", thousands(count))
        });
        let findings = self.findings.iter().map(|finding| {
            let rows = finding.examples.iter().map(|example| {
                format!("<tr><th>{}<td>{}", escape(&example.place.to_string()), escape(&value(example)))
            });
            format!(
                "<details open><summary><span class=\"kind {effect}\">{effect}</span><code>{}</code>\
                 <span class=\"note\">{}</span><span class=\"count\">{}</span></summary>\
                 <p class=\"note\">{} {}</p><table class=\"example\">{}</table></details>\n",
                escape(finding.field()),
                finding.rule.code(),
                thousands(finding.count),
                escape(&finding.rule.cure(&self.limits)),
                escape(finding.detail.as_deref().unwrap_or_default()),
                String::from_iter(rows),
                effect = finding.rule.effect().name(),
            )
        });
        page(
            title,
            &format!(
                "<div class=\"tiles\">{}</div>\n{}",
                tiles.concat(),
                String::from_iter(findings)
            ),
        )
    }
}
