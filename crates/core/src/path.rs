//! Paths name a field by its keys, joined with dots: `properties.$ip`.
//!
//! A backslash makes the next character part of the key, so `a\.b` is the one key `a.b`.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Deserialize;

/// A handle on a field. Make it once, from a setting or with `parse`, which check it for slips. A
/// record then finds the field without reading the path again.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Path {
    text: String,
    /// Only its clones have the same.
    serial: u64,
}

impl Path {
    /// The path with this `text`, whatever it is. Use `parse` for one that a person has typed.
    pub fn new(text: impl Into<String>) -> Path {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Path { text: text.into(), serial: MADE.fetch_add(1, Ordering::Relaxed) + 1 }
    }
}

impl PartialEq for Path {
    fn eq(&self, other: &Path) -> bool {
        self.text == other.text
    }
}

impl Eq for Path {}

impl Hash for Path {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

/// What names a field: a [`Path`], or a path as any kind of text.
pub trait AsPath {
    /// The path as text.
    fn text(&self) -> &str;

    /// A number that only handles on the same path have.
    #[doc(hidden)]
    #[inline(always)]
    fn serial(&self) -> Option<u64> {
        None
    }
}

impl AsPath for Path {
    #[inline(always)]
    fn text(&self) -> &str {
        &self.text
    }

    #[inline(always)]
    fn serial(&self) -> Option<u64> {
        Some(self.serial)
    }
}

macro_rules! as_text {
    ($($type:ty),+) => {$(
        impl AsPath for $type {
            #[inline(always)]
            fn text(&self) -> &str {
                self
            }
        }
    )+};
}

as_text!(str, String, Cow<'_, str>);

macro_rules! as_target {
    ($($type:ty),+) => {$(
        impl<T: AsPath + ?Sized> AsPath for $type {
            #[inline(always)]
            fn text(&self) -> &str {
                T::text(self)
            }

            #[inline(always)]
            fn serial(&self) -> Option<u64> {
                T::serial(self)
            }
        }
    )+};
}

as_target!(&T, &mut T, Box<T>, Rc<T>, Arc<T>);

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
        Ok(Path::new(path))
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
#[inline]
pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(path);
    std::iter::from_fn(move || {
        let (segment, after) = rest?.split_at(first_dot(rest?));
        rest = after.strip_prefix('.');
        Some(segment)
    })
}

/// Makes `path`, which is empty for a record itself, the path of its member `key`.
#[inline(always)]
pub fn push(path: &mut String, key: &str) {
    if !path.is_empty() {
        path.push('.');
    }
    path.push_str(&escape(key));
}

/// `key` as one of the [`segments`] of a path.
#[inline(always)]
pub fn escape(key: &str) -> Cow<'_, str> {
    if sareplay_parser::find_any(key.as_bytes(), *b".\\").is_some() {
        escaped(key).into()
    } else {
        key.into()
    }
}

#[cold]
fn escaped(key: &str) -> String {
    key.replace('\\', r"\\").replace('.', r"\.")
}

/// `path` with no escape that it does not need.
pub fn normalized(path: &str) -> String {
    let mut normalized = String::new();
    segments(path).for_each(|segment| push(&mut normalized, &unescape(segment)));
    normalized
}

/// The first dot that is not escaped, or the end.
#[inline]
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
pub fn unescape(segment: &str) -> Cow<'_, str> {
    if sareplay_parser::find_any(segment.as_bytes(), *b"\\").is_none() {
        return segment.into();
    }
    let (mut key, mut rest) = (String::new(), segment.chars());
    while let Some(next) = rest.next() {
        key.push(if next == '\\' { rest.next().unwrap_or(next) } else { next });
    }
    key.into()
}

/// Whether the field at `path` is that at `outer`, or inside it.
#[inline]
pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
