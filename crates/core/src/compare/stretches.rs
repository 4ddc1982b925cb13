//! Compares two objects that are much alike, by passing over the stretches of text that they share.
//!
//! Only the old object needs an index. What the new one shares with it is valid too, and the few
//! members at which the texts part are checked as they are met. Keys that have changed places, or
//! that come twice, are left to the comparison of all members.

use std::ops::Range;

use sareplay_parser::{
    Container, Document, Member, common_prefix, find_special, first_value, is_space, same_bytes,
    with_newest_instructions,
};

use super::Difference;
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

/// The old record with its index, and the text that may be a new one.
#[derive(Clone, Copy)]
struct Texts<'a> {
    document: &'a Document,
    new: &'a [u8],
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
        new.first() == Some(&b'{')
            && !document.has_escaped_keys()
            && self.compare_objects(Texts { document, new }, old, 0, 1) == Some(new.len())
    }

    /// Gives the end of the new object, which opens at `open` and is at this `depth`.
    #[inline(never)]
    fn compare_objects(
        &mut self,
        texts: Texts<'a>,
        object: Container,
        open: usize,
        depth: usize,
    ) -> Option<usize> {
        with_newest_instructions(
            #[inline(always)]
            || self.compare_members(texts, object, open, depth),
        )
    }

    #[inline(always)]
    fn compare_members(
        &mut self,
        texts @ Texts { document, new }: Texts<'a>,
        object: Container,
        open: usize,
        depth: usize,
    ) -> Option<usize> {
        let (old, span) = (document.text(), document.span(object));
        let close = span.end - 1;
        // Each is at the start of a member, or else at its closing brace.
        let mut old_at = document.next_key(span.start, close);
        let mut new_at = skip_space(new, open + 1);
        if old_at == close || new.get(new_at) != Some(&b'"') {
            return None;
        }
        loop {
            let mut shared_end = old_at;
            if old_at == close && new[new_at] == b'}' {
                return Some(new_at + 1);
            } else if old_at < close && new[new_at] == b'"' {
                let rest = &old.as_bytes()[old_at as usize..span.end as usize];
                let same = common_prefix(rest, &new[new_at..]);
                if same == rest.len() {
                    return Some(new_at + same);
                }
                // Both have a quote here, so the byte before the first that differs is in a member.
                shared_end += same as u32;
                let start = document.member_around(object, shared_end - 1);
                (old_at, new_at) = (start, new_at + (start - old_at) as usize);
            }
            let before = if old_at < close { Some(document.member_at(old_at)) } else { None };
            let next = match before {
                Some((_, member)) => document.next_key(member.value.end, close),
                None => close,
            };

            // The new value may be a longer number that starts as the old one.
            let new_end = if let Some((_, Member { value, .. })) = before
                && let end = new_at + (value.end - old_at) as usize
                && value.end <= shared_end
                && matches!(new.get(end), Some(b',' | b'}'))
            {
                old_at = next;
                end
            } else {
                let after = if new[new_at] == b'"' { Some(key_at(new, new_at)?) } else { None };
                match (before, after) {
                    (Some((key, member)), Some((other, start)))
                        if same_bytes(key.as_bytes(), other) =>
                    {
                        let known = self.found.len();
                        let end = self.compare_values(texts, (key, member), start, depth)?;
                        old_at = next;
                        if self.found.len() > known && document.has_key_in(object, key, next..close)
                        {
                            return None;
                        }
                        end
                    }
                    // The next old key is the likeliest, and spares the search.
                    (_, Some((key, start)))
                        if !(next < close && is_key_at(old, next, key))
                            && let key = str::from_utf8(key).ok()?
                            && !document.has_key_in(object, key, span.start..close) =>
                    {
                        let json = first_value(&new[start..], depth)?;
                        self.add(key, None, Some(Value::new(json)))?;
                        if self.is_last_repeated() {
                            return None;
                        }
                        start + json.len()
                    }
                    // If the key has only moved, it will be one too many in the end.
                    (Some((key, member)), _)
                        if !document.has_key_in(object, key, span.start..old_at)
                            && !document.has_key_in(object, key, next..close) =>
                    {
                        self.add(key, Some(Value::new(&old[member.value.range()])), None)?;
                        old_at = next;
                        continue;
                    }
                    _ => return None,
                }
            };
            new_at = next_member(new, new_end)?;
        }
    }

    /// Compares an old member with the new value at `start`, and gives the end of that.
    #[inline(always)]
    fn compare_values(
        &mut self,
        texts @ Texts { document, new }: Texts<'a>,
        (key, member): (&str, Member),
        start: usize,
        depth: usize,
    ) -> Option<usize> {
        let before = Value::new(&document.text()[member.value.range()]);
        if let Some(object) = member.container.filter(|&it| document.is_object(it))
            && new[start] == b'{'
        {
            let parent_len = self.enter(key)?;
            let end = self.compare_objects(texts, object, start, depth + 1);
            self.path.truncate(parent_len);
            return end;
        }
        let after = Value::new(first_value(&new[start..], depth)?);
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

/// The key that opens at `open`, unless it has an escape, and where its value starts.
#[inline(always)]
fn key_at(text: &[u8], open: usize) -> Option<(&[u8], usize)> {
    let close = open + 1 + find_special(&text[open + 1..])?;
    let colon = skip_space(text, close + 1);
    let start = skip_space(text, colon + 1);
    let is_valid = start < text.len() && text[close] == b'"' && text[colon] == b':';
    is_valid.then(|| (&text[open + 1..close], start))
}

/// Whether the key that opens at `open` is `key`.
#[inline(always)]
fn is_key_at(text: &str, open: u32, key: &[u8]) -> bool {
    let written = text.as_bytes()[open as usize + 1..].get(..=key.len());
    matches!(written, Some([name @ .., b'"']) if same_bytes(name, key))
}

/// What must follow a value that ends at `end`: the quote of the next key, or a closing brace.
#[inline(always)]
fn next_member(text: &[u8], end: usize) -> Option<usize> {
    let mark = skip_space(text, end);
    match text.get(mark)? {
        b'}' => Some(mark),
        b',' => Some(skip_space(text, mark + 1)).filter(|&at| text.get(at) == Some(&b'"')),
        _ => None,
    }
}

#[inline(always)]
fn skip_space(text: &[u8], mut at: usize) -> usize {
    while text.get(at).is_some_and(|&byte| byte <= b' ' && is_space(byte)) {
        at += 1;
    }
    at
}
