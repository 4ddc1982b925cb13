use std::borrow::Cow;

use super::{Kind, unless_empty};
use crate::Value;

pub const KIND: Kind = Kind {
    name: "BytesArr2Str",
    summary: "Reads bytes as UTF-8. A string passes through.",
    keys: &[],
    examples: &[
        ("", Value::Bytes(Cow::Borrowed("神策".as_bytes()))),
        ("", Value::Bytes(Cow::Borrowed(b"a\xFF"))),
    ],
    build: |_, _| unless_empty(convert),
};

fn convert(value: Value<'_>) -> Result<Value<'_>, String> {
    match value {
        Value::Bytes(bytes) if bytes.is_empty() => Ok(Value::Null),
        Value::Bytes(bytes) => String::from_utf8(bytes.into_owned())
            .map(|text| Value::Text(text.into()))
            .map_err(|error| format!("the bytes are not UTF-8: {error}")),
        Value::Text(_) => Ok(value),
        other => Err(other.unexpected("bytes")),
    }
}
