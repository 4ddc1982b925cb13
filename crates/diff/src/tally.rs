//! Counts differences in groups, in bounded memory.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hasher};
use std::io::Write;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use sareplay_core::{Change, ChangeKind, Difference, Json, Origin, StageId, Value};
use sareplay_engine::Error;
use sareplay_parser::same_bytes;
use sareplay_report::changes::{Blame, Changes, Example, Group, Records, Share, StageShare, list};
use sareplay_report::{Earliest, MAX_EXAMPLE_LEN, bounded_pair};
use serde::{Deserialize, Serialize};

use crate::Lens;

/// Keys that hold data, such as IDs, would make a group for every record.
const MAX_GROUPS: usize = 5_000;
/// The most fields of one example whose stages are kept.
const MAX_BLAMED: usize = 50;
const OTHER_FIELDS: &str = "(other fields)";
const OTHER_EVENTS: &str = "(other events)";

/// The record, or pair of records, that a difference is in. Most of this is seldom asked for.
pub trait Subject {
    /// Orders subjects as their inputs are ordered.
    fn rank(&self) -> u64;
    /// Where it is and, if that is elsewhere, where its new side is.
    fn origins(&self) -> (Origin<'_>, Option<Origin<'_>>);
    /// A top-level field, on each side.
    fn field(&self, key: &str) -> [Option<Value<'_>>; 2];
    fn records(&self) -> [Option<Value<'_>>; 2];
    /// Reports all its differences whose stages are known.
    fn changes(&self, _: &Lens, _report: &mut dyn FnMut(Change<'_>)) {}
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
    /// For each stage, in how many records it is behind a difference.
    by_stage: Vec<u64>,
    /// The number of the record at hand, and for each stage that of the last which it has in its count.
    #[serde(skip)]
    record: u64,
    #[serde(skip)]
    last_records: Vec<u64>,
    /// The fields whose values differ between two runs of the old chain.
    noise: BTreeSet<String>,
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
    /// Its name on the new side, or nothing if that is the same.
    renamed: String,
    count: u64,
    examples: Earliest<Example>,
}

#[derive(Clone, Copy)]
struct Key<'a> {
    path: &'a str,
    kind: ChangeKind,
    stage: Option<StageId>,
    event: &'a str,
    renamed: &'a str,
}

impl Key<'_> {
    #[inline]
    fn hash(self) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        hasher.write(self.path.as_bytes());
        if !self.event.is_empty() {
            hasher.write(self.event.as_bytes());
            hasher.write(self.renamed.as_bytes());
        }
        hasher.finish()
    }
}

impl Entry {
    #[inline]
    fn key(&self) -> Key<'_> {
        Key {
            path: &self.path,
            kind: self.kind,
            stage: self.stage,
            event: &self.event,
            renamed: &self.renamed,
        }
    }

    #[inline]
    fn is(&self, key: Key<'_>) -> bool {
        (self.kind, self.stage) == (key.kind, key.stage)
            && same_bytes(self.path.as_bytes(), key.path.as_bytes())
            && (self.event.len() + key.event.len() == 0
                || (&*self.event, &*self.renamed) == (key.event, key.renamed))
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
        let [event, renamed] =
            if lens.is_detailed { names(lens, subject) } else { Default::default() };
        let (path, kind) = (difference.path, difference.kind());
        let entry = self.entry(Key { path, kind, stage, event: &event, renamed: &renamed });
        entry.count += 1;
        entry.examples.offer(subject.rank(), || example(lens, subject, difference));
        if lens.lists(difference) {
            let is_first = self.last_listed.replace(subject.rank()) != Some(subject.rank());
            let (origins, stage) =
                (is_first.then(|| subject.origins()), (lens.name(stage), lens.is_old(stage)));
            list(origins, lens.shown(difference), stage, &mut self.listing);
        }
        if let Some(index) = stage.map(StageId::index) {
            if self.last_records.len() <= index {
                self.last_records.resize(index + 1, 0);
                self.by_stage.resize(index + 1, 0);
            }
            let last = std::mem::replace(&mut self.last_records[index], self.record);
            self.by_stage[index] += u64::from(last != self.record);
        }
        true
    }

    /// Says that the differences from here on are of another record.
    #[inline]
    pub fn next_record(&mut self) {
        self.record += 1;
    }

    /// Takes the field of a `change` between two runs of the old chain for noise.
    pub fn add_noise(&mut self, lens: &Lens, Change { difference, .. }: Change<'_>) {
        if self.noise.len() < MAX_GROUPS && !self.is_noise(difference) && !lens.hides(difference) {
            self.noise.insert(difference.path.to_owned());
        }
    }

    #[inline]
    pub fn is_noise(&self, difference: Difference<'_>) -> bool {
        self.noise.contains(difference.path) && difference.kind() == ChangeKind::Changed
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

    /// Moves here what `part` has counted. It keeps its groups, so counting on allocates nothing.
    pub fn absorb(&mut self, part: &mut Tally) {
        self.records += std::mem::take(&mut part.records);
        self.by_stage.resize(self.by_stage.len().max(part.by_stage.len()), 0);
        for (total, count) in self.by_stage.iter_mut().zip(&mut part.by_stage) {
            *total += std::mem::take(count);
        }
        let new_noise = Vec::from_iter(part.noise.difference(&self.noise).cloned());
        self.noise.extend(new_noise.into_iter().take(MAX_GROUPS - self.noise.len()));
        for position in part.counted.drain(..) {
            let from = &mut part.entries[position];
            let mut key = from.key();
            if self.entries.len() >= MAX_GROUPS && self.position(key).is_none() {
                key.event = if key.event.is_empty() { "" } else { OTHER_EVENTS };
                key.renamed = "";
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

    pub fn into_changes(mut self, lens: &Lens) -> Changes {
        fn group_of(entry: &Entry) -> (Option<StageId>, &str, ChangeKind) {
            (entry.stage, &entry.path, entry.kind)
        }
        let names = |entry: &Entry| (entry.event.clone(), entry.renamed.clone());
        self.entries
            .sort_by(|a, b| group_of(a).cmp(&group_of(b)).then_with(|| names(a).cmp(&names(b))));
        let groups = self.entries.chunk_by_mut(|a, b| group_of(a) == group_of(b));
        let mut groups =
            Vec::from_iter(groups.map(|entries| (entries[0].stage, group(lens, entries))));
        groups.sort_by_key(|(stage, group)| (*stage, Reverse(group.count)));
        let by_stage = (0..).map(StageId).zip(self.by_stage).filter(|&(_, records)| records > 0);
        let by_stage = by_stage.map(|(stage, records)| StageShare {
            stage: lens.stages[stage.index()].clone(),
            is_old: lens.is_old(Some(stage)),
            records,
        });
        let mut changes = Changes {
            records: self.records,
            groups: groups.into_iter().map(|(_, group)| group).collect(),
            by_stage: by_stage.collect(),
            ignored: lens.ignored.clone(),
            stages: lens.stages.clone(),
            ..Changes::default()
        };
        changes.add_noise(self.noise);
        changes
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
    fn insert(&mut self, key @ Key { path, kind, stage, event, renamed }: Key<'_>) -> usize {
        let Tally { entries, positions, .. } = self;
        let [path, event, renamed] = [path, event, renamed].map(String::from);
        entries.push(Entry {
            path,
            kind,
            stage,
            event,
            renamed,
            count: 0,
            examples: Earliest::default(),
        });
        let rehash = |&position: &usize| entries[position].key().hash();
        *positions.insert_unique(key.hash(), entries.len() - 1, rehash).get()
    }
}

/// The group of these `entries`, which differ only in their events.
fn group(lens: &Lens, entries: &mut [Entry]) -> Group {
    let (mut examples, mut events) = (Earliest::default(), Vec::new());
    for Entry { event, renamed, count, examples: own, .. } in &mut *entries {
        let renamed = Some(renamed.clone()).filter(|name| !name.is_empty());
        events.push(Share {
            event: event.clone(),
            renamed,
            count: *count,
            examples: own.clone().into_vec(),
        });
        examples.absorb(own);
    }
    let Entry { ref path, kind, stage, .. } = entries[0];
    Group {
        path: path.clone(),
        kind,
        stage: lens.name(stage).map(String::from),
        is_old_stage: lens.is_old(stage),
        count: events.iter().map(|share| share.count).sum(),
        examples: examples.into_vec(),
        events,
    }
}

/// The event of `subject`, or else its type, and its other name if the new side has one.
fn names<'a>(lens: &Lens, subject: &'a impl Subject) -> [Cow<'a, str>; 2] {
    let (events, types) = (subject.field("event"), OnceCell::new());
    // The name of an event may have an ID in it.
    let event = |side: usize| events[side].filter(|_| !lens.is_hidden[side]);
    let name = |side: usize| {
        let is_known = lens.hides_input() && event(1).is_some();
        let kind = || types.get_or_init(|| subject.field("type"))[side].filter(|_| !is_known);
        event(side).or_else(kind)?.as_str()
    };
    match [name(0), name(1)] {
        [Some(old), Some(new)] if old != new => [old, new],
        [old, new] => [old.or(new).unwrap_or_default(), Cow::default()],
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
    let mut blame = Vec::new();
    if old_record.is_some() && new_record.is_some() {
        subject.changes(lens, &mut |Change { difference, stage }| {
            let (path, is_old) = (difference.path.to_owned(), lens.is_old(Some(stage)));
            blame.push(Blame { path, stage: lens.stages[stage.index()].clone(), is_old });
        });
        blame.truncate(MAX_BLAMED);
    }
    let [before, after] = bounded_pair([difference.before, difference.after]);
    let (place, new_place) = (place.into(), new_place.map(Into::into));
    Example { place, new_place, before, after, old_record, new_record, blame }
}
