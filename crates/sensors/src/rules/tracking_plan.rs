//! A tracking plan: the events and properties that a team means to send. Its file is version 1.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use regex::Regex;
use sareplay_core::{Json, Kind, Value};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::{PropertyType, Rule};

/// The events and properties that a team means to send. The server is taken to have its types.
#[derive(Deserialize)]
#[serde(try_from = "File")]
pub struct TrackingPlan {
    of_events: Columns,
    events: HashMap<String, Section>,
    users: (Columns, Section),
    /// By type of item, each of which has a table to itself.
    items: HashMap<String, (Columns, Section)>,
    settings: String,
}

/// Which of the server's tables.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Table {
    Events,
    Users,
    Items,
}

/// By their names in lower case.
type Columns = HashMap<String, Column>;

/// One property of one table.
#[derive(Clone, Debug)]
pub(super) struct Column {
    pub name: String,
    pub kind: PropertyType,
    /// No other in its table has the same.
    pub number: u32,
}

/// The properties of one event, of users, or of items.
#[derive(Default)]
pub(super) struct Section {
    /// By the number of their column.
    pub properties: HashMap<u32, Planned>,
    /// The names of those that are required.
    pub required: Vec<String>,
}

pub(super) struct Planned {
    /// Its index among those that are required.
    pub required: Option<usize>,
    pattern: Option<Regex>,
    /// By their hashes.
    values: Option<HashMap<u64, Json>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct File {
    version: Option<Version>,
    common: Properties,
    events: BTreeMap<String, Properties>,
    users: Properties,
    items: BTreeMap<String, Properties>,
}

type Properties = BTreeMap<String, TypeOrTable>;

#[derive(Deserialize, Serialize)]
#[serde(try_from = "u32")]
struct Version(u32);

#[derive(Serialize)]
struct TypeOrTable(Written);

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "type")]
    kind: PropertyType,
    #[serde(default)]
    required: bool,
    pattern: Option<Pattern>,
    values: Option<Vec<serde_json::Value>>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
struct Pattern(Regex);

impl TrackingPlan {
    /// Text that differs when the plan does.
    pub fn settings(&self) -> &str {
        &self.settings
    }

    /// The type of the property `name` of events.
    pub fn event_property_type(&self, name: &str) -> Option<PropertyType> {
        self.column(Table::Events, "", name).map(|column| column.kind)
    }

    /// The same for users.
    pub fn user_property_type(&self, name: &str) -> Option<PropertyType> {
        self.column(Table::Users, "", name).map(|column| column.kind)
    }

    /// The column whose name is `name` in any case.
    pub(super) fn column(&self, table: Table, item_type: &str, name: &str) -> Option<&Column> {
        let columns = match table {
            Table::Events => &self.of_events,
            Table::Users => &self.users.0,
            Table::Items => &self.items.get(item_type)?.0,
        };
        columns.get(&name.to_ascii_lowercase())
    }

    /// That of the event or the type of item with this `name`, or that of users.
    pub(super) fn section(&self, table: Table, name: &str) -> Option<&Section> {
        match table {
            Table::Events => self.events.get(name),
            Table::Users => Some(&self.users.1),
            Table::Items => self.items.get(name).map(|(_, section)| section),
        }
    }
}

impl Planned {
    /// The rule that `value`, or an element of it, meets.
    #[inline]
    pub fn judge(&self, value: Value<'_>) -> Option<Rule> {
        match value.kind() {
            _ if self.pattern.is_none() && self.values.is_none() => None,
            Kind::Array => value.elements().find_map(|element| self.judge_one(element)),
            _ => self.judge_one(value),
        }
    }

    fn judge_one(&self, value: Value<'_>) -> Option<Rule> {
        let is_listed = |values: &HashMap<u64, Json>| {
            values.get(&hash(value)).is_some_and(|it| it.value() == value)
        };
        let matches = |pattern: &Regex| pattern.is_match(&super::top::text(value));
        if !self.values.as_ref().is_none_or(is_listed) {
            Some(Rule::UnplannedValue)
        } else {
            (!self.pattern.as_ref().is_none_or(matches)).then_some(Rule::PatternMismatch)
        }
    }
}

fn hash(value: Value<'_>) -> u64 {
    FixedState::default().hash_one(value)
}

impl TryFrom<File> for TrackingPlan {
    type Error = String;

    fn try_from(file: File) -> Result<TrackingPlan, String> {
        let mut of_events = Columns::default();
        section(&mut of_events, "common", &file.common, &Properties::new())?;
        let mut events = HashMap::default();
        for (name, own) in &file.events {
            events.insert(
                name.clone(),
                section(&mut of_events, &format!("events.{name}"), own, &file.common)?,
            );
        }
        let table = |heading: &str, own| {
            let mut columns = Columns::default();
            section(&mut columns, heading, own, &Properties::new())
                .map(|section| (columns, section))
        };
        let mut items = HashMap::default();
        for (name, own) in &file.items {
            items.insert(name.clone(), table(&format!("items.{name}"), own)?);
        }
        Ok(TrackingPlan {
            of_events,
            events,
            users: table("users", &file.users)?,
            items,
            settings: serde_json::to_string(&file).expect("it is JSON"),
        })
    }
}

/// The section under this `heading`, whose properties join the `columns` of its table.
fn section(
    columns: &mut Columns,
    heading: &str,
    own: &Properties,
    common: &Properties,
) -> Result<Section, String> {
    let mut section = Section::default();
    let inherited = common.iter().filter(|(name, _)| !own.contains_key(*name));
    for (name, TypeOrTable(Written { kind, required, pattern, values })) in inherited.chain(own) {
        let new = Column { name: name.clone(), kind: *kind, number: columns.len() as u32 };
        let column = columns.entry(name.to_ascii_lowercase()).or_insert(new);
        if (&column.name, column.kind) != (name, *kind) {
            let [kind, other] = [kind, &column.kind].map(|it| it.to_string().to_lowercase());
            return Err(format!(
                "[{heading}] has the {kind} `{name}`, and the plan also has the {other} `{}`; \
                 a server has one type and one spelling for a name, so make them agree",
                column.name
            ));
        }
        let allowed = |value: &serde_json::Value| match (kind, value) {
            (PropertyType::Number, serde_json::Value::Number(_))
            | (PropertyType::Bool, serde_json::Value::Bool(_))
            | (
                PropertyType::String | PropertyType::Datetime | PropertyType::List,
                serde_json::Value::String(_),
            ) => {
                let json = Json::parse(&value.to_string()).expect("it is JSON");
                Ok((hash(json.value()), json))
            }
            _ => {
                Err(format!("[{heading}]: `{name}` can never be {value}; give values of its type"))
            }
        };
        let planned = Planned {
            required: required.then_some(section.required.len()),
            pattern: pattern.clone().map(|Pattern(regex)| regex),
            values: values
                .as_ref()
                .map(|values| values.iter().map(allowed).collect())
                .transpose()?,
        };
        section.required.extend(required.then(|| name.clone()));
        section.properties.insert(column.number, planned);
    }
    Ok(section)
}

impl TryFrom<u32> for Version {
    type Error = &'static str;

    fn try_from(version: u32) -> Result<Version, &'static str> {
        if version == 1 { Ok(Version(1)) } else { Err("this sareplay reads plans of version 1") }
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Pattern, regex::Error> {
        Regex::new(&text).map(Pattern)
    }
}

impl From<Pattern> for String {
    fn from(Pattern(regex): Pattern) -> String {
        regex.to_string()
    }
}

/// By hand, since an untagged enum would not say what is wrong.
impl<'de> Deserialize<'de> for TypeOrTable {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<TypeOrTable, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Written;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(r#"a type such as "number", or a table such as { type = "number", required = true }"#)
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<Written, E> {
                let kind = PropertyType::deserialize(name.into_deserializer())?;
                Ok(Written { kind, required: false, pattern: None, values: None })
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Written, A::Error> {
                Written::deserialize(MapAccessDeserializer::new(table))
            }
        }
        from.deserialize_any(Either).map(TypeOrTable)
    }
}
