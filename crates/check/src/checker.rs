use sareplay_core::reject::Reject;
use sareplay_core::{Chunk, Clock, Json};
use sareplay_engine::{Chain, Error, Preparer, Sink, State, from_state, to_state};
use sareplay_report::bounded;
use sareplay_sensors::{Effect, Judge, Limits, PropertyId, Rule, Verdict};

use crate::columns::Usage;
use crate::groups::{Example, Groups};
use crate::repeats::{Mark, WINDOW};
use crate::{Records, Totals};

/// A sink that judges the records that leave a chain.
pub struct Checker {
    clock: Clock,
    hides_data: bool,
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
        Checker { clock, hides_data: chain.has_mask(), totals }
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
        let hides_data = self.hides_data;
        Box::new(move |chunk, part| {
            let judge =
                part.judge.get_or_insert_with(|| Judge::new(limits.clone(), Default::default()));
            judge.set_time(clock.millisecond());
            part.check(chunk, hides_data);
            Ok(())
        })
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Part) -> Result<(), Error> {
        self.find_repeats(chunk, &part.marks);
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
