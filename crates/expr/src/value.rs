//! What an expression gives.

use std::cmp::Ordering;

use sareplay_converters::date::{timestamp, write_datetime};
use sareplay_core::{Kind, ToJson, Value as Json, ValueError, WritesValidJson};
use sareplay_parser::{same_bytes, string};

use crate::node::Scope;
use crate::types::Types;

#[derive(Clone, Copy, Debug)]
// A tag of one byte is slow to copy just after it was written.
#[repr(u64)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    /// As JSON spells it, so that one of any size can be compared or copied.
    Number(&'a str),
    Text(&'a str),
    /// Milliseconds since the epoch, within the years 1 to 9999.
    Time(i64),
    List(Json<'a>),
    Object(Json<'a>),
}

impl<'a> Value<'a> {
    #[inline(always)]
    pub fn of(json: Json<'a>, scope: &Scope<'_, 'a>) -> Value<'a> {
        match json.kind() {
            Kind::String => {
                Value::Text(string::plain(json.json()).unwrap_or_else(|| unescape(json, scope)))
            }
            Kind::Number => Value::Number(json.json()),
            Kind::Null => Value::Null,
            Kind::Bool => Value::Bool(json.json().starts_with('t')),
            Kind::Array => Value::List(json),
            Kind::Object => Value::Object(json),
        }
    }

    #[inline(always)]
    pub fn types(self) -> Types {
        match self {
            Value::Null => Types::NULL,
            Value::Bool(_) => Types::BOOL,
            Value::Number(_) => Types::NUMBER,
            Value::Text(_) => Types::TEXT,
            Value::Time(_) => Types::TIME,
            Value::List(_) => Types::LIST,
            Value::Object(_) => Types::OBJECT,
        }
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        matches!(self, Value::Null)
    }

    /// Values of two types are never the same. Two NULLs are.
    #[inline(always)]
    pub fn is_same(self, other: Value<'_>) -> bool {
        match (self, other) {
            (Value::Text(left), Value::Text(right)) => {
                same_bytes(left.as_bytes(), right.as_bytes())
            }
            (Value::List(left), Value::List(right))
            | (Value::Object(left), Value::Object(right)) => left == right,
            (Value::Null, Value::Null) => true,
            _ => self.order(other) == Some(Ordering::Equal),
        }
    }

    /// Only two scalars of one type have an order.
    #[inline]
    pub fn order(self, other: Value<'_>) -> Option<Ordering> {
        match (self, other) {
            (Value::Number(left), Value::Number(right)) => {
                Json::from_valid(left).order(Json::from_valid(right))
            }
            (Value::Text(left), Value::Text(right)) => Some(left.cmp(right)),
            (Value::Time(left), Value::Time(right)) => Some(left.cmp(&right)),
            (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(&right)),
            _ => None,
        }
    }

    /// As a record has it: a time becomes text.
    #[inline]
    pub fn storable(self, scope: &Scope<'_, 'a>) -> Value<'a> {
        if let Value::Time(_) = self { Value::Text(self.to_text(scope)) } else { self }
    }

    /// What `CAST` makes of it. NULL is the empty text, and an array or an object its JSON.
    #[inline]
    pub fn to_text(self, scope: &Scope<'_, 'a>) -> &'a str {
        match self {
            Value::Text(text) | Value::Number(text) => text,
            Value::Null => "",
            Value::Bool(true) => "true",
            Value::Bool(false) => "false",
            Value::List(json) | Value::Object(json) => json.json(),
            Value::Time(time) => {
                let (time, mut text) = (timestamp(time).expect("it is in range"), String::new());
                write_datetime(scope.clock.zone().to_datetime(time), &mut text);
                scope.arena.alloc_str(&text)
            }
        }
    }
}

#[inline(never)]
fn unescape<'a>(json: Json<'_>, scope: &Scope<'_, 'a>) -> &'a str {
    let mut text = scope.text_with_room(json.json().len());
    text.extend(string::chars(json.json()));
    text.into_bump_str()
}

impl WritesValidJson for Value<'_> {}

impl ToJson for Value<'_> {
    #[inline]
    fn write_json(&self, out: &mut String) -> Result<(), ValueError> {
        match *self {
            Value::Text(text) => string::encode(text, out),
            Value::Number(json) => out.push_str(json),
            Value::List(json) | Value::Object(json) => out.push_str(json.json()),
            Value::Null => out.push_str("null"),
            Value::Bool(flag) => flag.write_json(out)?,
            Value::Time(time) => time.write_json(out)?,
        }
        Ok(())
    }
}

/// A value that is known when the expression is compiled.
#[derive(Clone)]
pub enum Constant {
    Null,
    Bool(bool),
    Number(Box<str>),
    Text(Box<str>),
    List(sareplay_core::Json),
}

impl Constant {
    #[inline(always)]
    pub fn value(&self) -> Value<'_> {
        match self {
            Constant::Null => Value::Null,
            Constant::Bool(flag) => Value::Bool(*flag),
            Constant::Number(json) => Value::Number(json),
            Constant::Text(text) => Value::Text(text),
            Constant::List(json) => Value::List(json.value()),
        }
    }

    /// A time cannot be one, since it depends on the zone of the run. No literal is an object.
    pub fn of(value: Value<'_>) -> Option<Constant> {
        Some(match value {
            Value::Null => Constant::Null,
            Value::Bool(flag) => Constant::Bool(flag),
            Value::Number(json) => Constant::Number(json.into()),
            Value::Text(text) => Constant::Text(text.into()),
            Value::List(json) => Constant::List(json.into()),
            Value::Time(_) | Value::Object(_) => return None,
        })
    }
}
