//! Turns totals into a profile.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use sareplay_report::profile::{Counted, Event, Example, Field, JsonText, Profile};

use crate::Totals;
use crate::field::{FieldTotals, First, Seen, Shape};
use crate::histogram::histogram;
use crate::totals::{EventName, EventTotals, NamedField};
use crate::trouble::find_trouble;
use crate::values::Detail;

/// The most fields that are listed for all the records together.
const MAX_TOGETHER: usize = 5_000;
const COMMONEST: usize = 10;
/// A value that a sample has fewer times may be there by chance.
const MIN_SAMPLED: u64 = 8;

impl Totals {
    /// The profile, for a run that has `rejected` so many other records.
    pub fn into_profile(mut self, rejected: u64) -> Profile {
        self.settle();
        let new_event = |EventTotals { name, count, times, .. }: EventTotals| {
            let EventName { kind, event, by } = name;
            let by = self.by.as_ref().map(|_| JsonText::new(by.as_deref().unwrap_or("null")));
            let (first, last) = times.unzip();
            Event { kind, event, by, count, first, last, users: 0, fields: Vec::new() }
        };
        let mut events =
            Vec::from_iter(std::mem::take(&mut self.events).into_iter().map(new_event));

        let mut fields = Vec::new();
        self.fields.sort_by(|a, b| a.path.cmp(&b.path));
        for namesakes in self.fields.chunk_by_mut(|a, b| a.path == b.path) {
            let (mut together, detail) =
                (FieldTotals::default(), self.detail.for_field(&namesakes[0].path));
            for NamedField { event, path, totals } in &mut *namesakes {
                let totals = std::mem::take(totals);
                together.absorb(&totals, detail);
                events[*event as usize].fields.extend(field(path, &totals, detail));
            }
            together.values.settle(detail);
            fields.extend(field(&namesakes[0].path, &together, detail));
            if fields.len() == 2 * MAX_TOGETHER {
                keep_commonest(&mut fields);
            }
        }
        drop(self.fields);
        keep_commonest(&mut fields);
        events.iter_mut().for_each(|event| event.users = users(&event.fields));
        sort(&mut events);

        let zone = TimeZone::get(&self.zone).unwrap_or(TimeZone::UTC);
        Profile {
            version: Profile::VERSION,
            records: events.iter().map(|event| event.count).sum(),
            rejected,
            users: users(&fields),
            timezone: self.zone,
            by: self.by,
            truncated: self.is_truncated,
            drift: None,
            doubtful: Vec::new(),
            trouble: find_trouble(&events),
            events,
            fields,
            timeline: self.timeline.to_timeline(&zone),
        }
    }
}

fn keep_commonest(fields: &mut Vec<Field>) {
    fields.sort_by_key(|field| Reverse(field.count));
    fields.truncate(MAX_TOGETHER);
    fields.sort_by(|a, b| a.path.cmp(&b.path));
}

/// From the commonest event, and its parts likewise.
fn sort(events: &mut [Event]) {
    let mut counts = BTreeMap::<_, u64>::new();
    for event in &*events {
        *counts.entry((event.kind.clone(), event.event.clone())).or_default() += event.count;
    }
    events.sort_by_cached_key(|event| {
        let name = (event.kind.clone(), event.event.clone());
        (
            Reverse(counts[&name]),
            name,
            Reverse(event.count),
            event.by.as_ref().map(JsonText::to_string),
        )
    });
}

fn users(fields: &[Field]) -> u64 {
    fields.iter().find(|field| field.path == "distinct_id").map_or(0, |field| field.distinct)
}

/// The objects that every record has are no news, so they give none.
fn field(path: &str, totals: &FieldTotals, detail: Detail) -> Option<Field> {
    let FieldTotals { shapes, values } = totals;
    let count_of = |is_wanted: fn(Shape) -> bool| -> u64 {
        shapes.iter().filter(|seen| is_wanted(seen.shape)).map(|seen| seen.count).sum()
    };
    if ["properties", "lib", "identities"].contains(&path)
        && count_of(|it| it != Shape::Object) == 0
    {
        return None;
    }
    let (mut types, mut by_rank) = (BTreeMap::new(), Vec::from_iter(shapes));
    let mut examples = Vec::with_capacity(shapes.len());
    by_rank.sort_by_key(|seen| seen.rank);
    for Seen { shape, count, first: First { place, text }, .. } in by_rank {
        let kind = shape.json_type();
        if !types.contains_key(&kind) {
            examples.push(Example {
                kind,
                file: place.file.clone(),
                line: place.line,
                value: JsonText::new(text),
            });
        }
        *types.entry(kind).or_default() += count;
    }

    let (all, mut counts) = (count_of(Shape::has_value), values.counts());
    counts.sort_by_key(|&(text, count)| (Reverse(count), text));
    let scale = all as f64 / counts.iter().map(|&(_, count)| count).sum::<u64>() as f64;
    let common =
        counts.iter().filter(|&&(_, count)| !values.is_estimated() || count >= MIN_SAMPLED);
    let commonest = common.take(COMMONEST).map(|&(text, count)| Counted {
        value: JsonText::new(text),
        count: (count as f64 * scale).round() as u64,
    });
    let numbers = counts.iter().filter_map(|&(text, count)| Some((text.parse().ok()?, count)));
    Some(Field {
        path: path.to_owned(),
        count: count_of(|_| true),
        types,
        datetimes: count_of(|shape| shape == Shape::Datetime),
        examples,
        distinct: values.distinct(all, detail),
        estimated: values.is_estimated(),
        range: values.range().map(|ends| ends.map(JsonText::new)),
        commonest: commonest.collect::<Box<[_]>>().into(),
        histogram: histogram(&Vec::from_iter(numbers), scale),
    })
}
