//! The fields of a profile as people see them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Counted, Example, Field, Histogram, Type};
use crate::document::{Block, Cell, Chart, Row, Table};
use crate::text::{clipped, percent, thousands};

pub const HEADINGS: [&str; 5] = ["field", "present", "types", "distinct", "values"];

/// One line for each of the `fields` of so many `records`.
pub fn lines(fields: &[Field], records: u64) -> impl ExactSizeIterator<Item = Row> {
    in_order(fields).into_iter().map(move |field| {
        Row::from(vec![
            Cell::Name(clipped(&field.path, 40)),
            Cell::Figure(percent(field.count.min(records), records)),
            Cell::Text(types_in_words(&field.types)),
            Cell::Figure(distinct(field)),
            Cell::Code(clipped(&values_in_words(field), 44)),
        ])
    })
}

/// The same for a page. While there is `room`, a field opens on its types and values.
pub fn folds(fields: &[Field], records: u64, room: &mut usize) -> Table {
    let rows = in_order(fields).into_iter().map(|field| {
        let types = field.types.iter().map(|(kind, &count)| (kind.name(), count)).collect();
        let shape = match &field.histogram {
            Some(histogram) => histogram.counts.clone(),
            None if field.commonest.len() > 1 => {
                field.commonest.iter().map(|it| it.count).collect()
            }
            None => Vec::new(),
        };
        let cells = vec![
            Cell::Name(clipped(&field.path, 300)),
            Cell::Bar(types, records.max(field.count)),
            Cell::Figure(percent(field.count.min(records), records)),
            Cell::Text(types_in_words(&field.types)),
            Cell::Figure(distinct(field)),
            Cell::Code(clipped(&values_in_words(field), 44)),
            Cell::Sparkline(shape),
        ];
        let details = if *room > 0 { details(field) } else { Vec::new() };
        *room = room.saturating_sub(1);
        Row { details, ..Row::from(cells) }
    });
    Table::new(&["field", "", "present", "types", "distinct", "values", "histogram"], rows)
}

/// A team's own properties come before the presets, and those before what the SDK writes.
fn in_order(fields: &[Field]) -> Vec<&Field> {
    let mut fields = Vec::from_iter(fields);
    fields.sort_by_key(|field| {
        let name = field.path.strip_prefix("properties.");
        (name.is_none(), name.is_some_and(|name| name.starts_with('$')), Reverse(field.count))
    });
    fields
}

pub fn distinct(field: &Field) -> String {
    format!("{}{}", about(field), thousands(field.distinct))
}

fn about(field: &Field) -> &'static str {
    if field.estimated { "~" } else { "" }
}

/// The one type, or else each with its share.
pub fn types_in_words(types: &BTreeMap<Type, u64>) -> String {
    let (all, mut types) = (types.values().sum(), Vec::from_iter(types));
    types.sort_by_key(|&(_, count)| Reverse(count));
    let words = types.iter().map(|&(kind, &count)| match types.len() {
        1 => kind.name().to_owned(),
        _ => format!("{} {}", kind.name(), percent(count, all)),
    });
    Vec::from_iter(words).join(", ")
}

/// The commonest values if they are few or have no order, or else the range, or else an example.
fn values_in_words(field: &Field) -> String {
    if let Some([low, high]) = field.range.as_ref().filter(|_| field.distinct > 3) {
        // A date is short enough up to its minute.
        let [low, high] = [low, high].map(|end| match end.as_str().strip_prefix('"') {
            Some(date) => date.trim_end_matches('"').chars().take(16).collect(),
            None => clipped(end.as_str(), 20),
        });
        return format!("{low} … {high}");
    }
    let common =
        field.commonest.iter().filter(|it| it.count > 1 || field.distinct <= 3).take(3).map(
            |Counted { value, count }| match field.distinct {
                1 => value.to_string(),
                _ => format!(
                    "{} {}{}",
                    clipped(value.as_str(), 24),
                    about(field),
                    percent(*count, field.count)
                ),
            },
        );
    match Vec::from_iter(common).join(", ") {
        none if none.is_empty() && field.distinct > 0 => {
            field.examples.first().map(|it| format!("e.g. {}", it.value)).unwrap_or_default()
        }
        words => words,
    }
}

fn details(field: &Field) -> Vec<Block> {
    let types = field.examples.iter().map(|Example { kind, file, line, value }| {
        Row::from(vec![
            Cell::Badge(kind.name(), kind.name()),
            Cell::count(field.types.get(kind).copied().unwrap_or(0)),
            Cell::Code(value.to_string()),
            Cell::Code(format!("{file}:{line}")),
        ])
    });
    let mut blocks =
        vec![Block::Table(Table::new(&["type", "records", "first value", "place"], types))];
    blocks.extend(
        field.range.iter().map(|[low, high]| Block::Note(format!("From {low} to {high}."))),
    );
    if let Some(Histogram { edges, counts }) = &field.histogram {
        let mut edges = edges.iter().map(|edge| match edge.abs() {
            1e-6..1e21 | 0.0 => edge.to_string(),
            _ => format!("{edge:e}"),
        });
        blocks.push(Block::Chart(Chart {
            caption: format!(
                "Records by value{}",
                if field.estimated { ", from a sample" } else { "" }
            ),
            columns: counts.iter().filter_map(|&count| Some((edges.next()?, count))).collect(),
            end: edges.next().unwrap_or_default(),
        }));
    }
    if let [most, ..] = &field.commonest[..] {
        let rows = field.commonest.iter().map(|Counted { value, count }| {
            Row::from(vec![
                Cell::Name(value.to_string()),
                Cell::Bar(vec![("records", *count)], most.count),
                Cell::Figure(format!("{}{}", about(field), thousands(*count))),
            ])
        });
        blocks.push(Block::Table(Table::new(&["commonest values", "", "records"], rows)));
    }
    blocks
}
