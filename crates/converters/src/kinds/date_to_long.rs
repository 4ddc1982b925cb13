use super::{INSTANT, Kind, unless_empty};
use crate::Value;

pub const KIND: Kind = Kind {
    name: "Date2Long",
    summary: "A date becomes milliseconds since the epoch. A long passes through.",
    keys: &[],
    examples: &[("", INSTANT)],
    build: |_, _| unless_empty(convert),
};

fn convert(value: Value<'_>) -> Result<Value<'_>, String> {
    match value {
        Value::Date(instant) => Ok(Value::Long(instant)),
        Value::Long(_) | Value::Huge(_) => Ok(value),
        other => Err(other.unexpected("a date")),
    }
}
