use super::{Kind, text, unless_empty};
use crate::Value;

pub const KIND: Kind = Kind {
    name: "NotNull2Null",
    summary: "Gives null, whatever it is given.",
    keys: &[],
    examples: &[("", text("a"))],
    build: |_, _| unless_empty(|_| Ok(Value::Null)),
};
