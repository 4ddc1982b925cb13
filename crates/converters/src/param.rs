//! The `param` of one converter.

use std::borrow::Cow;

use sareplay_core::{Kind, Value as JsonValue};

use crate::Value;

/// An object, or nothing. To it, null is absent.
#[derive(Clone, Copy)]
pub struct Param<'a>(pub Option<JsonValue<'a>>);

impl<'a> Param<'a> {
    pub fn get(self, key: &str) -> Option<JsonValue<'a>> {
        self.0?.get(key).filter(|value| value.kind() != Kind::Null)
    }

    /// The value of `key`, which must be of this `kind` if it is there.
    pub fn of_kind(self, key: &str, kind: Kind) -> Result<Option<JsonValue<'a>>, String> {
        match self.get(key) {
            Some(value) if value.kind() != kind => {
                Err(format!("`{key}` is {}, and must be {kind}", value.kind()))
            }
            value => Ok(value),
        }
    }

    pub fn text(self, key: &str) -> Result<Option<Cow<'a, str>>, String> {
        Ok(self.of_kind(key, Kind::String)?.and_then(JsonValue::as_str))
    }

    /// Text that is not blank.
    pub fn words(self, key: &str) -> Result<Option<Cow<'a, str>>, String> {
        Ok(self.text(key)?.filter(|text| !text.trim().is_empty()))
    }

    pub fn constant(self, key: &str) -> Result<Value<'static>, String> {
        self.get(key).map_or(Ok(Value::Null), |json| constant(key, json))
    }

    /// The entries of `enum`, apart from those that are null.
    pub fn entries(self) -> Result<Vec<(Cow<'a, str>, Value<'static>)>, String> {
        let entries = self.of_kind("enum", Kind::Object)?.into_iter().flat_map(JsonValue::members);
        (entries.filter(|(_, json)| json.kind() != Kind::Null))
            .map(|(key, json)| constant(&key, json).map(|value| (key, value)))
            .collect()
    }
}

fn constant(key: &str, json: JsonValue<'_>) -> Result<Value<'static>, String> {
    Value::from_json(json).map(Value::into_owned).map_err(|why| format!("`{key}`: {why}"))
}
