//! Records as users' own types, through serde.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use simd_json::Buffers;

use crate::{Json, Kind, Record, Value, ValueError};

thread_local! {
    static BUFFERS: RefCell<Buffers> = RefCell::default();
}

impl<'a> Record<'a> {
    /// The value at `path` as a type of your own, or `None` if it is absent or `null`. The type may
    /// borrow its strings.
    pub fn decode<T: Deserialize<'a>>(&self, path: &str) -> Result<Option<T>, ValueError> {
        let value = self.value(path).filter(|value| value.kind() != Kind::Null);
        value.map(|value| self.deserialize(value)).transpose().map_err(|error| error.at(path))
    }

    /// The whole record as a type of your own. Reading a few fields with [`Record::get`] is faster.
    pub fn decode_whole<T: Deserialize<'a>>(&self) -> Result<T, ValueError> {
        self.deserialize(self.current())
    }

    fn deserialize<T: Deserialize<'a>>(&self, value: Value<'a>) -> Result<T, ValueError> {
        // simd-json unescapes in place.
        let copy = self.scratch().alloc_slice_copy(value.json().as_bytes());
        let decoded = BUFFERS
            .with_borrow_mut(|buffers| simd_json::serde::from_slice_with_buffers(copy, buffers));
        // It refuses some valid JSON, such as a huge number in a field that the type does not have,
        // and its errors say little.
        decoded
            .or_else(|_| serde_json::from_str(value.json()))
            .map_err(|error| ValueError::new(error.to_string()))
    }
}

impl Json {
    /// Encodes a type of your own.
    pub fn encode(value: &impl Serialize) -> Result<Json, ValueError> {
        Json::parse(
            &serde_json::to_string(value).map_err(|error| ValueError::new(error.to_string()))?,
        )
    }
}
