//! Turns totals into a profile.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use sareplay_report::profile::{Counted, Event, Example, Field, JsonText, Profile};

use crate::Totals;
use crate::field::{FieldTotals, First, Seen, Shape};
use crate::histogram::histogram;
use crate::spelling::is_cut;
use crate::totals::{EventName, EventTotals, NamedField};
use crate::trouble::find_trouble;

/// The most fields that are listed for all the records together.
const MAX_TOGETHER: usize = 5_000;
const COMMONEST: usize = 10;
/// A value that a sample has fewer times may be there by chance.
const MIN_SAMPLED: u64 = 8;

impl Totals {
    /// The profile, for a run that has `rejected` so many other records.
    pub fn into_profile(mut self, rejected: u64) -> Profile {
        self.sample.settle();
        let new_event = |EventTotals { name, count, times, .. }: EventTotals| {
            let EventName { kind, event, item_type, by } = name;
            let by = self.by.as_ref().map(|_| JsonText::new(by.as_deref().unwrap_or("null")));
            let (first, last) = times.unzip();
            Event { kind, event, item_type, by, count, first, last, users: 0, fields: Vec::new() }
        };
        let mut events =
            Vec::from_iter(std::mem::take(&mut self.events).into_iter().map(new_event));

        let mut fields = Vec::new();
        let mut by_path = Vec::from_iter((0..).zip(self.fields));
        by_path.sort_by(|(_, a), (_, b)| a.path.cmp(&b.path));
        for namesakes in by_path.chunk_by_mut(|(_, a), (_, b)| a.path == b.path) {
            let (mut together, path) = (FieldTotals::default(), namesakes[0].1.path.clone());
            for (slot, NamedField { event, totals, .. }) in &mut *namesakes {
                let totals = std::mem::take(totals);
                together.absorb(&totals, self.detail.for_field(&path).for_sum());
                events[*event as usize].fields.extend(field(&path, &totals, self.sample.of(*slot)));
            }
            let sampled = namesakes.iter().flat_map(|&(slot, _)| self.sample.of(slot));
            fields.extend(field(&path, &together, sampled));
            if fields.len() == 2 * MAX_TOGETHER {
                keep_commonest(&mut fields);
            }
        }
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
            scope: None,
            older: None,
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
        *counts.entry((event.kind.clone(), event.name().to_owned())).or_default() += event.count;
    }
    events.sort_by_cached_key(|event| {
        let name = (event.kind.clone(), event.name().to_owned());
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

/// `sampled` is what the sample has of it. The objects that every record has are no news, and give none.
fn field<'a>(
    path: &str,
    totals: &'a FieldTotals,
    sampled: impl Iterator<Item = &'a str>,
) -> Option<Field> {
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
    if values.is_estimated() {
        let mut sampled = Vec::from_iter(sampled);
        sampled.sort_unstable();
        counts.extend(sampled.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as u64)));
    }
    counts.sort_by_key(|&(text, count)| (Reverse(count), text));
    let scale = all as f64 / counts.iter().map(|&(_, count)| count).sum::<u64>() as f64;
    let is_whole = |&(text, _): &(&str, u64)| !is_cut(text);
    let common =
        counts.iter().filter(|it| !values.is_estimated() || (it.1 >= MIN_SAMPLED && is_whole(it)));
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
        distinct: values.distinct(all),
        estimated: values.is_estimated(),
        range: values.range().map(|ends| ends.map(JsonText::new)),
        commonest: commonest.collect::<Box<[_]>>().into(),
        histogram: histogram(&Vec::from_iter(numbers), scale),
    })
}
