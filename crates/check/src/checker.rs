use std::sync::Arc;

use sareplay_core::reject::Reject;
use sareplay_core::{Chunk, Clock, Json};
use sareplay_engine::{Chain, Error, Preparer, Sink, State, from_state, to_state};
use sareplay_report::bounded;
use sareplay_report::findings::{Example, Records};
use sareplay_sensors::{Effect, Judge, Limits, PropertyId, Rule, TrackingPlan, Verdict};

use crate::Totals;
use crate::columns::Usage;
use crate::groups::Groups;
use crate::repeats::{Mark, WINDOW};

/// A sink that judges the records that leave a chain.
pub struct Checker {
    clock: Clock,
    hides_data: bool,
    plan: Option<Arc<TrackingPlan>>,
    totals: Totals,
}

/// What is found in one chunk.
#[derive(Default)]
pub struct Part {
    judge: Option<Judge>,
    records: Records,
    groups: Groups,
    /// By the index of the judge's [`PropertyId`].
    properties: Vec<Tracked>,
    /// Each with its place among the records of the chunk.
    marks: Vec<(usize, Mark)>,
}

#[derive(Default)]
struct Tracked {
    id: PropertyId,
    usage: Usage,
    column: Option<usize>,
}

impl Checker {
    /// A check of what `chain` makes, for a server with these `limits` whose time is the `clock`'s.
    pub fn new(chain: &Chain, limits: Limits, clock: Clock, is_shard: bool) -> Checker {
        let totals = Totals { limits, firsts: is_shard.then(Vec::new), ..Totals::default() };
        Checker { clock, hides_data: chain.has_mask(), plan: None, totals }
    }

    /// Also holds the records against a tracking `plan`, if there is one.
    pub fn with_plan(self, plan: Option<Arc<TrackingPlan>>) -> Checker {
        Checker { plan, ..self }
    }

    fn find_repeats(&mut self, chunk: &Chunk, marks: &[(usize, Mark)]) {
        let (totals, mut records) = (&mut self.totals, chunk.records().enumerate());
        for &(index, mark) in marks {
            let mut example = || {
                let (_, record) = records.find(|&(at, _)| at == index).expect("it was marked");
                Example {
                    place: record.origin().into(),
                    value: record.value("_track_id").map(bounded),
                }
            };
            let is_repeat = totals.repeats.is_repeat(mark);
            if let Some(firsts) = totals.firsts.as_mut().filter(|firsts| firsts.len() < WINDOW) {
                firsts.push((mark, (!is_repeat).then(&mut example)));
            }
            if is_repeat {
                totals.count_repeat(mark, example);
            }
        }
    }

    /// What it has found.
    pub fn finish(self) -> Totals {
        self.totals
    }
}

impl Sink for Checker {
    type Part = Part;

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let mut stored: Totals = from_state(state)?;
        self.totals.firsts = stored.firsts.take();
        self.totals.absorb(stored);
        Ok(())
    }

    fn preparer(&self) -> Preparer<Part> {
        let (limits, clock) = (self.totals.limits.clone(), self.clock.clone());
        let (hides_data, plan) = (self.hides_data, self.plan.clone());
        Box::new(move |chunk, part| {
            let judge = part.judge.get_or_insert_with(|| {
                Judge::new(limits.clone(), Default::default()).with_plan(plan.clone())
            });
            judge.set_time(clock.millisecond());
            part.check(chunk, hides_data);
            Ok(())
        })
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Part) -> Result<(), Error> {
        self.find_repeats(chunk, &part.marks);
        self.totals.unchecked += chunk.rejects().filter(|it| it.stage.is_some()).count() as u64;
        let Totals { records, groups, columns, .. } = &mut self.totals;
        *records += std::mem::take(&mut part.records);
        groups.absorb(std::mem::take(&mut part.groups));
        let Some(judge) = &mut part.judge else { return Ok(()) };
        for tracked in part.properties.iter_mut().filter(|tracked| !tracked.usage.is_idle()) {
            tracked.column = tracked.column.or_else(|| columns.number(judge.property(tracked.id)));
            columns.absorb(tracked.column, &mut tracked.usage);
        }
        if judge.forget_if_full() {
            part.properties.clear();
        }
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        Ok(to_state(&self.totals))
    }
}

impl Part {
    fn check(&mut self, chunk: &Chunk, hides_data: bool) {
        let Part { judge: Some(judge), records, groups, properties, marks } = self else { return };
        marks.clear();
        let mut verdict = Verdict::default();
        for (index, record) in chunk.records().enumerate() {
            judge.judge(record, &mut verdict);
            marks.extend(verdict.repeat_key.map(|key| (index, Mark::new(record, key))));
            let (rank, origin) = (record.rank(), || record.origin());
            let mut is_off_plan = false;
            for finding in &verdict.findings {
                let name = verdict.name.filter(|_| finding.rule.is_of_plan());
                let name =
                    name.map(|it| it.as_str().unwrap_or(it.json().into())).unwrap_or_default();
                let seen =
                    groups.of(finding.rule, &name[..name.floor_char_boundary(200)], &finding.field);
                seen.add(rank, origin, finding.value);
                seen.planned = finding.planned;
                is_off_plan |= finding.rule.is_of_plan();
            }
            records.off_plan += u64::from(is_off_plan);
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
            count(records, worst);
        }
        for reject in chunk.rejects().filter(|reject| reject.stage.is_none()) {
            let (rule, reason) = (
                unreadable(&reject),
                Json::new(reject.shown_reason(hides_data)).expect("any text is JSON"),
            );
            groups.of(rule, "", "").add(reject.rank, || reject.origin, Some(reason.value()));
            count(records, Some(rule.effect()));
        }
    }
}

/// Counts a record by the `worst` that is found in it.
#[inline]
fn count(records: &mut Records, worst: Option<Effect>) {
    records.checked += 1;
    records.rejected += u64::from(worst == Some(Effect::Reject));
    records.damaged += u64::from(matches!(worst, Some(Effect::Drop | Effect::Cut)));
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
