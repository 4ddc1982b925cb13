//! Conversions between Rust types and JSON values. None of them wraps or truncates.

use std::borrow::Cow;
use std::fmt::Write;

use sareplay_parser::string;

use crate::number::Decimal;
use crate::{Json, Kind, Value};

/// A value that cannot be read or written as asked.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ValueError(Box<str>);

impl ValueError {
    #[doc(hidden)]
    pub fn new(message: String) -> ValueError {
        ValueError(message.into())
    }

    pub(crate) fn at(self, path: &str) -> ValueError {
        ValueError::new(format!("{path}: {self}"))
    }

    #[cold]
    pub(crate) fn expected(wanted: &str, found: Value<'_>) -> ValueError {
        ValueError::new(match found.kind() {
            Kind::Number if found.json().len() <= 40 => format!("expected {wanted}, found {found}"),
            kind => format!("expected {wanted}, found {kind}"),
        })
    }
}

/// Keeps [`ToJson`] to the types that are known to write valid JSON. It is not in the public API.
pub trait WritesValidJson {}

/// A type that can be put in a record: strings, numbers, `bool`, [`Value`], [`Json`], and
/// options, slices, arrays and vectors of these. `None` is `null`.
pub trait ToJson: WritesValidJson {
    #[doc(hidden)]
    fn write_json(&self, out: &mut String) -> Result<(), ValueError>;
}

macro_rules! to_json {
    ($([$($generics:tt)*] $type:ty),+ => |$value:ident, $out:ident| $write:block) => {$(
        impl<$($generics)*> WritesValidJson for $type {}

        impl<$($generics)*> ToJson for $type {
            #[inline]
            fn write_json(&self, $out: &mut String) -> Result<(), ValueError> {
                let $value = self;
                $write
                Ok(())
            }
        }
    )+};
}

to_json!([T: ToJson + ?Sized] &T => |value, out| { T::write_json(value, out)?; });
to_json!([] str, [] String, [] Cow<'_, str> => |text, out| { string::encode(text, out); });
to_json!([] bool => |flag, out| { out.push_str(if *flag { "true" } else { "false" }); });
to_json!([] Value<'_> => |value, out| { out.push_str(value.json()); });
to_json!([] Json => |json, out| { out.push_str(json.value().json()); });
to_json!([] i32, [] i64, [] i128, [] u8, [] u16, [] u32, [] u64, [] usize => |integer, out| {
    out.push_str(itoa::Buffer::new().format(*integer));
});
to_json!([] f32, [] f64 => |number, out| {
    if !number.is_finite() {
        return Err(ValueError::new(format!("JSON has no number {number}")));
    }
    write!(out, "{number:?}").expect("a string takes any text");
});
to_json!([T: ToJson] Option<T> => |option, out| {
    match option {
        Some(value) => value.write_json(out)?,
        None => out.push_str("null"),
    }
});
to_json!([T: ToJson] [T], [T: ToJson] Vec<T>, [T: ToJson, const N: usize] [T; N] => |items, out| {
    out.push('[');
    for (index, item) in items.iter().enumerate() {
        out.push_str(if index == 0 { "" } else { "," });
        item.write_json(out)?;
    }
    out.push(']');
});

/// A type that can be read from a record: `String`, `Cow<str>`, integers, `f64`, `bool`,
/// [`Value`], [`Json`], and vectors of these.
pub trait FromJson<'a>: Sized {
    /// Converts `value`, or says why it cannot be done.
    fn from_json(value: Value<'a>) -> Result<Self, ValueError>;
}

macro_rules! from_json {
    ($($type:ty),+ => $wanted:expr, |$value:ident| $read:expr) => {$(
        impl<'a> FromJson<'a> for $type {
            #[inline]
            fn from_json($value: Value<'a>) -> Result<Self, ValueError> {
                $read.ok_or_else(|| ValueError::expected($wanted, $value))
            }
        }
    )+};
}

from_json!(Value<'a> => "a value", |value| Some(value));
from_json!(Json => "a value", |value| Some(value.into()));
from_json!(Cow<'a, str> => "a string", |value| value.as_str());
from_json!(String => "a string", |value| value.as_str().map(Cow::into_owned));
from_json!(bool => "a boolean", |value| value.json().parse().ok());
from_json!(f64 => "a number that fits f64", |value| {
    value.json().parse().ok().filter(|number: &f64| number.is_finite())
});
from_json!(i32, i64, i128, u32, u64, usize =>
    &format!("an integer that fits {}", std::any::type_name::<Self>()),
    |value| value.json().parse().ok().or_else(|| respelled_integer(value))
);

/// Reads `14.0` and `1e3`, which is how Java writes some whole numbers.
fn respelled_integer<T: TryFrom<i128>>(value: Value<'_>) -> Option<T> {
    let number = (value.kind() == Kind::Number).then(|| Decimal::new(value.json()))?;
    number.to_integer()?.try_into().ok()
}

impl<'a, T: FromJson<'a>> FromJson<'a> for Vec<T> {
    fn from_json(value: Value<'a>) -> Result<Self, ValueError> {
        match value.kind() {
            Kind::Array => value.elements().map(T::from_json).collect(),
            _ => Err(ValueError::expected("an array", value)),
        }
    }
}
