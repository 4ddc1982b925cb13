//! Paths name a field by its keys, joined with dots: `properties.$ip`.
//!
//! A backslash makes the next character part of the key, so `a\.b` is the one key `a.b`.

use std::ops::Deref;

use bumpalo::Bump;
use serde::Deserialize;

/// A path from a setting, checked for slips and split once.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq)]
#[serde(try_from = "String")]
pub struct Path {
    text: String,
    dots: u64,
}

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
        Ok(Path { dots: path.route().dots, text: path })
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
        &self.text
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
    if key.contains(['.', '\\']) {
        path.push_str(&key.replace('\\', r"\\").replace('.', r"\."));
    } else {
        path.push_str(key);
    }
}

/// What can name a field: a `&str`, a `String` or a [`Path`]. A literal is split as it is compiled.
pub trait AsPath {
    #[doc(hidden)]
    fn route(&self) -> Route<'_>;
}

impl AsPath for str {
    #[inline(always)]
    fn route(&self) -> Route<'_> {
        let mut dots = if self.len() < 64 { 0 } else { IRREGULAR };
        for (index, byte) in self.bytes().enumerate() {
            dots |= if byte == b'\\' { IRREGULAR } else { u64::from(byte == b'.') << (index % 64) };
        }
        Route { text: self, dots }
    }
}

impl AsPath for String {
    fn route(&self) -> Route<'_> {
        self.as_str().route()
    }
}

impl AsPath for Path {
    #[inline(always)]
    fn route(&self) -> Route<'_> {
        Route { text: &self.text, dots: self.dots }
    }
}

impl<P: AsPath + ?Sized> AsPath for &P {
    #[inline(always)]
    fn route(&self) -> Route<'_> {
        P::route(self)
    }
}

/// The `dots` of a path that is too long for them, or that has an escape.
const IRREGULAR: u64 = u64::MAX;

/// A path, with a bit for each of its dots.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Route<'p> {
    pub(crate) text: &'p str,
    pub(crate) dots: u64,
}

impl<'p> Route<'p> {
    /// Takes off the first key, and says whether more follow. One with escapes goes in `scratch`.
    #[inline(always)]
    pub(crate) fn take_key(&mut self, scratch: &'p Bump) -> (&'p str, bool) {
        let Route { text, dots } = *self;
        if dots == 0 {
            return (text, false);
        }
        let (key, dot) = if dots == IRREGULAR {
            let dot = first_dot(text);
            (unescape_in(&text[..dot], scratch), dot)
        } else {
            let dot = dots.trailing_zeros() as usize;
            self.dots = dots >> dot >> 1;
            (&text[..dot], dot)
        };
        self.text = text.get(dot + 1..).unwrap_or_default();
        (key, dot < text.len())
    }
}

/// The first dot that is not escaped, or the end.
#[cold]
fn first_dot(path: &str) -> usize {
    let mut is_escaped = false;
    let is_dot = |byte| {
        let is_dot = byte == b'.' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_dot
    };
    path.bytes().position(is_dot).unwrap_or(path.len())
}

#[cold]
fn unescape_in<'a>(key: &str, scratch: &'a Bump) -> &'a str {
    scratch.alloc_str(&unescape(key))
}

/// The key that one of the [`segments`] of a path stands for.
pub fn unescape(segment: &str) -> String {
    let (mut key, mut rest) = (String::new(), segment.chars());
    while let Some(next) = rest.next() {
        key.push(if next == '\\' { rest.next().unwrap_or(next) } else { next });
    }
    key
}
