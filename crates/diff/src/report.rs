use std::ops::AddAssign;

use sareplay_core::{ChangeKind, Json};
use serde::Serialize;

/// What differs between two sets of records.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many records differ.
    pub records: Records,
    /// How they differ, by stage and then from the most common.
    pub groups: Vec<Group>,
}

/// Records by what became of them.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Records {
    /// On both sides, and equal.
    pub same: u64,
    /// On both sides, and not equal.
    pub changed: u64,
    /// Only on the new side.
    pub added: u64,
    /// Only on the old side.
    pub removed: u64,
    /// Not compared, because they were rejected.
    pub rejected: u64,
}

impl AddAssign for Records {
    fn add_assign(&mut self, other: Records) {
        self.same += other.same;
        self.changed += other.changed;
        self.added += other.added;
        self.removed += other.removed;
        self.rejected += other.rejected;
    }
}

/// All the differences of one kind that one stage made to one field.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// The field, or the empty path for whole records.
    pub path: String,
    /// How it differs.
    pub kind: ChangeKind,
    /// The stage that is behind it, if that is known.
    pub stage: Option<String>,
    /// In how many records.
    pub count: u64,
    /// The first few.
    pub examples: Vec<Example>,
}

/// One difference, and where to find it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Example {
    /// The input that has the record.
    pub file: String,
    /// The record's line.
    pub line: u64,
    /// The old value, if there was one.
    pub before: Option<Json>,
    /// The new value, if there is one.
    pub after: Option<Json>,
}
