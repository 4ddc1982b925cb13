//! What differs between two sets of records.

mod json;
mod layout;
mod side_by_side;

use std::cmp::Reverse;
use std::ops::AddAssign;

use sareplay_core::{ChangeKind, Json, Patterns};
use serde::{Deserialize, Serialize};

pub(crate) use self::json::stored;
pub(crate) use self::layout::layout;
pub use self::layout::list;
use crate::document::Medium;
use crate::{Place, as_text, terminal};

/// What differs between two sets of records.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// What was compared.
    pub sides: Sides,
    /// How many records differ.
    pub records: Records,
    /// How they differ, by stage and then from the most common.
    pub groups: Vec<Group>,
    /// For each stage that is behind a difference, in how many records.
    pub by_stage: Vec<StageShare>,
    /// The fields whose values differ between two runs of the old chain, and so were not compared.
    pub noise: Vec<String>,
    /// Whether records were to pair by a key that none of those that differ has.
    pub is_key_missing: bool,
    /// The fields that were not compared, which examples leave out.
    #[doc(hidden)]
    pub ignored: Patterns,
    /// The name of each stage.
    #[doc(hidden)]
    pub stages: Vec<String>,
}

/// The two sides of a comparison.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sides {
    /// What a chain was given, and what it made.
    #[default]
    Input,
    /// What two chains made of one input.
    Chains,
    /// Two logs.
    Logs,
}

impl Changes {
    /// A table for a terminal: one line for each group, with its first example.
    pub fn to_text(&self) -> String {
        terminal::draw(&layout(self, None, Medium::Terminal))
    }

    /// Adds the changes in the records that follow, as another shard has them.
    #[doc(hidden)]
    pub fn absorb(&mut self, later: Changes) -> Result<(), &'static str> {
        if self.stages != later.stages {
            return Err("it is of another chain than those before it");
        }
        let place = |stage: Option<&String>, is_old: bool| {
            let mut stages = self.stages.iter();
            let is_it = |name| Some(name) == stage;
            (!is_old, if is_old { stages.position(is_it) } else { stages.rposition(is_it) })
        };
        let place_of = |group: &Group| place(group.stage.as_ref(), group.is_old_stage);
        self.records += later.records;
        self.groups.extend(later.groups);
        self.groups.sort_by_cached_key(|group| (place_of(group), group.path.clone(), group.kind));
        self.groups.dedup_by(|next, group| {
            let is_same = (place_of(next), &next.path, next.kind)
                == (place_of(group), &group.path, group.kind);
            if is_same {
                group.count += next.count;
                group.examples.append(&mut next.examples);
                group.examples.truncate(3);
                group.events = vec![Share::whole(group.count, &group.examples)];
            }
            is_same
        });
        self.groups.sort_by_key(|group| (place_of(group), Reverse(group.count)));

        self.by_stage.extend(later.by_stage);
        self.by_stage.sort_by_key(|share| place(Some(&share.stage), share.is_old));
        self.by_stage.dedup_by(|next, share| {
            let is_same = (&next.stage, next.is_old) == (&share.stage, share.is_old);
            share.records += if is_same { next.records } else { 0 };
            is_same
        });
        self.add_noise(later.noise);
        Ok(())
    }

    /// Names these `fields` as noise, and takes out the changes of their values. Such changes are
    /// only here if they were met before any noise in their field.
    #[doc(hidden)]
    pub fn add_noise(&mut self, fields: impl IntoIterator<Item = String>) {
        let Changes { noise, groups, by_stage, records, .. } = self;
        noise.extend(fields);
        noise.sort();
        noise.dedup();
        groups
            .retain(|it| it.kind != ChangeKind::Changed || noise.binary_search(&it.path).is_err());
        by_stage.retain(|share| groups.iter().any(|it| it.stage.as_ref() == Some(&share.stage)));
        let most = groups.iter().map(|group| group.count).sum();
        let noisy = records.changed.saturating_sub(most);
        (records.same, records.changed) = (records.same + noisy, records.changed - noisy);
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

    /// Counts a record that these `sides` have.
    #[doc(hidden)]
    #[inline]
    pub fn count(&mut self, sides: [bool; 2], is_changed: bool) {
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
pub struct Share {
    /// The event, or the type of records that have none.
    pub event: String,
    /// Its name on the new side, if that is another.
    pub renamed: Option<String>,
    /// In how many records.
    pub count: u64,
    /// The first few.
    pub examples: Vec<Example>,
}

impl Share {
    pub(crate) fn whole(count: u64, examples: &[Example]) -> Share {
        Share { event: String::new(), renamed: None, count, examples: examples.to_vec() }
    }
}

/// In how many records one stage is behind a difference.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct StageShare {
    /// Its name.
    pub stage: String,
    /// Whether it is of the old one of two chains.
    #[serde(rename = "old", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_old: bool,
    /// How many.
    pub records: u64,
}

/// The stage behind the difference in one field.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Blame {
    /// The field.
    pub path: String,
    /// The stage's name.
    pub stage: String,
    /// Whether it is of the old one of two chains.
    pub is_old: bool,
}

/// One difference, and where to find it.
#[derive(Clone, Debug, Deserialize, Serialize)]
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
    /// The stage behind each difference between those.
    pub blame: Vec<Blame>,
}
