use std::ops::AddAssign;

use sareplay_core::{ChangeKind, Json, Patterns};
use sareplay_report::{Place, as_text};
use serde::{Deserialize, Serialize};

/// What differs between two sets of records.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many records differ.
    pub records: Records,
    /// How they differ, by stage and then from the most common.
    pub groups: Vec<Group>,
    /// The first hundred rejects.
    pub refusals: Vec<Refusal>,
    /// Whether records were to pair by a key that none of those that differ has.
    pub is_key_missing: bool,
    /// The fields that were not compared, which examples leave out.
    pub(crate) ignored: Patterns,
    /// The name of each stage.
    pub(crate) stages: Vec<String>,
}

impl Report {
    /// Adds the report on the records that follow, as another shard's does.
    pub fn absorb(&mut self, later: Report) -> Result<(), &'static str> {
        if self.stages != later.stages {
            return Err("it is of another chain than those before it");
        }
        let place = |group: &Group| {
            (
                !group.is_old_stage,
                self.stages.iter().position(|it| Some(it) == group.stage.as_ref()),
            )
        };
        self.records += later.records;
        self.groups.extend(later.groups);
        self.groups.sort_by_cached_key(|group| (place(group), group.path.clone(), group.kind));
        self.groups.dedup_by(|next, group| {
            let is_same =
                (place(next), &next.path, next.kind) == (place(group), &group.path, group.kind);
            if is_same {
                group.count += next.count;
                group.examples.append(&mut next.examples);
                group.examples.truncate(3);
                group.events = vec![Share::whole(group.count, &group.examples)];
            }
            is_same
        });
        self.groups.sort_by_key(|group| (place(group), std::cmp::Reverse(group.count)));
        Ok(())
    }
}

/// Records by what became of them.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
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

impl Records {
    /// Whether anything differs.
    pub fn differ(&self) -> bool {
        self.changed + self.added + self.removed > 0
    }

    pub(crate) fn count(&mut self, sides: [bool; 2], is_changed: bool) {
        *match sides {
            [true, true] if is_changed => &mut self.changed,
            [true, true] => &mut self.same,
            [true, false] => &mut self.removed,
            [false, _] => &mut self.added,
        } += 1;
    }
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
    /// Whether that stage is of the old one of two chains.
    pub is_old_stage: bool,
    /// In how many records.
    pub count: u64,
    /// The first few.
    pub examples: Vec<Example>,
    /// The same by event. Unless the lens was detailed, there is one share with no name.
    pub events: Vec<Share>,
}

/// The part of a [`Group`] that is in the records of one event.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Share {
    /// The event, or the type of records that have none.
    pub event: String,
    /// In how many records.
    pub count: u64,
    /// The first few.
    pub examples: Vec<Example>,
}

impl Share {
    pub(crate) fn whole(count: u64, examples: &[Example]) -> Share {
        Share { event: String::new(), count, examples: examples.to_vec() }
    }
}

/// A reject, as a report shows it.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// Where it was read.
    pub place: Place,
    /// The stage that rejected it, unless it could not be read.
    pub stage: Option<String>,
    /// Why.
    pub reason: String,
    /// The start of its text.
    pub start: String,
}

/// One difference, and where to find it.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// Where the record is. Of two logs it is the old one's, unless only the new one has it.
    pub place: Place,
    /// Where the record is in the new one of two logs, if both have it.
    pub new_place: Option<Place>,
    /// The old value, if there was one.
    #[serde(with = "as_text")]
    pub before: Option<Json>,
    /// The new value, if there is one.
    #[serde(with = "as_text")]
    pub after: Option<Json>,
    /// The old record, if the report is detailed and the record not very large.
    #[serde(with = "as_text")]
    pub old_record: Option<Json>,
    /// The same for the new one.
    #[serde(with = "as_text")]
    pub new_record: Option<Json>,
}
