use super::{Kind, decimal, unless_empty};
use crate::Value;

pub const KIND: Kind = Kind {
    name: "Number2Str",
    summary: "A number or a boolean becomes its text, with no exponent.",
    keys: &[],
    examples: &[("", decimal("12.50")), ("", Value::Double(13_800_138_000.0))],
    build: |_, _| unless_empty(|value| value.into_text().map(Value::Text)),
};
