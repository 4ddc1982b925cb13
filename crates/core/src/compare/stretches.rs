//! Compares two objects that are much alike, by passing over the stretches of text that they share.
//!
//! Only the members at which the texts part are looked at. Keys that have changed places, or that
//! come twice, are left to the comparison of all members.

use sareplay_parser::{Container, Document, Member, common_prefix, same_bytes};

use super::{Difference, compare_indexed};
use crate::object::Indexed;
use crate::path;

/// With more differences than this, the objects are not much alike.
const MOST: usize = 12;

/// One of the two objects, and how far it has been compared.
#[derive(Clone, Copy)]
struct Side<'a> {
    document: &'a Document,
    object: Container,
    /// The start of the next member, or else the closing brace.
    at: u32,
    close: u32,
}

/// A key whose members differ, and the start of its member on each side.
type Found<'a> = (&'a str, [Option<u32>; 2]);

impl<'a> Side<'a> {
    #[inline(always)]
    fn new(object: Indexed<'a>) -> Option<Side<'a>> {
        let (document, object) = object.place.filter(|(it, _)| !it.has_escaped_keys())?;
        let span = document.span(object);
        Some(Side {
            document,
            object,
            at: document.next_key(span.start, span.end - 1),
            close: span.end - 1,
        })
    }

    /// It goes on past the object, so that whole blocks can be compared.
    #[inline(always)]
    fn rest(self, len: usize) -> &'a [u8] {
        let rest = &self.document.text().as_bytes()[self.at as usize..];
        &rest[..rest.len().min(len + 32)]
    }

    #[inline(always)]
    fn member(self) -> Option<(&'a str, Member)> {
        (self.at < self.close).then(|| self.document.member_at(self.at))
    }

    #[inline(always)]
    fn pass(&mut self, member: Member) {
        self.at = self.document.next_key(member.value.end, self.close);
    }

    #[inline(always)]
    fn lacks(self, key: &str) -> bool {
        !self.document.has_key_from(self.object, key, self.document.span(self.object).start)
    }

    #[inline(always)]
    fn value(self, member: Member) -> &'a [u8] {
        &self.document.text().as_bytes()[member.value.range()]
    }
}

/// Says whether it could. If not, it has reported nothing.
pub fn compare(
    before: Indexed<'_>,
    after: Indexed<'_>,
    path: &mut String,
    report: &mut dyn FnMut(Difference<'_>),
) -> bool {
    let (Some(old), Some(new)) = (Side::new(before), Side::new(after)) else { return false };
    let mut found = [("", [None; 2]); MOST];
    let Some(count) = find(old, new, &mut found) else { return false };
    let found = &mut found[..count];
    found.sort_unstable_by(|a, b| a.0.bytes().cmp(b.0.bytes()));
    if found.windows(2).any(|two| same_bytes(two[0].0.as_bytes(), two[1].0.as_bytes())) {
        return false;
    }
    let parent_len = path.len();
    for &(key, [before, after]) in &*found {
        let before =
            before.map(|at| Indexed::of_member(old.document, old.document.member_at(at).1));
        let after = after.map(|at| Indexed::of_member(new.document, new.document.member_at(at).1));
        path::push(path, key);
        compare_indexed(before, after, path, report);
        path.truncate(parent_len);
    }
    true
}

/// Lists the members that differ, and counts them.
#[inline(always)]
fn find<'a>(mut old: Side<'a>, mut new: Side<'a>, found: &mut [Found<'a>; MOST]) -> Option<usize> {
    let mut count = 0;
    loop {
        if old.at < old.close && new.at < new.close {
            let len = (old.close - old.at) as usize;
            let same = common_prefix(old.rest(len), new.rest(len));
            if same > len {
                return Some(count);
            }
            // Both have a quote here, and so the byte before the first that differs is in a member.
            let skipped = old.document.member_around(old.object, old.at + same as u32 - 1) - old.at;
            (old.at, new.at) = (old.at + skipped, new.at + skipped);
        }
        let difference = match (old.member(), new.member()) {
            (None, None) => return Some(count),
            (Some((key, before)), Some((other, after)))
                if same_bytes(key.as_bytes(), other.as_bytes()) =>
            {
                old.pass(before);
                new.pass(after);
                if same_bytes(old.value(before), new.value(after)) {
                    continue;
                } else if old.document.has_key_from(old.object, key, old.at) {
                    return None;
                }
                (key, [Some(before.start), Some(after.start)])
            }
            (Some((key, before)), _) if new.lacks(key) => {
                old.pass(before);
                (key, [Some(before.start), None])
            }
            (_, Some((key, after))) if old.lacks(key) => {
                new.pass(after);
                (key, [None, Some(after.start)])
            }
            _ => return None,
        };
        *found.get_mut(count)? = difference;
        count += 1;
    }
}
