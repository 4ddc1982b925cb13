use super::{Kind, text, unless_empty};
use crate::{Value, number};

pub const KIND: Kind = Kind {
    name: "Str2Long",
    summary: "Reads a sign and digits that fit 64 bits.",
    keys: &[],
    examples: &[("", text("-007")), ("", text("4.0"))],
    build: |_, _| unless_empty(convert),
};

#[inline(always)]
pub fn convert(value: Value<'_>) -> Result<Value<'_>, String> {
    match value {
        Value::Long(_) => Ok(value),
        other => number::long(&other.into_text()?).map(Value::Long),
    }
}
