//! Fields that together identify something, and what stages remember by them.

use std::borrow::Cow;
use std::hash::{BuildHasherDefault, Hasher};

use sareplay_core::{Kind, Path, Record, Value};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_128;

/// One path or more.
#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Key {
    paths: Vec<Path>,
    text: String,
}

impl TryFrom<toml::Value> for Key {
    type Error = String;

    fn try_from(written: toml::Value) -> Result<Key, String> {
        let items = written.as_array().map_or(std::slice::from_ref(&written), Vec::as_slice);
        let paths =
            items.iter().map(|item| item.as_str().ok_or("a key is a list of paths")?.parse());
        match paths.collect::<Result<Vec<_>, _>>()? {
            paths if paths.is_empty() => Err("a key needs a path".to_owned()),
            paths => Ok(Key { paths, text: String::new() }),
        }
    }
}

impl Key {
    pub fn of(paths: &[&str]) -> Key {
        Key {
            paths: paths.iter().map(|path| path.parse().expect("it is a path")).collect(),
            text: String::new(),
        }
    }

    pub fn user() -> Key {
        Key::of(&["distinct_id"])
    }

    /// Stands for the `scope` and the key's values, or is `None` if the record lacks one of them.
    /// Checkpoints store these, so they must never change.
    #[inline]
    pub fn fingerprint(&mut self, scope: &str, record: &Record<'_>) -> Option<u128> {
        scope.clone_into(&mut self.text);
        for path in &self.paths {
            let text = text_of(record.value(path).filter(|value| value.kind() != Kind::Null)?);
            self.text.extend(["\0", itoa::Buffer::new().format(text.len()), ":", &text]);
        }
        Some(xxh3_128(self.text.as_bytes()))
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

/// For tables of fingerprints, which need no more mixing.
pub type ByFingerprint = BuildHasherDefault<LowBits>;

#[derive(Default)]
pub struct LowBits(u64);

impl Hasher for LowBits {
    fn write(&mut self, _: &[u8]) {
        unreachable!("only fingerprints are hashed");
    }

    fn write_u128(&mut self, fingerprint: u128) {
        self.0 = fingerprint as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
