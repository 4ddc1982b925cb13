//! Compares two objects that are much alike, by passing over the stretches of text that they share.
//!
//! Only the old object needs an index. What the new one shares with it is valid too, and the few
//! members at which the texts part are checked as they are met. Keys that have changed places, or
//! that come twice, are left to the comparison of all members.

use std::ops::Range;

use sareplay_parser::{
    Container, Document, Member, first_value, same_bytes, with_newest_instructions,
};

use super::Difference;
use super::cursor::{Cursor, Stop};
use crate::{Value, path};

/// With more differences than this, the objects are not much alike.
const MAX_DIFFERENCES: usize = 32;
/// Each difference holds a copy of its path.
const MAX_PATH_LEN: usize = 1000;

/// The few fields in which two records differ. It is made to be used again.
#[derive(Default)]
pub struct Differences<'a> {
    found: Vec<Found<'a>>,
    /// The paths of those, end to end.
    paths: String,
    /// That of the object at hand.
    path: String,
}

struct Found<'a> {
    path: Range<usize>,
    before: Option<Value<'a>>,
    after: Option<Value<'a>>,
}

impl<'a> Differences<'a> {
    /// Each of them, in the order of the records' texts.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Difference<'_>> {
        self.found.iter().map(|Found { path, before, after }| Difference {
            path: &self.paths[path.clone()],
            before: *before,
            after: *after,
        })
    }

    /// Puts them in the order of their keys.
    pub(crate) fn sort(&mut self) {
        let keys =
            |it: &Found<'_>| path::segments(&self.paths[it.path.clone()]).map(path::unescape);
        self.found.sort_by(|left, right| keys(left).cmp(keys(right)));
    }

    /// Finds those between the `old` object of `document` and `new`, which may be any bytes. It
    /// succeeds only if they are a valid object. No object around a difference is then empty.
    pub(crate) fn find(&mut self, document: &'a Document, old: Container, new: &'a [u8]) -> bool {
        self.found.clear();
        self.paths.clear();
        self.path.clear();
        let cursor = Cursor::new(document, old, new, 0, 1).filter(|_| !document.has_escaped_keys());
        cursor.and_then(|cursor| self.compare_objects(cursor)) == Some(new.len())
    }

    /// Gives the end of the new object.
    #[inline(never)]
    fn compare_objects(&mut self, mut cursor: Cursor<'a>) -> Option<usize> {
        with_newest_instructions(
            #[inline(always)]
            || loop {
                match cursor.pass_shared() {
                    Stop::End(end) => return Some(end),
                    Stop::Shared(member, end) => {
                        cursor.pass_old(member);
                        cursor.pass_new(end)?;
                    }
                    Stop::Parted(before) => self.compare_member(&mut cursor, before)?,
                }
            },
        )
    }

    /// Takes the `cursor` past the old member, past the new one, or past both if they have one key.
    #[inline(always)]
    fn compare_member(
        &mut self,
        cursor: &mut Cursor<'a>,
        before: Option<(&'a str, Member)>,
    ) -> Option<()> {
        match (before, cursor.new_key()?) {
            (Some((key, member)), Some((other, start))) if same_bytes(key.as_bytes(), other) => {
                let known = self.found.len();
                let end = self.compare_values(cursor, (key, member), start)?;
                cursor.pass_old(member);
                if self.found.len() > known && cursor.has_key_ahead(key) {
                    return None;
                }
                cursor.pass_new(end)
            }
            (_, Some((key, start))) if let Some(key) = cursor.unknown_key(key, before) => {
                let json = first_value(&cursor.new[start..], cursor.depth)?;
                self.add(key, None, Some(Value::new(json)))?;
                if self.is_last_repeated() {
                    return None;
                }
                cursor.pass_new(start + json.len())
            }
            // If the key has only moved, it will be one too many in the end.
            (Some((key, member)), _) if !cursor.has_key_behind(key) => {
                cursor.pass_old(member);
                if cursor.has_key_ahead(key) {
                    return None;
                }
                self.add(key, Some(cursor.old_value(member)), None)
            }
            _ => None,
        }
    }

    /// Compares an old member with the new value at `start`, and gives the end of that.
    #[inline(always)]
    fn compare_values(
        &mut self,
        cursor: &Cursor<'a>,
        (key, member): (&str, Member),
        start: usize,
    ) -> Option<usize> {
        let Cursor { document, new, depth, .. } = *cursor;
        if let Some(object) = member.container.filter(|&it| document.is_object(it))
            && new[start] == b'{'
        {
            let parent_len = self.enter(key)?;
            let end = self.compare_objects(Cursor::new(document, object, new, start, depth + 1)?);
            self.path.truncate(parent_len);
            return end;
        }
        let (before, after) =
            (cursor.old_value(member), Value::new(first_value(&new[start..], depth)?));
        if before != after {
            self.add(key, Some(before), Some(after))?;
        }
        Some(start + after.json().len())
    }

    /// Adds `key` to the path, and gives the length that the path had.
    #[inline(always)]
    fn enter(&mut self, key: &str) -> Option<usize> {
        let parent_len = self.path.len();
        // A path that starts with an empty key would also be that of another field.
        if key.is_empty() || parent_len + key.len() > MAX_PATH_LEN {
            return None;
        }
        path::push(&mut self.path, key);
        Some(parent_len)
    }

    #[inline(always)]
    fn add(
        &mut self,
        key: &str,
        before: Option<Value<'a>>,
        after: Option<Value<'a>>,
    ) -> Option<()> {
        let (parent_len, start) = (self.enter(key)?, self.paths.len());
        self.paths.push_str(&self.path);
        self.path.truncate(parent_len);
        self.found.push(Found { path: start..self.paths.len(), before, after });
        (self.found.len() <= MAX_DIFFERENCES).then_some(())
    }

    #[inline(always)]
    fn is_last_repeated(&self) -> bool {
        let path = |found: &Found<'_>| &self.paths.as_bytes()[found.path.clone()];
        self.found.split_last().is_some_and(|(last, earlier)| {
            earlier.iter().any(|it| it.before.is_none() && same_bytes(path(it), path(last)))
        })
    }
}
