//! The converted values of one row of a job.

use sareplay_converters::Value;
use sareplay_tables::cells;

use super::writer::{EVENT_LOGIN, IS_LOGIN_ID, RecordType, TIME, USER_LOGIN, Writer};
use crate::mapping::{self, Content, EMPTY, RowMapping};
use crate::names::check_job_name;

pub const MAX_STRING_UNITS: usize = 8192;

pub struct Resolved<'a> {
    writer: &'a Writer,
    seed: u64,
    /// One for each of the writer's slots.
    pub values: Vec<Value<'a>>,
    /// The properties that scripts have added.
    added: Vec<(String, Value<'static>)>,
    pub cut_strings: u64,
}

impl<'a> Resolved<'a> {
    pub fn new(writer: &'a Writer) -> Resolved<'a> {
        let values = vec![Value::Null; writer.slots.len()];
        Resolved { writer, seed: 0, values, added: Vec::new(), cut_strings: 0 }
    }

    #[inline]
    pub fn start(&mut self, seed: u64) {
        self.seed = seed;
        self.values.iter_mut().for_each(|value| value.set(Value::Null));
        self.added.clear();
    }

    /// Does to the properties what the Java SDK would.
    #[inline]
    pub fn finish(&mut self, mapping: &RowMapping) -> Result<(), String> {
        let login = match self.writer.record {
            RecordType::Track { is_login, .. } => Some((EVENT_LOGIN, is_login)),
            RecordType::User { is_login } => Some((USER_LOGIN, is_login)),
            RecordType::Bind | RecordType::Unbind | RecordType::Item { .. } => None,
        };
        if let Some((slot, by_default)) = login
            && self.flag(slot).map_err(|why| mapping.fault(slot, &why))?.unwrap_or(by_default)
        {
            self.values[IS_LOGIN_ID].set(Value::Bool(true));
        }
        if let Some(other) = self.special(IS_LOGIN_ID).filter(|it| !matches!(it, Value::Bool(_))) {
            return Err(mapping.fault(IS_LOGIN_ID, &other.unexpected("a boolean")));
        }
        for (slot, value) in self.writer.slots.iter().zip(&mut self.values) {
            if matches!(value, Value::Text(_) | Value::List(_)) && slot.is_property {
                self.cut_strings += cut(value);
            }
        }
        self.cut_strings += self.added.iter_mut().map(|(_, value)| cut(value)).sum::<u64>();
        Ok(())
    }

    #[inline(always)]
    fn special(&self, slot: usize) -> Option<&Value<'a>> {
        Some(&self.values[slot])
            .filter(|it| !matches!(it, Value::Null) && !self.writer.slots[slot].is_excluded)
    }

    #[inline(always)]
    fn flag(&self, slot: usize) -> Result<Option<bool>, String> {
        self.special(slot).map(|value| cells::flag(&value.borrowed().into_text()?)).transpose()
    }

    fn slot(&self, name: &str) -> Option<usize> {
        self.writer.slots.iter().position(|slot| slot.name == name)
    }
}

/// Cuts long strings as the SDK does, but between characters. Returns how many it cut.
#[inline(always)]
fn cut(value: &mut Value<'_>) -> u64 {
    let cut_one = |text: &mut String| {
        let mut units = 0;
        let is_over = |(_, character): &(usize, char)| {
            units += character.len_utf16();
            units > MAX_STRING_UNITS
        };
        let end = text.char_indices().find(is_over);
        u64::from(end.map(|(end, _)| text.truncate(end)).is_some())
    };
    match value {
        Value::Text(text) if text.len() > MAX_STRING_UNITS => cut_one(text.to_mut()),
        Value::List(items) => items.to_mut().iter_mut().map(cut_one).sum(),
        _ => 0,
    }
}

impl mapping::Row for Resolved<'_> {
    #[inline(always)]
    fn content(&self, slot: usize) -> Option<Content<'_>> {
        match &self.values[slot] {
            Value::Null => None,
            Value::Text(text) => Some(Content::Text(text)),
            typed => Some(Content::Typed(typed)),
        }
    }

    fn lack(&self, slot: usize) -> &'static str {
        if slot == TIME { "it is empty; use IfNull2Default or ifNullGiveUp" } else { EMPTY }
    }

    fn track_id(&self) -> i32 {
        self.seed as i32
    }

    fn added(&self) -> &[(String, Value<'static>)] {
        &self.added
    }
}

impl sareplay_converters::Row for Resolved<'_> {
    fn get(&self, name: &str) -> Value<'_> {
        let added = || self.added.iter().find(|(it, _)| it == name).map(|(_, value)| value);
        self.slot(name)
            .map(|slot| &self.values[slot])
            .or_else(added)
            .map(Value::borrowed)
            .unwrap_or_default()
    }

    fn put(&mut self, name: &str, value: Value<'static>) -> Result<(), String> {
        let value = Some(value).filter(|value| !value.is_empty());
        if let Some(slot) = self.slot(name) {
            self.values[slot] = value.unwrap_or_default();
            return Ok(());
        }
        check_job_name(name)?;
        self.added.retain(|(it, _)| it != name);
        self.added.extend(value.map(|value| (name.to_owned(), value)));
        Ok(())
    }

    fn seed(&self) -> u64 {
        self.seed
    }
}
