//! The rules for the names and values of properties.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use sareplay_core::{Indexed, Json, Kind, Value, path};
use sareplay_parser::{same_bytes, string};

use super::top::{RecordKind, Top, text};
use super::{Finding, Judge, Limits, Rule, Verdict, names, presets, tracking_plan};

/// The type that the server gives a property.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the server's own names")]
pub enum PropertyType {
    Number,
    #[serde(alias = "boolean")]
    Bool,
    String,
    List,
    Datetime,
}

impl PropertyType {
    /// All the types, in the order of their numbers.
    pub const ALL: [PropertyType; 5] =
        [Self::Number, Self::Bool, Self::String, Self::List, Self::Datetime];

    /// The rule that a value of type `found` meets once the type has been fixed as this one.
    pub fn conflict(self, found: PropertyType) -> Option<Rule> {
        use PropertyType::{Datetime, List, Number, String};
        match (self, found) {
            _ if self == found => None,
            (String, Datetime) => None,
            (String, Number) => Some(Rule::NumberToString),
            (List, String | Datetime) => Some(Rule::WrongType),
            _ => Some(Rule::TypeChanges),
        }
    }
}

impl fmt::Display for PropertyType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_uppercase())
    }
}

/// Names a [`Property`] to the [`Judge`] that met it.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct PropertyId(usize);

impl PropertyId {
    /// A small number that no other property has.
    #[inline]
    pub fn index(self) -> usize {
        self.0
    }
}

/// One column of one of the server's tables.
#[derive(Debug)]
#[non_exhaustive]
pub struct Property {
    /// The project, and `events`, `users` or the type of item.
    pub table: Arc<(String, String)>,
    /// The name.
    pub name: String,
    by_name: Option<Rule>,
    /// The type that the server has for it already: the tracking plan's, or else a preset's.
    pub fixed_type: Option<PropertyType>,
    pub(super) is_preset: bool,
    /// The number of its column in the tracking plan.
    pub(super) column: Option<u32>,
    role: Role,
    /// The last two properties that came after this one, which spares most of them a look-up.
    followers: [PropertyId; 2],
}

impl Property {
    /// The path of the property in a record.
    pub fn path(&self) -> String {
        format!("properties.{}", path::escape(&self.name))
    }
}

/// The presets that have rules of their own.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Role {
    Plain,
    Lib,
    Ip,
    Os,
    IsLoginId,
    ElementSelector,
}

pub(super) struct Table {
    name: Arc<(String, String)>,
    kind: tracking_plan::Table,
    properties: HashMap<String, PropertyId>,
}

impl Judge {
    /// Returns the `$lib` among the properties.
    pub(super) fn judge_properties<'a>(
        &mut self,
        top: &Top<'a>,
        kind: RecordKind,
        verdict: &mut Verdict<'a>,
    ) -> Option<Value<'a>> {
        let properties = top.properties?;
        if !properties.is_object() {
            verdict.find(Rule::PropertiesNotObject, "properties", Some(properties.value));
        }
        let (table, mut last, mut lib) = (self.table(top, kind), PropertyId::default(), None);
        let has_escapes = memchr::memchr(b'\\', properties.value.json().as_bytes()).is_some();
        properties.for_each_member(
            #[inline(always)]
            |name, Indexed { value, .. }| {
                let id = self.property_after(last, table, &name);
                let property = &self.properties[id.0];
                let mut find = |rule| find_in(property, rule, value, verdict);
                last = id;
                if value.kind() == Kind::Null {
                    return find(Rule::NullProperty);
                }
                property.by_name.map(&mut find);
                match property.role {
                    Role::Lib => lib = Some(value),
                    Role::Ip if !kind.is_event() => return find(Rule::IpOnNonEvent),
                    Role::Os if is_ios_misspelt(value) => find(Rule::IosSpelling),
                    _ => {}
                }
                match (kind, value.kind()) {
                    (_, found) if !kind.is_event() && property.role == Role::IsLoginId => {
                        if found != Kind::Bool {
                            find(Rule::PresetTypeDiffers);
                        }
                        return;
                    }
                    (RecordKind::ProfileRemove, _) => return,
                    (RecordKind::ProfileAppend, found) if found != Kind::Array => {
                        return find(Rule::AppendNotList);
                    }
                    (RecordKind::ProfileIncrement, found) if found != Kind::Number => {
                        return find(Rule::IncrementNotNumber);
                    }
                    _ => {}
                }
                let string_bytes = match (property.role, kind) {
                    (Role::ElementSelector, _) => usize::MAX,
                    (_, RecordKind::Item) => self.limits.item_string_bytes,
                    _ => self.limits.string_bytes,
                };
                if let Some(found) =
                    judge_value(value, (string_bytes, has_escapes), &self.limits, &mut find)
                {
                    if let Some(fixed) = property.fixed_type.filter(|&fixed| fixed != found) {
                        verdict.findings.extend(judge_type(property, [fixed, found], value));
                    }
                    verdict.stored.push((id, found, value));
                }
            },
        );
        lib
    }

    fn table(&mut self, top: &Top<'_>, kind: RecordKind) -> usize {
        let project =
            top.project.map(text).filter(|name| !name.is_empty()).unwrap_or("default".into());
        let table = match kind {
            RecordKind::Item => {
                format!("item {}", top.item_type.map(text).unwrap_or_default()).into()
            }
            _ => Cow::from(if kind.is_event() { "events" } else { "users" }),
        };
        let is_same = |last: &Table| {
            same_bytes(last.name.0.as_bytes(), project.as_bytes())
                && same_bytes(last.name.1.as_bytes(), table.as_bytes())
        };
        if !self.tables.get(self.last_table).is_some_and(is_same) {
            let name = (project.into_owned(), table.into_owned());
            self.last_table = *self.table_by_name.entry(name).or_insert_with_key(|name| {
                let (name, kind) = (Arc::new(name.clone()), kind.table());
                self.tables.push(Table { name, kind, properties: HashMap::default() });
                self.tables.len() - 1
            });
        }
        self.last_table
    }

    #[inline(always)]
    fn property_after(&mut self, last: PropertyId, table: usize, name: &str) -> PropertyId {
        for &follower in self.properties.get(last.0).map_or(&[][..], |last| &last.followers) {
            let expected = &self.properties[follower.0];
            if same_bytes(expected.name.as_bytes(), name.as_bytes())
                && Arc::ptr_eq(&expected.table, &self.tables[table].name)
            {
                return follower;
            }
        }
        self.look_up(last, table, name)
    }

    #[inline(never)]
    fn look_up(&mut self, last: PropertyId, table: usize, name: &str) -> PropertyId {
        let known = self.tables[table].properties.get(name).copied();
        let id = known.unwrap_or_else(|| self.add_property(table, name));
        let followers = &mut self.properties[last.0].followers;
        *followers = [id, followers[0]];
        id
    }

    #[cold]
    fn add_property(&mut self, table: usize, name: &str) -> PropertyId {
        let (id, table) = (PropertyId(self.properties.len()), &mut self.tables[table]);
        table.properties.insert(name.to_owned(), id);
        let item_type = table.name.1.strip_prefix("item ").unwrap_or_default();
        let column = self.plan.as_ref().and_then(|plan| plan.column(table.kind, item_type, name));
        let is_misspelt = column.is_some_and(|column| column.name != name);
        let by_name = names::judge_property(name, &self.limits);
        self.properties.push(Property {
            table: Arc::clone(&table.name),
            name: name.to_owned(),
            by_name: if is_misspelt { Some(Rule::PlannedCaseClash) } else { by_name },
            fixed_type: column.map(|column| column.kind).or(presets::preset_type(name)),
            is_preset: name.starts_with('$') && by_name.is_none(),
            column: column.map(|column| column.number),
            role: match name {
                "$lib" => Role::Lib,
                "$ip" => Role::Ip,
                "$os" => Role::Os,
                "$is_login_id" => Role::IsLoginId,
                "$element_selector" => Role::ElementSelector,
                _ => Role::Plain,
            },
            followers: [id; 2],
        });
        id
    }
}

#[cold]
fn find_in<'a>(property: &Property, rule: Rule, value: Value<'a>, verdict: &mut Verdict<'a>) {
    verdict.find(rule, property.path(), Some(value));
}

/// What is found in a `value` of the type `found`, where the server has another `fixed` already.
#[cold]
fn judge_type<'a>(
    property: &Property,
    [fixed, found]: [PropertyType; 2],
    value: Value<'a>,
) -> Option<Finding<'a>> {
    let is_beyond_conversion = match (fixed, value.as_str()) {
        (PropertyType::Number, Some(text)) => {
            !text.is_empty() && text.trim().parse::<f64>().is_err()
        }
        (PropertyType::Bool, Some(text)) => {
            !text.is_empty() && text.to_lowercase().parse::<bool>().is_err()
        }
        _ => false,
    };
    let (conflict, planned) = (fixed.conflict(found)?, property.column.map(|_| fixed));
    let rule = match planned {
        Some(_) if is_beyond_conversion || conflict == Rule::WrongType => Rule::PlannedWrongType,
        Some(_) => Rule::PlannedTypeDiffers,
        None if is_beyond_conversion => Rule::PresetWrongType,
        None => Rule::PresetTypeDiffers,
    };
    Some(Finding { rule, field: property.path().into(), value: Some(value), planned })
}

/// Gives the type of a value that would be stored.
#[inline(always)]
fn judge_value(
    value: Value<'_>,
    (string_bytes, has_escapes): (usize, bool),
    limits: &Limits,
    find: &mut impl FnMut(Rule),
) -> Option<PropertyType> {
    match value.kind() {
        Kind::Bool => Some(PropertyType::Bool),
        Kind::Number => {
            let rule = judge_number(value, limits).inspect(|&rule| find(rule));
            (rule != Some(Rule::NumberOverflow)).then_some(PropertyType::Number)
        }
        Kind::String => {
            judge_string(value, string_bytes, has_escapes, Rule::LongString).map(find);
            Some(if is_datetime(value.json().as_bytes()) {
                PropertyType::Datetime
            } else {
                PropertyType::String
            })
        }
        Kind::Array => {
            let judge = |element: Value<'_>| match element.kind() {
                Kind::String => {
                    judge_string(element, limits.element_bytes, has_escapes, Rule::LongElement)
                }
                _ => Some(Rule::ElementNotString),
            };
            let mut len = 0;
            value.elements().inspect(|_| len += 1).filter_map(judge).min().map(&mut *find);
            (len > limits.list_length).then(|| find(Rule::LongList));
            Some(PropertyType::List)
        }
        Kind::Object | Kind::Null => {
            find(Rule::ObjectValue);
            None
        }
    }
}

#[inline(always)]
fn judge_string(
    value: Value<'_>,
    max_bytes: usize,
    may_have_escapes: bool,
    long: Rule,
) -> Option<Rule> {
    let is_plain = !may_have_escapes || string::plain(value.json()).is_some();
    if is_plain && value.json().len() - 2 <= max_bytes {
        None
    } else {
        judge_rare_string(value, max_bytes, long)
    }
}

#[cold]
fn judge_rare_string(value: Value<'_>, max_bytes: usize, long: Rule) -> Option<Rule> {
    let (mut bytes, mut has_control) = (0, false);
    for character in string::chars(value.json()) {
        bytes += character.len_utf8();
        has_control |= matches!(character, '\0'..='\u{4}' | '\n');
    }
    if bytes > max_bytes { Some(long) } else { has_control.then_some(Rule::ControlCharacter) }
}

#[inline(always)]
fn judge_number(value: Value<'_>, limits: &Limits) -> Option<Rule> {
    let digits = value.json().as_bytes();
    // Of the bytes that a number can have, only the digits have this bit.
    let is_digit = |byte: &u8| byte & 0x10 != 0;
    let whole = 1 + digits[1..].iter().take_while(|byte| is_digit(byte)).count();
    let is_plainly_fine = whole < 10
        && limits.number >= 1e9
        && match &digits[whole..] {
            [b'.', decimals @ ..] => {
                decimals.len() <= limits.decimals.into() && decimals.iter().all(is_digit)
            }
            rest => rest.is_empty(),
        };
    if is_plainly_fine { None } else { judge_rare_number(value, limits) }
}

#[inline(never)]
fn judge_rare_number(value: Value<'_>, limits: &Limits) -> Option<Rule> {
    let size = Json::parse(value.json().trim_start_matches('-')).ok()?;
    let size = size.value();
    // The limit is near 2^53, where doubles no longer tell neighbours apart.
    let is_near_limit = size.to().map_or(true, |size: f64| size >= limits.number);
    if is_near_limit
        && Json::new(limits.number)
            .is_ok_and(|limit| size.order(limit.value()).is_some_and(|order| order.is_gt()))
    {
        return Some(Rule::NumberOverflow);
    }
    let has_fraction = size.json().contains(['.', 'e', 'E']);
    (has_fraction && sareplay_core::Decimal::new(size.json()).decimals() > limits.decimals.into())
        .then_some(Rule::ExtraDecimals)
}

/// Whether `quoted` is `yyyy-MM-dd`, with `HH:mm:ss` and up to three decimals or without.
#[inline(always)]
pub fn is_datetime(quoted: &[u8]) -> bool {
    const SHAPE: &[u8] = b"0000-00-00 00:00:00.000";
    let text = &quoted[1..quoted.len() - 1];
    let fits = |(&byte, &shape): (&u8, &u8)| {
        if shape == b'0' { byte.is_ascii_digit() } else { byte == shape }
    };
    text.get(4) == Some(&b'-')
        && matches!(text.len(), 10 | 19 | 21..=23)
        && matches!(&text[..2], b"19" | b"20" | b"21")
        && text.iter().zip(SHAPE).all(fits)
}

fn is_ios_misspelt(os: Value<'_>) -> bool {
    let json = os.json();
    json != "\"iOS\""
        && ["\"ios\"", "\"iPhone OS\""].iter().any(|other| other.eq_ignore_ascii_case(json))
}
