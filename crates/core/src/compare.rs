//! Compares two values field by field.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde::Serialize;

use crate::{Kind, Value, path};

/// How a field differs.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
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
    match (before, after) {
        (Some(before), Some(after)) if [before.kind(), after.kind()] == [Kind::Object; 2] => {
            if before.json() != after.json() {
                compare_members(before, after, path, report);
            }
        }
        _ if before == after => {}
        _ => report(Difference { path, before, after }),
    }
}

fn compare_members(
    before: Value<'_>,
    after: Value<'_>,
    path: &mut String,
    report: &mut dyn FnMut(Difference<'_>),
) {
    let mut before = before.members_by_key().into_iter().peekable();
    let mut after = after.members_by_key().into_iter().peekable();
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
        if old.map(Value::json) != new.map(Value::json) {
            path::push(path, &key);
            compare(old, new, path, report);
            path.truncate(parent_len);
        }
    }
}

impl<'a> Value<'a> {
    /// The members in key order. Of a repeated key the last one counts.
    fn members_by_key(self) -> Vec<(Cow<'a, str>, Value<'a>)> {
        let mut members: Vec<_> = self.members().collect();
        members.reverse();
        members.sort_by(|(left, _), (right, _)| left.cmp(right));
        members.dedup_by(|(earlier, _), (later, _)| earlier == later);
        members
    }
}
