//! Paths name a field by its keys, joined with dots: `properties.$ip`.
//!
//! A backslash makes the next character part of the key, so `a\.b` is the one key `a.b`.

use std::borrow::Cow;
use std::ops::Deref;

use serde::Deserialize;

/// A path from a setting, checked for slips. It dereferences to the `&str` that records take.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq)]
#[serde(try_from = "String")]
pub struct Path(String);

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(path: String) -> Result<Path, String> {
        if path.starts_with("$.") {
            return Err(format!("the path `{path}` starts with `$.`; leave that out"));
        }
        if segments(&path).any(|key| key.is_empty() || key.trim() != key) {
            return Err(format!(
                "the path `{path}` has an empty key or a space around one; \
                 join keys with dots, as in `properties.price`"
            ));
        }
        if path.replace(r"\*", "").contains('*') {
            return Err(format!(
                r"the path `{path}` has a wildcard, which is not taken here; list each field, or write \* for a star"
            ));
        }
        Ok(Path(path))
    }
}

impl std::str::FromStr for Path {
    type Err = String;

    fn from_str(path: &str) -> Result<Path, String> {
        path.to_owned().try_into()
    }
}

impl Deref for Path {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.0
    }
}

/// The keys of `path` from the outermost, with their escapes still in them.
pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(path);
    std::iter::from_fn(move || {
        let (segment, after) = rest?.split_at(first_dot(rest?));
        rest = after.strip_prefix('.');
        Some(segment)
    })
}

/// Makes `path`, which is empty for a record itself, the path of its member `key`.
pub fn push(path: &mut String, key: &str) {
    if !path.is_empty() {
        path.push('.');
    }
    path.push_str(&escape(key));
}

/// `key` as one of the [`segments`] of a path.
pub fn escape(key: &str) -> Cow<'_, str> {
    if key.contains(['.', '\\']) {
        key.replace('\\', r"\\").replace('.', r"\.").into()
    } else {
        key.into()
    }
}

/// The first dot that is not escaped, or the end.
fn first_dot(path: &str) -> usize {
    let mut is_escaped = false;
    let is_dot = |byte| {
        let is_dot = byte == b'.' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_dot
    };
    path.bytes().position(is_dot).unwrap_or(path.len())
}

/// The key that one of the [`segments`] of a path stands for.
pub fn unescape(segment: &str) -> String {
    let (mut key, mut rest) = (String::new(), segment.chars());
    while let Some(next) = rest.next() {
        key.push(if next == '\\' { rest.next().unwrap_or(next) } else { next });
    }
    key
}
