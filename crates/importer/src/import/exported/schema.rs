//! Settles which table an export is of, and what becomes of each column.

use std::collections::BTreeMap;

use sareplay_engine::Error;
use sareplay_sensors::{PropertyType, TrackingPlan, has_reserved_prefix, preset_type};
use sareplay_tables::Kind;
use sareplay_tables::flat::Field;
use sareplay_tables::infer::{self, Doubt, NUMBER, PLACEHOLDER, TEXT};
use serde::{Deserialize, Serialize};

use super::open::Export;
use super::rows::{Name, Shape};
use super::survey::{NULL_WORD, Seen};
use crate::import::Column;
use crate::import::flags::{Exported, Refinements};
use crate::import::json::TYPES;
use crate::names::check_name;

/// What a server adds to its table of events, and to the properties of a record.
const ADDED_TO_EVENTS: [&str; 6] = ["user_id", "event_id", "date", "day", "week_id", "month_id"];
pub const ADDED_PROPERTIES: [&str; 2] = ["$receive_time", "$kafka_offset"];
/// The property in which it keeps the anonymous ID of a signup.
pub const ORIGINAL_ID: &str = "$track_signup_original_id";
/// Starts the line of a heading's types that has the schema.
const REMARK: &str = "\nexported ";

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TableKind {
    /// A flat table, whose rows are whole records.
    Records,
    Events,
    Users,
}

/// The rejects of an import carry this, so that their columns keep the types of all the rows.
#[derive(Clone, Deserialize, Serialize)]
pub struct Schema {
    pub table: TableKind,
    /// The type that the cells of a column are read as. Any other's stay as their file has them.
    types: BTreeMap<String, Kind>,
    /// The properties that are not called as their columns are.
    renamed: BTreeMap<String, String>,
    /// The texts that stand for an empty cell.
    pub ignored: Vec<String>,
}

/// What becomes of a column.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Role {
    LeftOut,
    Property,
    /// A top-level field of a flat table.
    Field,
    Identity,
    Event,
    Time,
    DistinctId,
    OriginalId,
    AnonymousId,
    LoginId,
}

impl Schema {
    /// The role of a `column`, and the key that it gets.
    pub fn role<'a>(&'a self, column: &'a Name) -> (Role, &'a str) {
        let name = self.renamed.get(&column.name).unwrap_or(&column.name).as_str();
        let role = match (self.table, name) {
            (TableKind::Records, _) if name == column.name => {
                return match &column.field {
                    Field::Top(key) => (Role::Field, key),
                    Field::Property(key) => (Role::Property, key),
                };
            }
            (TableKind::Records, _) => Role::Property,
            (TableKind::Events, "event") => Role::Event,
            (TableKind::Events, "time") => Role::Time,
            (TableKind::Events, "distinct_id") => Role::DistinctId,
            (TableKind::Events, ORIGINAL_ID) => Role::OriginalId,
            (TableKind::Events, _) if ADDED_TO_EVENTS.contains(&name) => Role::LeftOut,
            (TableKind::Users, "first_id") => Role::AnonymousId,
            (TableKind::Users, "second_id") => Role::LoginId,
            // The server works out a user's groups and tags.
            (TableKind::Users, _) if name == "id" || has_reserved_prefix(name) => Role::LeftOut,
            _ if ADDED_PROPERTIES.contains(&name) => Role::LeftOut,
            _ if name.starts_with("$identity_") => Role::Identity,
            _ => Role::Property,
        };
        (role, name)
    }

    /// The type to read the cells of `column` as, unless they stay as they are.
    pub fn kind(&self, column: &Name) -> Option<Kind> {
        self.types.get(&column.name).copied().filter(|&kind| kind != Kind::Json)
    }

    /// The `types` of a heading, with this schema as a remark.
    pub fn remarked_on(&self, types: &str) -> String {
        let own = types.split(REMARK).next().unwrap_or(types);
        [own, REMARK, &serde_json::to_string(self).expect("it is JSON")].concat()
    }

    /// The reverse of [`Schema::remarked_on`].
    pub fn in_remark(types: &str) -> Option<Schema> {
        serde_json::from_str(types.split_once(REMARK)?.1).ok()
    }
}

/// Whether these are the columns of a flat table. A server's may have a property `type` too.
pub fn is_flat(columns: &[(Name, Seen)]) -> bool {
    let is_laid_out = matches!(columns, [first, second, third, ..] if [&first.0.name, &second.0.name, &third.0.name] == ["type", "event", "distinct_id"]);
    let first_type =
        columns.iter().find(|(it, _)| it.name == "type").and_then(|it| it.1.first.as_ref());
    is_laid_out || first_type.is_some_and(|(.., text)| TYPES.contains(&&**text))
}

/// A schema, with what to tell the user of it.
pub struct Draft {
    pub schema: Schema,
    pub columns: Vec<Column>,
    pub problems: Vec<String>,
    pub notes: Vec<String>,
}

impl Draft {
    pub fn new(
        export: &Export,
        found: Vec<(Name, Seen)>,
        flags: &Exported,
        refinements: &Refinements,
        plan: Option<&TrackingPlan>,
    ) -> Result<Draft, Error> {
        let has = |name: &str| found.iter().any(|(it, _)| it.name == name);
        let table = if is_flat(&found) {
            TableKind::Records
        } else if (has("first_id") || has("second_id")) && !has("event") {
            TableKind::Users
        } else {
            TableKind::Events
        };
        let mut schema = export.earlier.clone().unwrap_or_else(|| Schema {
            table,
            types: Default::default(),
            renamed: Default::default(),
            ignored: Vec::new(),
        });
        schema.ignored.extend(flags.ignore_value.iter().cloned());
        for (column, name) in &refinements.rename {
            schema.renamed.insert(find(&found, "--rename", column)?, name.clone());
        }
        for (column, kind) in &refinements.column_type {
            schema.types.insert(find(&found, "--column_type", column)?, *kind);
        }

        let mut draft =
            Draft { schema, columns: Vec::new(), problems: Vec::new(), notes: Vec::new() };
        if found.iter().any(|(_, seen)| seen.has_null_word && seen.looks & TEXT == 0) {
            draft.schema.ignored.push(NULL_WORD.to_owned());
            draft.notes.push(format!("the file writes {NULL_WORD} for no value"));
        }
        for (column, seen) in &found {
            draft.add(column, seen, export.reader.shape, plan);
        }
        // Whole records have no columns.
        if draft.schema.table == TableKind::Events && !found.is_empty() {
            draft.check_events(&found);
        }
        if draft.schema.table == TableKind::Users && has("first_id") && has("second_id") {
            let note =
                "a profile does not link `first_id` to `second_id`; the events' $SignUp does";
            draft.notes.push(note.to_owned());
        }
        Ok(draft)
    }

    fn add(&mut self, column: &Name, seen: &Seen, shape: Shape, plan: Option<&TrackingPlan>) {
        let (table, name) = (self.schema.table, &column.name);
        let (role, key) = self.schema.role(column);
        let is_empty = table != TableKind::Records && seen.looks & !PLACEHOLDER == 0;
        let path = match role {
            Role::LeftOut => None,
            Role::Property if is_empty => None,
            Role::Property => Some(format!("properties.{key}")),
            Role::Identity => Some(format!("identities.{key}")),
            Role::OriginalId => Some("original_id".to_owned()),
            Role::AnonymousId | Role::LoginId => Some("distinct_id".to_owned()),
            Role::Field | Role::Event | Role::Time | Role::DistinctId => Some(key.to_owned()),
        };
        let mut shown = None;
        if role == Role::Property {
            let key = key.to_owned();
            if let Err(why) = check_name(&key).or_else(|why| {
                if is_empty || table == TableKind::Records { Ok(()) } else { Err(why) }
            }) {
                self.problems.push(format!(
                    "column `{name}`: {why}; give it another with --rename '{name}=NAME'"
                ));
            }
            let stated =
                self.schema.types.get(name).copied().or_else(|| declared(&key, table, plan));
            let kind = stated.unwrap_or_else(|| self.infer(column, seen, shape));
            shown = match kind {
                Kind::Json if table != TableKind::Records => Some(infer::kind(seen.looks)),
                Kind::Json if shape != Shape::Typed => None,
                Kind::Json if column.kind == Kind::Long => Some(Kind::Number),
                Kind::Json => Some(column.kind),
                other => Some(other),
            };
            if kind != Kind::Json || table != TableKind::Records {
                self.schema.types.insert(name.clone(), kind);
            }
        }
        self.columns.push(Column {
            name: name.clone(),
            kind: shown.filter(|_| path.is_some()).map(|kind| kind.to_string()),
            paths: path.into_iter().collect(),
            example: seen.first.clone().map(|(.., text)| text),
        });
    }

    /// [`Kind::Json`] leaves each cell as it is.
    fn infer(&mut self, column: &Name, seen: &Seen, shape: Shape) -> Kind {
        let name = &column.name;
        match seen.looks & !PLACEHOLDER {
            _ if self.schema.table == TableKind::Records => Kind::Json,
            _ if seen.has_list => {
                self.notes.push(format!(
                    "column `{name}` has several lines or elements in a cell, so it is a list"
                ));
                Kind::List
            }
            NUMBER if !seen.has_other_number => {
                self.problems.push(format!(
                    "column `{name}` has only 0 and 1, as a boolean does, and a server keeps the type \
                     that it is first sent; give --column_type '{name}=bool' or '{name}=number', or a --plan"
                ));
                Kind::Number
            }
            // Its words for no value then count as empty.
            0 if shape == Shape::Csv => Kind::Number,
            looks if shape == Shape::Csv => {
                if let Some(doubt) = Doubt::of(looks) {
                    let flag = match doubt {
                        Doubt::DecimalMark => "--decimal_mark".to_owned(),
                        Doubt::DayOrMonthFirst => "--date_format".to_owned(),
                        Doubt::CodeOrNumber => format!("--column_type '{name}=number'"),
                    };
                    self.problems.push(format!(
                        "a cell of column `{name}` {}; give {flag}, or --column_type '{name}=string'",
                        doubt.question()
                    ));
                }
                infer::kind(looks)
            }
            _ => Kind::Json,
        }
    }

    fn check_events(&mut self, found: &[(Name, Seen)]) {
        let schema = &self.schema;
        let has = |wanted: &str| found.iter().any(|(it, _)| schema.role(it).1 == wanted);
        for name in ["event", "distinct_id", "time"].into_iter().filter(|name| !has(name)) {
            self.problems.push(format!(
                "there is no column `{name}`, which events need; export it, or name one with --rename 'COLUMN={name}'"
            ));
        }
        if !has("$is_login_id") {
            self.notes.push(
                "there is no column `$is_login_id`, so no ID is marked as a login ID".to_owned(),
            );
        }
    }
}

/// The type that the presets or the `plan` give a property. Those of a flat table need no preset.
fn declared(name: &str, table: TableKind, plan: Option<&TrackingPlan>) -> Option<Kind> {
    let planned = plan.and_then(|plan| match table {
        TableKind::Users => plan.user_property_type(name),
        TableKind::Events => plan.event_property_type(name),
        TableKind::Records => None,
    });
    let preset = || preset_type(name).filter(|_| table != TableKind::Records);
    Some(match planned.or_else(preset)? {
        PropertyType::Number => Kind::Number,
        PropertyType::Bool => Kind::Bool,
        PropertyType::String => Kind::Text,
        PropertyType::List => Kind::List,
        PropertyType::Datetime => Kind::Date,
    })
}

/// The name of the column that `flag` calls `name`.
fn find(found: &[(Name, Seen)], flag: &str, name: &str) -> Result<String, Error> {
    let names = Vec::from_iter(found.iter().map(|(it, _)| &*it.name));
    let by_place = || names.get(name.strip_prefix('#')?.parse::<usize>().ok()?.checked_sub(1)?);
    let column = names.iter().find(|it| **it == name).or_else(by_place);
    column.map(|&it| it.to_owned()).ok_or_else(|| {
        let known = names.join(", ");
        Error::setting(format!("{flag}: there is no column `{name}`; the columns are {known:.500}"))
    })
}
