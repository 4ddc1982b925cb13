use jiff::Timestamp;
use sareplay_core::reject::Reject;
use sareplay_core::{Chunk, Json};
use sareplay_engine::{Chain, Error, Preparer, Sink};
use sareplay_sensors::{Effect, Judge, Limits, PropertyId, Rule, Verdict};

use crate::columns::{Columns, Usage};
use crate::groups::Groups;
use crate::repeats::{Mark, Repeats};
use crate::report::{Finding, Records, Report};

/// A sink that judges the records that leave a chain.
pub struct Checker {
    limits: Limits,
    now: Timestamp,
    hides_data: bool,
    repeats: Repeats,
    records: Records,
    groups: Groups,
    columns: Columns,
}

/// What is found in one chunk.
#[derive(Default)]
pub struct Part {
    judge: Option<Judge>,
    records: Records,
    groups: Groups,
    /// By the index of the judge's [`PropertyId`].
    properties: Vec<Tracked>,
    marks: Vec<Mark>,
}

#[derive(Default)]
struct Tracked {
    id: PropertyId,
    usage: Usage,
    column: Option<usize>,
}

impl Checker {
    /// A check of what `chain` makes, for a server with these `limits` which receives it at `now`.
    pub fn new(chain: &Chain, limits: Limits, now: Timestamp) -> Checker {
        Checker {
            limits,
            now,
            hides_data: chain.has_mask(),
            repeats: Repeats::default(),
            records: Records::default(),
            groups: Groups::default(),
            columns: Columns::default(),
        }
    }

    fn find_repeats(&mut self, chunk: &Chunk, marks: &[Mark]) {
        let mut records = chunk.records().enumerate();
        for mark in marks.iter().filter(|mark| self.repeats.is_repeat(mark)) {
            if let Some((_, record)) = records.find(|&(index, _)| index == mark.index) {
                let seen = self.groups.of(Rule::RepeatedTrackId, "_track_id");
                seen.add(record.rank(), || record.origin(), record.value("_track_id"));
            }
        }
    }

    /// The report.
    pub fn finish(self) -> Report {
        let single = self
            .groups
            .into_list()
            .map(|(rule, field, seen)| Finding::new(rule, field, None, seen));
        let findings = single.chain(self.columns.into_findings(&self.limits)).collect();
        Report::new(self.records, findings, self.limits)
    }
}

impl Sink for Checker {
    type Part = Part;

    fn preparer(&self) -> Preparer<Part> {
        let (limits, now, hides_data) = (self.limits.clone(), self.now, self.hides_data);
        Box::new(move |chunk, part| {
            part.judge.get_or_insert_with(|| Judge::new(limits.clone(), now));
            part.check(chunk, hides_data);
            Ok(())
        })
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Part) -> Result<(), Error> {
        self.find_repeats(chunk, &part.marks);
        self.records += std::mem::take(&mut part.records);
        self.groups.absorb(std::mem::take(&mut part.groups));
        let Some(judge) = &mut part.judge else { return Ok(()) };
        for tracked in part.properties.iter_mut().filter(|tracked| !tracked.usage.is_idle()) {
            tracked.column =
                tracked.column.or_else(|| self.columns.number(judge.property(tracked.id)));
            self.columns.absorb(tracked.column, &mut tracked.usage);
        }
        if judge.forget_if_full() {
            part.properties.clear();
        }
        Ok(())
    }
}

impl Part {
    fn check(&mut self, chunk: &Chunk, hides_data: bool) {
        let Part { judge: Some(judge), records, groups, properties, marks } = self else { return };
        marks.clear();
        let mut verdict = Verdict::default();
        for (index, record) in chunk.records().enumerate() {
            judge.judge(record, &mut verdict);
            marks.extend(verdict.repeat_key.map(|key| Mark::new(index, record, key)));
            let (rank, origin) = (record.rank(), || record.origin());
            for finding in &verdict.findings {
                groups.of(finding.rule, &finding.field).add(rank, origin, finding.value);
            }
            let worst = verdict.findings.iter().map(|finding| finding.rule.effect()).min();
            // A record that the server refuses fixes no type, unless there is no other.
            let rank = rank | u64::from(worst == Some(Effect::Reject)) << 63;
            for &(id, found, value) in &verdict.stored {
                if properties.len() <= id.index() {
                    properties.resize_with(id.index() + 1, Tracked::default);
                }
                let tracked = &mut properties[id.index()];
                tracked.id = id;
                tracked.usage.of(found).add(rank, origin, Some(value));
            }
            records.schema += u64::from(verdict.is_schema);
            records.count(worst);
        }
        for reject in chunk.rejects().filter(|reject| reject.stage.is_none()) {
            let (rule, reason) = (
                unreadable(&reject),
                Json::new(reject.shown_reason(hides_data)).expect("any text is JSON"),
            );
            groups.of(rule, "").add(reject.rank, || reject.origin, Some(reason.value()));
            records.count(Some(rule.effect()));
        }
    }
}

/// LogAgent takes the object that a line starts with, and ignores the rest.
fn unreadable(reject: &Reject<'_>) -> Rule {
    let raw = reject.raw().unwrap_or_default();
    let mut values = serde_json::Deserializer::from_slice(raw).into_iter::<serde::de::IgnoredAny>();
    let starts_well = raw.starts_with(b"{")
        && str::from_utf8(raw).is_ok()
        && matches!(values.next(), Some(Ok(_)));
    if starts_well && values.next().is_some() { Rule::TextAfterRecord } else { Rule::NotJson }
}
