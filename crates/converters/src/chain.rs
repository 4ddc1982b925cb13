//! A column's converters, in order.

use std::fmt;

use sareplay_core::{Clock, Kind, Value as JsonValue};

use crate::Value;
use crate::kinds::{Convert, KINDS};
use crate::param::Param;

/// What a converter knows of its surroundings when it is compiled.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// The name of its column.
    pub column: &'a str,
    /// The columns that it may refer to, or `None` if it may refer to any.
    pub earlier: Option<&'a [String]>,
    /// The time and the zone.
    pub clock: &'a Clock,
}

/// The other columns of the row that is being converted.
pub trait Row {
    /// The final value of a column, which is null if that is empty.
    fn get(&self, name: &str) -> Value<'_>;

    /// Adds a column, or replaces one.
    fn put(&mut self, name: &str, value: Value<'static>) -> Result<(), String>;

    /// A number that depends on the row and its origin alone, for what a script takes as random.
    fn seed(&self) -> u64;
}

/// Why a value could not be converted.
#[derive(Debug)]
pub struct Fault {
    /// What was found, and what to do.
    pub reason: String,
    /// Whether a script is at fault and not the row, so that the run should stop.
    pub is_fatal: bool,
}

impl From<String> for Fault {
    fn from(reason: String) -> Fault {
        Fault { reason, is_fatal: false }
    }
}

impl Fault {
    /// Says where it happened.
    #[cold]
    pub fn within(self, place: impl fmt::Display) -> Fault {
        Fault { reason: format!("{place}: {}", self.reason), ..self }
    }
}

/// Converters that are applied one after another.
#[derive(Default)]
pub struct Converters(Vec<(&'static str, Box<dyn Convert>)>);

impl Converters {
    /// Compiles an array of `{"type", "param"}`.
    pub fn new(entries: JsonValue<'_>, scope: Scope<'_>) -> Result<Converters, String> {
        if entries.kind() != Kind::Array {
            return Err(format!("converters come in an array, and this is {}", entries.kind()));
        }
        let mut converters = Converters::default();
        entries.elements().try_for_each(|entry| converters.push(entry, scope))?;
        Ok(converters)
    }

    /// Compiles one `{"type", "param"}`, and adds it last.
    pub fn push(&mut self, entry: JsonValue<'_>, scope: Scope<'_>) -> Result<(), String> {
        let entry = Param(Some(entry));
        let name = entry.text("type")?.ok_or("a converter needs a `type`, such as Str2Long")?;
        let kind = KINDS.iter().find(|kind| kind.name == name).ok_or_else(|| {
            match KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name.trim())) {
                Some(kind) => format!("unknown converter `{name}`; did you mean `{}`?", kind.name),
                None => {
                    let known = KINDS.map(|kind| kind.name).join(", ");
                    format!("unknown converter `{name}`; expected one of {known}")
                }
            }
        })?;
        let built = entry.of_kind("param", Kind::Object).and_then(|it| {
            Param(it).refuse_slips(kind.keys, kind.name == "IfElse")?;
            (kind.build)(Param(it), scope)
        });
        self.0.push((kind.name, built.map_err(|why| format!("{name}: {why}"))?));
        Ok(())
    }

    /// Converts `value` in place.
    #[inline(always)]
    pub fn apply<'a>(&'a self, value: &mut Value<'a>, row: &mut dyn Row) -> Result<(), Fault> {
        for (name, converter) in &self.0 {
            converter.apply(value, row).map_err(|fault| fault.within(name))?;
        }
        Ok(())
    }

    /// Whether a script is among them. It may remember rows, so it must be given them in order.
    pub fn has_script(&self) -> bool {
        self.0.iter().any(|(_, converter)| converter.has_script())
    }

    /// Makes scripts forget the rows that they have seen.
    pub fn restart(&self) -> Result<(), String> {
        self.0.iter().try_for_each(|(_, converter)| converter.restart())
    }
}
