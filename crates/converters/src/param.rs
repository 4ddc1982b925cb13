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

    /// Refuses an unknown key that may be meant for one of the `known` which is not there. If
    /// `is_open`, others are expected, and only a near miss is refused.
    pub fn refuse_slips(self, known: &[&str], is_open: bool) -> Result<(), String> {
        let given =
            Vec::from_iter(self.0.into_iter().flat_map(JsonValue::members).map(|(key, _)| key));
        for key in given.iter().filter(|key| !known.contains(&&***key)) {
            let distance =
                |it: &&&str| strsim::osa_distance(&it.to_lowercase(), &key.to_lowercase());
            let absent = known.iter().filter(|&&it| given.iter().all(|key| key != it));
            if let Some(meant) = absent
                .min_by_key(distance)
                .filter(|it| !is_open || distance(it) <= usize::from(it.len() > 2))
            {
                return Err(format!("unknown key `{key}` in `param`; did you mean `{meant}`?"));
            }
        }
        Ok(())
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
