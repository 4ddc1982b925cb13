use super::{Kind, text, unless_empty};
use crate::{Value, number};

pub const KIND: Kind = Kind {
    name: "Str2Double",
    summary: "Reads the nearest double, which must be finite. Spaces around it are ignored.",
    keys: &[],
    examples: &[("", text(" 1e3 ")), ("", text("0x1.8p1")), ("", text("NaN"))],
    build: |_, _| unless_empty(|value| number::double(&value.into_text()?).map(Value::Double)),
};
