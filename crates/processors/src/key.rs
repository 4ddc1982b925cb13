//! Fields that together identify something.

use std::borrow::Cow;

use sareplay_core::{Kind, Path, Record, Value};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_128;

/// One path or more.
#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Key(Vec<Path>);

impl TryFrom<toml::Value> for Key {
    type Error = String;

    fn try_from(written: toml::Value) -> Result<Key, String> {
        let items = written.as_array().map_or(std::slice::from_ref(&written), Vec::as_slice);
        let paths =
            items.iter().map(|item| item.as_str().ok_or("a key is a list of paths")?.parse());
        match paths.collect::<Result<Vec<_>, _>>()? {
            paths if paths.is_empty() => Err("a key needs a path".to_owned()),
            paths => Ok(Key(paths)),
        }
    }
}

impl Key {
    pub fn user() -> Key {
        Key(vec![Path::new("distinct_id")])
    }

    /// Stands for the `scope` and the key's values, or is `None` if the record lacks one of them.
    /// Checkpoints store these, so they must never change. `text` is room to work in.
    #[inline]
    pub fn fingerprint(&self, scope: &str, record: &Record<'_>, text: &mut String) -> Option<u128> {
        scope.clone_into(text);
        for path in &self.0 {
            let value = text_of(record.value(path).filter(|value| value.kind() != Kind::Null)?);
            text.push('\0');
            itoa::Buffer::new().format(value.len()).chars().for_each(|digit| text.push(digit));
            text.push(':');
            text.push_str(&value);
        }
        Some(xxh3_128(text.as_bytes()))
    }
}

/// As the server reads an ID: a number or a boolean is its text, and `1.0` is `1`.
#[inline]
pub fn text_of(value: Value<'_>) -> Cow<'_, str> {
    value.as_str().unwrap_or_else(|| {
        if value.json().contains(['.', 'e', 'E']) {
            value.to::<i128>().map_or(value.json().into(), |whole| whole.to_string().into())
        } else {
            value.json().into()
        }
    })
}
