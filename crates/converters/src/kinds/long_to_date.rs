use super::{Kind, text, unless_empty};
use crate::{Value, number};

pub const KIND: Kind = Kind {
    name: "Long2Date",
    summary: "A whole number is milliseconds since the epoch, never seconds. A date passes through.",
    keys: &[],
    examples: &[("", Value::Long(1_625_114_096_789)), ("", text("1625114096789"))],
    build: |_, _| unless_empty(convert),
};

fn convert(value: Value<'_>) -> Result<Value<'_>, String> {
    match value {
        Value::Long(instant) | Value::Date(instant) => Ok(Value::Date(instant)),
        Value::Decimal(digits) => number::whole(digits).and_then(convert),
        Value::Text(_) => Err(value.unexpected("a number") + "; put Str2Long first"),
        other => Err(other.unexpected("a whole number that fits 64 bits")),
    }
}
