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
        if keys(&path).any(|key| key.is_empty() || key.trim() != key) {
            return Err(format!(
                "the path `{path}` has an empty key or a space around one; \
                 join keys with dots, as in `properties.price`"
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

/// The keys of `path`, from the outermost.
pub fn keys(path: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let mut rest = Some(path);
    std::iter::from_fn(move || {
        let key;
        (key, rest) = split_first(rest?);
        Some(key)
    })
}

/// Makes `path`, which is empty for a record itself, the path of its member `key`.
pub fn push(path: &mut String, key: &str) {
    if !path.is_empty() {
        path.push('.');
    }
    if key.contains(['.', '\\']) {
        path.push_str(&key.replace('\\', r"\\").replace('.', r"\."));
    } else {
        path.push_str(key);
    }
}

/// The first key of `path`, and the rest if there is more.
#[inline(always)]
pub(crate) fn split_first(path: &str) -> (Cow<'_, str>, Option<&str>) {
    match path.bytes().position(|byte| byte == b'.' || byte == b'\\') {
        None => (path.into(), None),
        Some(dot) if path.as_bytes()[dot] == b'.' => (path[..dot].into(), Some(&path[dot + 1..])),
        Some(_) => split_escaped(path),
    }
}

#[cold]
fn split_escaped(path: &str) -> (Cow<'_, str>, Option<&str>) {
    let (mut key, mut rest) = (String::new(), path.chars());
    loop {
        match rest.next() {
            None => return (key.into(), None),
            Some('.') => return (key.into(), Some(rest.as_str())),
            Some('\\') => key.push(rest.next().unwrap_or('\\')),
            Some(other) => key.push(other),
        }
    }
}
