use super::{Kind, text, unless_empty};
use crate::Value;

pub const KIND: Kind = Kind {
    name: "Str2Int",
    summary: "Reads a sign and digits that fit 32 bits.",
    keys: &[],
    examples: &[("", text("42")), ("", text("2147483648"))],
    build: |_, _| unless_empty(convert),
};

#[inline(always)]
fn convert(value: Value<'_>) -> Result<Value<'_>, String> {
    match super::str_to_long::convert(value.borrowed()) {
        Ok(Value::Long(long)) if i32::try_from(long).is_ok() => Ok(Value::Long(long)),
        _ => Err(value.unexpected("a whole number that fits 32 bits")),
    }
}
