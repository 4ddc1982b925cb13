//! Writes the tracking plan that a log keeps.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use sareplay_core::{Json, path};
use sareplay_engine::Error;
use sareplay_report::profile::{Event, Field, Profile, Type};
use sareplay_report::text::{counted, percent, printable};
use sareplay_sensors::{PropertyType, preset_type};

use crate::trouble::Table;

const HEADER: &str = "\
# A tracking plan, for `sareplay check --plan`. A property is a type, or a table such as
#   { type = \"string\", required = true, pattern = '^[A-Z]{2}$', values = [\"CN\", \"US\"] }
# The types are number, string, bool, datetime and list. The SDKs' own $ properties need no line.
version = 1
";

/// A property is required if every record of its event has it, and they are at least so many.
const MIN_FOR_REQUIRED: u64 = 5;
/// Values are suggested if they are so few, and each has so many records on average.
const MAX_SUGGESTED: u64 = 8;
const MIN_FOR_SUGGESTED: u64 = 20;
/// The properties that all events have are listed once, if there are so many events.
const MIN_FOR_COMMON: usize = 3;

/// The records of one event, of users, or of items.
#[derive(Default)]
struct Section<'a> {
    count: u64,
    properties: BTreeMap<String, Vec<&'a Field>>,
}

/// The text of the plan that the log of `profile` keeps. Where the log disagrees with itself, the
/// plan goes with most of its records.
pub fn tracking_plan(profile: &Profile) -> Result<String, Error> {
    if profile.records == 0 {
        return Err(Error::setting(
            "there is no record to make a tracking plan from, so none is written",
        ));
    }
    let mut tables = BTreeMap::<_, BTreeMap<&str, Section<'_>>>::new();
    for event in profile.events.iter().filter(|event| Table::stores(event)) {
        let name = match (Table::of(event), &event.event) {
            (Table::Unknown, _) | (Table::Events, None) => continue,
            (Table::Events, Some(name)) => name,
            _ => "",
        };
        tables.entry(Table::of(event)).or_default().entry(name).or_default().add(event);
    }

    let mut out = HEADER.to_owned();
    let selected = if profile.scope.is_some() { ", as they were selected or masked" } else { "" };
    out += &format!("# It was made from {}{selected}.\n", counted(profile.records, "record"));
    if profile.truncated {
        out += "# The log had too many names, so some are missing here.\n";
    }
    for (table, mut sections) in tables {
        let types = types(&sections);
        sections
            .values_mut()
            .for_each(|it| it.properties.retain(|name, _| types.contains_key(name)));
        if sections.len() >= MIN_FOR_COMMON {
            out += &common(&mut sections).text("common", "any event may have these", true, &types);
        }
        for (name, section) in sections {
            let heading = match table {
                Table::Events => format!("events.{}", key(name)),
                Table::Users => "users".to_owned(),
                Table::Items(item_type) => format!("items.{}", key(item_type)),
                Table::Unknown => continue,
            };
            // A change of a profile or of an item has only what changes.
            out += &section.text(
                &heading,
                &counted(section.count, "record"),
                table == Table::Events,
                &types,
            );
        }
    }
    Ok(out)
}

impl<'a> Section<'a> {
    fn add(&mut self, event: &'a Event) {
        self.count += event.count;
        for field in &event.fields {
            if let ["properties", name] = Vec::from_iter(path::segments(&field.path))[..]
                && let name = path::unescape(name).into_owned()
                && preset_type(&name).is_none()
            {
                self.properties.entry(name).or_default().push(field);
            }
        }
    }

    fn present(&self, name: &str) -> Option<u64> {
        Some(self.properties.get(name)?.iter().flat_map(|field| stored(field)).map(|it| it.1).sum())
    }

    fn text(
        &self,
        heading: &str,
        remark: &str,
        may_require: bool,
        types: &BTreeMap<String, PropertyType>,
    ) -> String {
        let mut out = format!("\n[{heading}]  # {remark}\n");
        for (name, fields) in &self.properties {
            let (kind, present) = (types[name], self.present(name).unwrap_or(0));
            if present == 0 {
                continue;
            }
            let is_required = may_require && present == self.count && present >= MIN_FOR_REQUIRED;
            let kind_name = kind.to_string().to_lowercase();
            out += &if is_required {
                format!("{} = {{ type = \"{kind_name}\", required = true }}", key(name))
            } else {
                format!("{} = \"{kind_name}\"", key(name))
            };
            let mut remarks = Vec::new();
            remarks.extend(
                (may_require && present < self.count)
                    .then(|| format!("in {}", percent(present, self.count))),
            );
            let strays =
                fields.iter().flat_map(|it| stored(it)).filter(|it| kind.conflict(it.0).is_some());
            if let count @ 1.. = strays.map(|(_, count)| count).sum() {
                remarks.push(format!("{} of another type", counted(count, "value")));
            }
            remarks.extend(suggested(fields, present).filter(|_| kind == PropertyType::String));
            if !remarks.is_empty() {
                out += &format!("  # {}", printable(&remarks.join("; ")));
            }
            out += "\n";
        }
        out
    }
}

/// Takes out of `events` the properties that all have, and that all require or none does.
fn common<'a>(events: &mut BTreeMap<&str, Section<'a>>) -> Section<'a> {
    let mut common =
        Section { count: events.values().map(|it| it.count).sum(), ..Section::default() };
    let names =
        Vec::from_iter(events.values().take(1).flat_map(|it| it.properties.keys().cloned()));
    for name in names {
        let is_always = |event: &Section<'_>| Some(event.present(&name)? == event.count);
        let ways = BTreeSet::from_iter(events.values().map(is_always));
        if ways.len() == 1 {
            let fields =
                events.values_mut().flat_map(|event| event.properties.remove(&name)).flatten();
            common.properties.insert(name.clone(), fields.collect());
        }
    }
    common
}

/// The commonest type of each property in one table.
fn types(sections: &BTreeMap<&str, Section<'_>>) -> BTreeMap<String, PropertyType> {
    let mut counts = BTreeMap::<_, [u64; PropertyType::ALL.len()]>::new();
    for (name, fields) in sections.values().flat_map(|section| &section.properties) {
        for (kind, count) in fields.iter().flat_map(|field| stored(field)) {
            counts.entry(name).or_default()[kind as usize] += count;
        }
    }
    // Of names that differ only by case, the server takes one.
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, counts)| Reverse(counts.iter().sum::<u64>()));
    let mut spellings = BTreeSet::new();
    counts.retain(|(name, _)| spellings.insert(name.to_ascii_lowercase()));

    let commonest = |mut counts: [u64; PropertyType::ALL.len()]| {
        // A string takes dates too.
        if counts[PropertyType::String as usize] > 0 {
            counts[PropertyType::String as usize] +=
                std::mem::take(&mut counts[PropertyType::Datetime as usize]);
        }
        PropertyType::ALL.into_iter().min_by_key(|&kind| Reverse(counts[kind as usize]))
    };
    counts
        .into_iter()
        .filter_map(|(name, counts)| Some((name.clone(), commonest(counts)?)))
        .collect()
}

/// The values of `field` that the server would store, by type.
fn stored(field: &Field) -> impl Iterator<Item = (PropertyType, u64)> {
    let count = |kind| field.types.get(&kind).copied().unwrap_or(0);
    let counts = [
        (PropertyType::Number, count(Type::Number)),
        (PropertyType::Bool, count(Type::Boolean)),
        (PropertyType::String, count(Type::String) - field.datetimes),
        (PropertyType::List, count(Type::Array)),
        (PropertyType::Datetime, field.datetimes),
    ];
    counts.into_iter().filter(|&(_, count)| count > 0)
}

fn suggested(fields: &[&Field], present: u64) -> Option<String> {
    let values = fields.iter().flat_map(|field| &field.commonest).map(|it| it.value.as_str());
    let values = BTreeSet::from_iter(values.filter(|value| value.starts_with('"')));
    let is_whole = fields.iter().all(|field| !field.estimated && field.distinct <= MAX_SUGGESTED);
    let len = values.len() as u64;
    let is_short = values.iter().all(|value| value.len() <= 40);
    (is_whole
        && is_short
        && (2..=MAX_SUGGESTED).contains(&len)
        && present >= len * MIN_FOR_SUGGESTED)
        .then(|| format!("values = [{}]", Vec::from_iter(values).join(", ")))
}

/// `name` as a key of TOML, whose strings are JSON's but for one more escape.
fn key(name: &str) -> String {
    if !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    {
        return name.to_owned();
    }
    Json::new(name).expect("any text is JSON").value().json().replace('\u{7F}', "\\u007F")
}
