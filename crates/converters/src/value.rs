use std::borrow::Cow;
use std::fmt;

use jiff::tz::TimeZone;
use sareplay_core::{Kind, ToJson, Value as JsonValue, ValueError, WritesValidJson};
use sareplay_parser::string;

use crate::{date, number};

/// The content of a column.
#[derive(Clone, Debug, Default, PartialEq)]
// A tag of its own is quicker to test than one that is folded into a capacity.
#[repr(u8)]
pub enum Value<'a> {
    /// Nothing.
    #[default]
    Null,
    /// A string.
    Text(Cow<'a, str>),
    /// A whole number that fits 64 bits.
    Long(i64),
    /// The digits of a whole number that does not.
    Huge(Cow<'a, str>),
    /// An exact number, in plain notation and with its scale: `12.50`.
    Decimal(Cow<'a, str>),
    /// A finite double.
    Double(f64),
    /// A boolean.
    Bool(bool),
    /// Milliseconds since the epoch.
    Date(i64),
    /// Binary data.
    Bytes(Cow<'a, [u8]>),
    /// Strings.
    List(Cow<'a, [String]>),
}

impl<'a> Value<'a> {
    /// What a JSON value stands for. Objects, and arrays of anything but strings, stand for none.
    pub fn from_json(json: JsonValue<'a>) -> Result<Value<'a>, String> {
        Ok(match json.kind() {
            Kind::Null => Value::Null,
            Kind::Bool => Value::Bool(json.json() == "true"),
            Kind::String => Value::Text(string::decode(json.json())),
            Kind::Number if json.json().contains(['.', 'e', 'E']) => {
                Value::Decimal(number::decimal(json.json().into())?)
            }
            Kind::Number => number::whole(json.json().into())?,
            Kind::Array => Value::List(Cow::Owned(
                json.to().map_err(|_| "a list can hold only strings".to_owned())?,
            )),
            Kind::Object => return Err("an object is not a value that a column can have".into()),
        })
    }

    /// Whether it is null, or text of nothing but spaces.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        let is_blank = |it: char| {
            it.is_whitespace() || matches!(it, '\u{1C}'..='\u{1F}' | '\u{FEFF}' | '\u{202A}')
        };
        match self {
            Value::Null => true,
            // No space starts with another byte than these.
            Value::Text(text) => {
                matches!(text.as_bytes(), [] | [..=b' ' | 0xC2 | 0xE1..=0xE3 | 0xEF, ..])
                    && text.chars().all(is_blank)
            }
            _ => false,
        }
    }

    /// Assigns `new`. Values seldom own memory, and this spares the others a call to find that out.
    #[inline(always)]
    pub fn set(&mut self, new: Value<'a>) {
        let old = std::mem::replace(self, new);
        let is_plain = matches!(
            old,
            Value::Null
                | Value::Long(_)
                | Value::Double(_)
                | Value::Bool(_)
                | Value::Date(_)
                | Value::Text(Cow::Borrowed(_))
                | Value::Decimal(Cow::Borrowed(_))
        );
        if is_plain {
            std::mem::forget(old);
        }
    }

    /// The text form of a string, a number or a boolean.
    #[inline(always)]
    pub fn into_text(self) -> Result<Cow<'a, str>, String> {
        Ok(match self {
            Value::Text(text) | Value::Huge(text) | Value::Decimal(text) => text,
            Value::Long(long) => itoa::Buffer::new().format(long).to_owned().into(),
            Value::Double(double) => {
                let mut text = String::new();
                number::write_double(double, &mut text);
                text.into()
            }
            Value::Bool(flag) => if flag { "true" } else { "false" }.into(),
            Value::Date(_) => return Err("a date is not text; convert it with Date2Str".into()),
            Value::Bytes(_) => return Err(BYTES.into()),
            other => return Err(other.unexpected("text, a number or a boolean")),
        })
    }

    /// The same value, borrowed from this one.
    #[inline(always)]
    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Value::Text(text) => Value::Text(Cow::Borrowed(text)),
            Value::Decimal(text) => Value::Decimal(Cow::Borrowed(text)),
            Value::List(list) => Value::List(Cow::Borrowed(list)),
            Value::Bool(flag) => Value::Bool(*flag),
            Value::Long(long) => Value::Long(*long),
            other => other.clone(),
        }
    }

    /// The same value, borrowing nothing.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Value::Null => Value::Null,
            Value::Text(text) => Value::Text(text.into_owned().into()),
            Value::Long(long) => Value::Long(long),
            Value::Huge(text) => Value::Huge(text.into_owned().into()),
            Value::Decimal(text) => Value::Decimal(text.into_owned().into()),
            Value::Double(double) => Value::Double(double),
            Value::Bool(flag) => Value::Bool(flag),
            Value::Date(date) => Value::Date(date),
            Value::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
            Value::List(list) => Value::List(list.into_owned().into()),
        }
    }

    /// Appends the value as a property has it. A date is written as it reads in `zone`.
    #[inline(always)]
    pub fn write_json(&self, zone: &TimeZone, out: &mut String) -> Result<(), String> {
        match self {
            Value::Null => out.push_str("null"),
            Value::Text(text) => string::encode(text, out),
            Value::Long(long) => out.push_str(itoa::Buffer::new().format(*long)),
            Value::Huge(digits) | Value::Decimal(digits) => out.push_str(digits),
            Value::Double(double) => number::write_double(*double, out),
            Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
            Value::Date(instant) => {
                out.push('"');
                date::write_datetime(zone.to_datetime(date::timestamp(*instant)?), out);
                out.push('"');
            }
            Value::Bytes(_) => return Err(BYTES.into()),
            Value::List(list) => {
                out.push('[');
                for (index, item) in list.iter().enumerate() {
                    out.push_str(if index == 0 { "" } else { "," });
                    string::encode(item, out);
                }
                out.push(']');
            }
        }
        Ok(())
    }

    /// The value as a record takes it.
    #[inline]
    pub fn in_zone<'v>(&'v self, zone: &'v TimeZone) -> impl ToJson + 'v {
        InZone(self, zone)
    }

    /// Says that this is not the `wanted` kind of value.
    #[cold]
    pub fn unexpected(&self, wanted: &str) -> String {
        format!("expected {wanted}, found {self}")
    }
}

struct InZone<'a>(&'a Value<'a>, &'a TimeZone);

impl WritesValidJson for InZone<'_> {}

impl ToJson for InZone<'_> {
    #[inline]
    fn write_json(&self, out: &mut String) -> Result<(), ValueError> {
        self.0.write_json(self.1, out).map_err(ValueError::new)
    }
}

const BYTES: &str = "bytes are not text; convert them with BytesArr2Str";

impl<'a> From<&'a str> for Value<'a> {
    #[inline]
    fn from(text: &'a str) -> Value<'a> {
        Value::Text(text.into())
    }
}

/// For messages: the type, and the start of the value.
impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => out.write_str("null"),
            Value::Text(text) => {
                let (mut quoted, start) = (String::new(), &text[..text.floor_char_boundary(80)]);
                string::encode(start, &mut quoted);
                write!(out, "{quoted}{}", if start.len() < text.len() { "…" } else { "" })
            }
            Value::Long(long) => write!(out, "the long {long}"),
            Value::Huge(digits) => write!(out, "the long {digits:.80}"),
            Value::Decimal(digits) => write!(out, "the decimal {digits:.80}"),
            Value::Double(double) => write!(out, "the double {double:?}"),
            Value::Bool(flag) => flag.fmt(out),
            Value::Date(instant) => match date::timestamp(*instant) {
                Ok(timestamp) => write!(out, "the date {timestamp}"),
                Err(_) => write!(out, "a date {instant} ms from 1970"),
            },
            Value::Bytes(bytes) => write!(out, "{} bytes", bytes.len()),
            Value::List(list) => write!(out, "a list of {}", list.len()),
        }
    }
}
