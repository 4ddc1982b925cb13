use super::{Kind, text, unless_empty};
use crate::{Value, number};

pub const KIND: Kind = Kind {
    name: "Str2BigDecimal",
    summary: "Reads a number exactly, and keeps its scale.",
    keys: &[],
    examples: &[("", text("12.50")), ("", text("１.５e-7"))],
    build: |_, _| unless_empty(|value| number::decimal(value.into_text()?).map(Value::Decimal)),
};
