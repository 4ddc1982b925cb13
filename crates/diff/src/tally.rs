//! Counts differences in groups, in bounded memory.

use std::cmp::Reverse;
use std::hash::{BuildHasher, Hasher};
use std::io::Write;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use sareplay_core::reject::Reject;
use sareplay_core::{ChangeKind, Difference, Json, Origin, StageId, Value};
use sareplay_engine::Error;
use sareplay_parser::same_bytes;
use sareplay_report::{Earliest, MAX_EXAMPLE_LEN, bounded};
use serde::{Deserialize, Serialize};

use crate::{Example, Group, Lens, Records, Refusal, Report, Share, text};

const REFUSALS: usize = 100;
/// Keys that hold data, such as IDs, would make a group for every record.
const MAX_GROUPS: usize = 5_000;
const OTHER_FIELDS: &str = "(other fields)";
const OTHER_EVENTS: &str = "(other events)";

/// The record, or pair of records, that a difference is in. Most of this is seldom asked for.
pub trait Subject {
    /// Orders subjects as their inputs are ordered.
    fn rank(&self) -> u64;
    /// Where it is and, if that is elsewhere, where its new side is.
    fn origins(&self) -> (Origin<'_>, Option<Origin<'_>>);
    /// A top-level field, of the old side if there is one.
    fn field(&self, key: &str) -> Option<Value<'_>>;
    fn records(&self) -> [Option<Value<'_>>; 2];
}

/// Checkpoints store it.
#[derive(Default, Deserialize, Serialize)]
pub struct Tally {
    pub records: Records,
    /// The record-by-record view, until it is taken.
    #[serde(skip)]
    listing: String,
    #[serde(skip)]
    last_listed: Option<u64>,
    refusals: Vec<Refusal>,
    entries: Vec<Entry>,
    #[serde(skip)]
    positions: HashTable<usize>,
    /// The entries with a count, in the order in which they got it.
    #[serde(skip)]
    counted: Vec<usize>,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    path: String,
    kind: ChangeKind,
    stage: Option<StageId>,
    event: String,
    count: u64,
    examples: Earliest<Example>,
}

#[derive(Clone, Copy)]
struct Key<'a> {
    path: &'a str,
    kind: ChangeKind,
    stage: Option<StageId>,
    event: &'a str,
}

impl Key<'_> {
    #[inline]
    fn hash(self) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        hasher.write(self.path.as_bytes());
        if !self.event.is_empty() {
            hasher.write(self.event.as_bytes());
        }
        hasher.finish()
    }
}

impl Entry {
    #[inline]
    fn key(&self) -> Key<'_> {
        Key { path: &self.path, kind: self.kind, stage: self.stage, event: &self.event }
    }

    #[inline]
    fn is(&self, key: Key<'_>) -> bool {
        (self.kind, self.stage) == (key.kind, key.stage)
            && same_bytes(self.path.as_bytes(), key.path.as_bytes())
            && (self.event.len() + key.event.len() == 0 || self.event == key.event)
    }
}

impl Tally {
    /// Counts one difference, and says so, unless `lens` hides it.
    #[inline]
    pub fn count(
        &mut self,
        lens: &Lens,
        subject: &impl Subject,
        difference: Difference<'_>,
        stage: Option<StageId>,
    ) -> bool {
        if lens.hides(difference) {
            return false;
        }
        let difference = Difference { path: lens.shown_path(difference, stage), ..difference };
        // The name of an event may have an ID in it.
        let event = || subject.field("event").filter(|_| !lens.hides_input());
        let named = || event().or_else(|| subject.field("type"))?.as_str();
        let event = lens.is_detailed.then(named).flatten().unwrap_or_default();
        let entry = self.entry(Key {
            path: difference.path,
            kind: difference.kind(),
            stage,
            event: &event,
        });
        entry.count += 1;
        entry.examples.offer(subject.rank(), || example(lens, subject, difference));
        if lens.lists(difference) {
            let is_first = self.last_listed.replace(subject.rank()) != Some(subject.rank());
            let stage = text::stage_label(lens.name(stage), lens.is_old(stage));
            text::list(
                is_first.then(|| subject.origins()),
                lens.shown(difference),
                &stage,
                &mut self.listing,
            );
        }
        true
    }

    /// How many groups have a count.
    pub fn groups(&self) -> usize {
        self.counted.len()
    }

    pub fn flush_listing(&mut self, out: &mut dyn Write) -> Result<(), Error> {
        let written = out.write_all(self.listing.as_bytes());
        self.listing.clear();
        written.map_err(|cause| Error::write("the list of records", cause))
    }

    /// Keeps the first few rejects, which must come in order.
    pub fn note<'a>(&mut self, lens: &Lens, rejects: impl Iterator<Item = Reject<'a>>) {
        let room = REFUSALS - self.refusals.len();
        self.refusals.extend(rejects.take(room).map(|reject| {
            let raw = reject.raw().filter(|_| !lens.is_hidden[0]).unwrap_or_default();
            Refusal {
                place: reject.origin.into(),
                stage: lens.name(reject.stage),
                reason: reject.shown_reason(lens.is_hidden[0]).into_owned(),
                start: String::from_utf8_lossy(&raw[..raw.len().min(MAX_EXAMPLE_LEN)]).into_owned(),
            }
        }));
    }

    /// Moves here what `part` has counted. It keeps its groups, so counting on allocates nothing.
    pub fn absorb(&mut self, part: &mut Tally) {
        self.records += std::mem::take(&mut part.records);
        for position in part.counted.drain(..) {
            let from = &mut part.entries[position];
            let mut key = from.key();
            if self.entries.len() >= MAX_GROUPS && self.position(key).is_none() {
                key.event = if key.event.is_empty() { "" } else { OTHER_EVENTS };
                let is_full = key.event.is_empty() || self.entries.len() >= 2 * MAX_GROUPS;
                if is_full && !key.path.is_empty() && self.position(key).is_none() {
                    key.path = OTHER_FIELDS;
                }
            }
            let into = self.entry(key);
            into.count += std::mem::take(&mut from.count);
            into.examples.absorb(&mut from.examples);
        }
        if part.entries.len() > MAX_GROUPS {
            *part = Tally::default();
        }
    }

    /// Finds its groups again, after it has been deserialized.
    pub fn reindex(&mut self) {
        let Tally { entries, positions, .. } = self;
        let hash = |&position: &usize| entries[position].key().hash();
        for position in 0..entries.len() {
            positions.insert_unique(hash(&position), position, hash);
        }
    }

    pub fn into_report(mut self, lens: &Lens) -> Report {
        fn group_of(entry: &Entry) -> (Option<StageId>, &str, ChangeKind) {
            (entry.stage, &entry.path, entry.kind)
        }
        self.entries.sort_by(|a, b| group_of(a).cmp(&group_of(b)).then(a.event.cmp(&b.event)));
        let mut groups = Vec::from_iter(
            self.entries.chunk_by_mut(|a, b| group_of(a) == group_of(b)).map(|entries| {
                let (mut examples, mut events) = (Earliest::default(), Vec::new());
                for Entry { event, count, examples: own, .. } in &mut *entries {
                    events.push(Share {
                        event: event.clone(),
                        count: *count,
                        examples: own.clone().into_vec(),
                    });
                    examples.absorb(own);
                }
                let Entry { ref path, kind, stage, .. } = entries[0];
                let (count, examples) =
                    (events.iter().map(|share| share.count).sum(), examples.into_vec());
                let (name, is_old_stage) = (lens.name(stage), lens.is_old(stage));
                (
                    stage,
                    Group {
                        path: path.clone(),
                        kind,
                        stage: name,
                        is_old_stage,
                        count,
                        examples,
                        events,
                    },
                )
            }),
        );
        groups.sort_by_key(|(stage, group)| (*stage, Reverse(group.count)));
        let groups = groups.into_iter().map(|(_, group)| group).collect();
        Report {
            records: self.records,
            groups,
            refusals: self.refusals,
            is_key_missing: false,
            ignored: lens.ignored.clone(),
            stages: lens.stages.clone(),
        }
    }

    #[inline]
    fn position(&self, key: Key<'_>) -> Option<usize> {
        self.positions.find(key.hash(), |&position| self.entries[position].is(key)).copied()
    }

    #[inline]
    fn entry(&mut self, key: Key<'_>) -> &mut Entry {
        let position = self.position(key).unwrap_or_else(|| self.insert(key));
        if self.entries[position].count == 0 {
            self.counted.push(position);
        }
        &mut self.entries[position]
    }

    #[cold]
    fn insert(&mut self, key @ Key { path, kind, stage, event }: Key<'_>) -> usize {
        let Tally { entries, positions, .. } = self;
        let (path, event) = (path.to_owned(), event.to_owned());
        entries.push(Entry { path, kind, stage, event, count: 0, examples: Earliest::default() });
        let rehash = |&position: &usize| entries[position].key().hash();
        *positions.insert_unique(key.hash(), entries.len() - 1, rehash).get()
    }
}

#[cold]
fn example(lens: &Lens, subject: &dyn Subject, difference: Difference<'_>) -> Example {
    let ((place, new_place), difference) = (subject.origins(), lens.shown(difference));
    let records = if lens.is_detailed && !difference.path.is_empty() && !lens.is_hidden[0] {
        subject.records()
    } else {
        [None; 2]
    };
    let [old_record, new_record] = records
        .map(|record| record.filter(|it| it.json().len() <= 4 * MAX_EXAMPLE_LEN).map(Json::from));
    Example {
        place: place.into(),
        new_place: new_place.map(Into::into),
        before: difference.before.map(bounded),
        after: difference.after.map(bounded),
        old_record,
        new_record,
    }
}
