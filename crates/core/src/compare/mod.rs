//! Compares two values field by field.

mod cursor;
mod stretches;

use std::borrow::Cow;
use std::cmp::Ordering;

use sareplay_parser::same_bytes;
use serde::Serialize;

pub use self::stretches::Differences;
use crate::object::Indexed;
use crate::{Value, path};

/// How a field differs.
#[derive(
    Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, serde::Deserialize, Serialize,
)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// It was not there before.
    Added,
    /// It has another value of the same JSON type.
    Changed,
    /// It has a value of another JSON type.
    Retyped,
    /// It is no longer there.
    Removed,
}

/// One field that differs.
#[derive(Clone, Copy, Debug)]
pub struct Difference<'a> {
    /// The field, or the empty path for a whole record.
    pub path: &'a str,
    /// What it was, if it was there.
    pub before: Option<Value<'a>>,
    /// What it is, if it is there.
    pub after: Option<Value<'a>>,
}

impl Difference<'_> {
    /// How the field differs.
    #[inline]
    pub fn kind(&self) -> ChangeKind {
        match (self.before, self.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            (Some(before), Some(after)) if before.kind() == after.kind() => ChangeKind::Changed,
            _ => ChangeKind::Retyped,
        }
    }
}

/// Reports each field that differs between two values of the field at `path`, which is left as it
/// was. Objects are compared member by member, and arrays as wholes.
pub fn compare(
    before: Option<Value<'_>>,
    after: Option<Value<'_>>,
    path: &mut String,
    report: &mut dyn FnMut(Difference<'_>),
) {
    compare_indexed(before.map(Indexed::from), after.map(Indexed::from), path, report);
}

pub(crate) fn compare_indexed(
    before: Option<Indexed<'_>>,
    after: Option<Indexed<'_>>,
    path: &mut String,
    report: &mut dyn FnMut(Difference<'_>),
) {
    if let Some((before, after)) = before.zip(after).filter(|(a, b)| a.is_object() && b.is_object())
    {
        if before.value.json() != after.value.json() {
            compare_members(before, after, path, report);
        }
        return;
    }
    let (before, after) = (before.map(|it| it.value), after.map(|it| it.value));
    if before != after {
        report(Difference { path, before, after });
    }
}

type Member<'a> = (Cow<'a, str>, Indexed<'a>);

fn compare_members(
    before: Indexed<'_>,
    after: Indexed<'_>,
    path: &mut String,
    report: &mut dyn FnMut(Difference<'_>),
) {
    let (mut before, mut after) = (members(before), members(after));
    set_aside_twins(&mut before, &mut after);
    let mut before = by_key(before).into_iter().peekable();
    let mut after = by_key(after).into_iter().peekable();
    let parent_len = path.len();
    loop {
        let order = match (before.peek(), after.peek()) {
            (Some((left, _)), Some((right, _))) => left.cmp(right),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        };
        let (old_key, old) = before.next_if(|_| order.is_le()).unzip();
        let (new_key, new) = after.next_if(|_| order.is_ge()).unzip();
        let Some(key) = old_key.or(new_key) else { return };
        if old.map(|old| old.value.json()) != new.map(|new| new.value.json()) {
            path::push(path, &key);
            compare_indexed(old, new, path, report);
            path.truncate(parent_len);
        }
    }
}

fn members(object: Indexed<'_>) -> Vec<Member<'_>> {
    let mut members = Vec::with_capacity(16);
    object.for_each_member(
        #[inline(always)]
        |key, member| members.push((key, member)),
    );
    members
}

/// Takes out the members that both lists start or end with, which spares them the sorting. That is
/// safe unless one of them shares its key with a member in between.
fn set_aside_twins(before: &mut Vec<Member<'_>>, after: &mut Vec<Member<'_>>) {
    let is_twin = |(left, right): &(&Member<'_>, &Member<'_>)| {
        same_bytes(left.0.as_bytes(), right.0.as_bytes())
            && same_bytes(left.1.value.json().as_bytes(), right.1.value.json().as_bytes())
    };
    let head = before.iter().zip(&*after).take_while(is_twin).count();
    let tail =
        before[head..].iter().rev().zip(after[head..].iter().rev()).take_while(is_twin).count();
    let (old, new) = (head..before.len() - tail, head..after.len() - tail);
    let twins = || before[..head].iter().chain(&before[old.end..]);
    let is_repeated = |(key, _): &Member<'_>| {
        twins().any(|(twin, _)| same_bytes(twin.as_bytes(), key.as_bytes()))
    };
    if old.len() + new.len() <= 16
        && !before[old.clone()].iter().chain(&after[new.clone()]).any(is_repeated)
    {
        before.truncate(old.end);
        before.drain(..head);
        after.truncate(new.end);
        after.drain(..head);
    }
}

/// Sorts `members` by key. Of a repeated key the last one counts.
fn by_key<T>(mut members: Vec<(Cow<'_, str>, T)>) -> Vec<(Cow<'_, str>, T)> {
    members.reverse();
    members.sort_by(|(left, _), (right, _)| left.cmp(right));
    members.dedup_by(|(earlier, _), (later, _)| earlier == later);
    members
}

impl<'a> Value<'a> {
    /// The members of an object in key order. Of a repeated key the last one counts.
    pub fn members_by_key(self) -> Vec<(Cow<'a, str>, Value<'a>)> {
        by_key(self.members().collect())
    }
}
