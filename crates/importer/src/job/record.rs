//! The converted values of one row, and the record that they make.

use std::borrow::Cow;

use jiff::tz::TimeZone;
use sareplay_converters::{Row, Value};
use sareplay_core::Clock;
use sareplay_parser::string;
use sareplay_tables::cells;
use sareplay_tables::decorations::{id_of_file, unpadded};

use super::writer::{
    EVENT_LOGIN, EVENT_NAME, IS_LOGIN_ID, LIB, LIB_VERSION, PROJECT, RecordType, TIME, TIME_FREE,
    TOKEN, USER_LOGIN, Writer, check_job_name,
};
use crate::names::check_id;

pub const MAX_STRING_UNITS: usize = 8192;

/// The server picks its time window by `$lib`, so records stay those of the Java SDK.
const LIB_BLOCK: &str = r#","lib":{"$lib":"Java","$lib_version":"3.2.0","$lib_method":"code","$lib_detail":"sareplay##job##job##1"}"#;

pub struct Resolved<'a> {
    writer: &'a Writer,
    zone: &'a TimeZone,
    /// Whether the row is a file's, in which an exporter may have dressed the ID up.
    is_of_file: bool,
    now: i64,
    seed: u64,
    /// One for each of the writer's slots.
    pub values: Vec<Value<'a>>,
    /// The properties that scripts have added.
    added: Vec<(String, Value<'static>)>,
    pub cut_strings: u64,
}

impl<'a> Resolved<'a> {
    pub fn new(writer: &'a Writer, clock: &'a Clock, is_of_file: bool) -> Resolved<'a> {
        let (values, now) = (vec![Value::Null; writer.slots.len()], clock.millisecond());
        Resolved {
            writer,
            zone: clock.zone(),
            is_of_file,
            now,
            seed: 0,
            values,
            added: Vec::new(),
            cut_strings: 0,
        }
    }

    #[inline]
    pub fn start(&mut self, seed: u64) {
        self.seed = seed;
        self.values.iter_mut().for_each(|value| value.set(Value::Null));
        self.added.clear();
    }

    #[inline]
    pub fn write(&mut self, out: &mut String) -> Result<(), String> {
        match &self.writer.record {
            RecordType::Track { event, is_login, needs_time } => {
                let own = self.text(EVENT_NAME)?;
                own.map(check_job_name).transpose().map_err(|why| self.at(EVENT_NAME, why))?;
                out.extend([r#"{"type":"track","event":""#, own.unwrap_or(event), "\""]);
                self.write_user(self.flag(EVENT_LOGIN)?.unwrap_or(*is_login), *needs_time, out)?;
                for (slot, text) in [(LIB, "Java"), (LIB_VERSION, "3.2.0")] {
                    if matches!(self.values[slot], Value::Null) {
                        self.values[slot].set(text.into());
                    }
                }
            }
            RecordType::User { is_login } => {
                out.push_str(r#"{"type":"profile_set""#);
                self.write_user(self.flag(USER_LOGIN)?.unwrap_or(*is_login), false, out)?;
            }
            RecordType::Item(item_type) => {
                let item_type = match item_type {
                    Ok(slot) => self.id(*slot, check_job_name)?,
                    Err(constant) => constant.into(),
                };
                out.extend([r#"{"type":"item_set","item_type":""#, &item_type, r#"","item_id":"#]);
                string::encode(&self.id(self.writer.id, check_id)?, out);
                out.extend([r#","time":"#, itoa::Buffer::new().format(self.now)]);
            }
        }
        for (slot, key) in [(PROJECT, r#","project":"#), (TOKEN, r#","token":"#)] {
            if let Some(text) = self.text(slot)? {
                out.push_str(key);
                string::encode(text, out);
            }
        }
        if let Some(other) = self.special(IS_LOGIN_ID).filter(|it| !matches!(it, Value::Bool(_))) {
            return Err(self.at(IS_LOGIN_ID, other.unexpected("a boolean")));
        }
        out.push_str(LIB_BLOCK);
        self.write_properties(out)
    }

    #[inline]
    fn write_user(
        &mut self,
        is_login: bool,
        needs_time: bool,
        out: &mut String,
    ) -> Result<(), String> {
        let time = match self.special(TIME) {
            Some(Value::Date(instant)) => *instant,
            Some(other) => {
                return Err(
                    self.at(TIME, other.unexpected("a date") + "; use Str2Date or Long2Date")
                );
            }
            None if needs_time => {
                return Err(
                    self.at(TIME, "it is empty; use IfNull2Default or ifNullGiveUp".to_owned())
                );
            }
            None => self.now,
        };
        out.push_str(r#","distinct_id":"#);
        string::encode(&self.id(self.writer.id, check_id)?, out);
        out.extend([r#","time":"#, itoa::Buffer::new().format(time)]);
        out.extend([r#","_track_id":"#, itoa::Buffer::new().format(self.seed as i32)]);
        // To the server, even false lifts the window.
        if self.flag(TIME_FREE)?.unwrap_or(self.writer.is_time_free) {
            out.push_str(r#","time_free":true"#);
        }
        if is_login {
            self.values[IS_LOGIN_ID].set(Value::Bool(true));
        }
        Ok(())
    }

    #[inline]
    fn write_properties(&mut self, out: &mut String) -> Result<(), String> {
        out.push_str(r#","properties":{"#);
        for (slot, value) in self.writer.slots.iter().zip(&mut self.values) {
            if slot.is_property && !matches!(value, Value::Null) {
                self.cut_strings += cut(value);
                out.push_str(&slot.key);
                value
                    .write_json(self.zone, out)
                    .map_err(|why| format!("column `{}`: {why}", slot.name))?;
                out.push(',');
            }
        }
        for (name, value) in &mut self.added {
            self.cut_strings += cut(value);
            out.extend(["\"", name, "\":"]);
            value.write_json(self.zone, out).map_err(|why| format!("column `{name}`: {why}"))?;
            out.push(',');
        }
        out.truncate(out.strip_suffix(',').unwrap_or(out).len());
        out.push_str("}}");
        Ok(())
    }

    #[inline(always)]
    fn special(&self, slot: usize) -> Option<&Value<'a>> {
        Some(&self.values[slot])
            .filter(|it| !matches!(it, Value::Null) && !self.writer.slots[slot].is_excluded)
    }

    #[inline(always)]
    fn text(&self, slot: usize) -> Result<Option<&str>, String> {
        match self.special(slot) {
            Some(Value::Text(text)) => Ok(Some(text)),
            other => {
                other.map_or(Ok(None), |other| Err(self.at(slot, other.unexpected("a string"))))
            }
        }
    }

    #[inline(always)]
    fn flag(&self, slot: usize) -> Result<Option<bool>, String> {
        let flag = |value: &Value<'_>| cells::flag(&value.borrowed().into_text()?);
        self.special(slot).map(flag).transpose().map_err(|why| self.at(slot, why))
    }

    #[inline(always)]
    fn id(
        &self,
        slot: usize,
        check: fn(&str) -> Result<(), String>,
    ) -> Result<Cow<'_, str>, String> {
        let id = match self.values[slot].borrowed() {
            Value::Null => Err("it is empty, and the record needs it".to_owned()),
            Value::Text(Cow::Borrowed(text)) if self.is_of_file => Ok(id_of_file(text)),
            Value::Text(Cow::Borrowed(text)) => Ok(unpadded(text).into()),
            value => value.into_text(),
        };
        id.and_then(|id| check(&id).map(|()| id)).map_err(|why| self.at(slot, why))
    }

    #[cold]
    fn at(&self, slot: usize, why: String) -> String {
        format!("column `{}`: {why}", self.writer.slots[slot].name)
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

impl Row for Resolved<'_> {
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
