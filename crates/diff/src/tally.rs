//! Counts differences in groups, in bounded memory.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use sareplay_core::{ChangeKind, Difference, Json, Origin, StageId, Value};
use sareplay_parser::same_bytes;

use crate::{Example, Group, Records, Report};

const EXAMPLES: usize = 3;
/// Keys that hold data, such as IDs, would make a group for every record.
const MAX_GROUPS: usize = 5_000;
const OTHER_FIELDS: &str = "(other fields)";
/// A longer value is shown by its start.
const MAX_EXAMPLE_LEN: usize = 4 << 10;

#[derive(Default)]
pub struct Tally {
    pub records: Records,
    entries: Vec<Entry>,
    positions: HashTable<usize>,
    /// The entries with a count, in the order in which they got it.
    counted: Vec<usize>,
}

struct Entry {
    path: String,
    kind: ChangeKind,
    stage: Option<StageId>,
    count: u64,
    examples: Vec<Example>,
    /// With those that have been moved to another tally.
    examples_taken: usize,
}

type Key<'a> = (&'a str, ChangeKind, Option<StageId>);

impl Entry {
    #[inline]
    fn key(&self) -> Key<'_> {
        (&self.path, self.kind, self.stage)
    }
}

#[inline]
fn hash((path, ..): Key<'_>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(path.as_bytes());
    hasher.finish()
}

impl Tally {
    /// Counts one difference. `origin` is asked only if it is to be an example.
    #[inline]
    pub fn count<'a>(
        &mut self,
        difference: Difference<'_>,
        stage: Option<StageId>,
        origin: impl FnOnce() -> Origin<'a>,
    ) {
        let entry = self.entry((difference.path, difference.kind(), stage));
        entry.count += 1;
        if entry.examples_taken < EXAMPLES {
            entry.examples_taken += 1;
            entry.examples.push(example(difference, origin()));
        }
    }

    /// Moves here what `later` has counted, which must come after all that is here. It keeps its
    /// groups, so counting on in it allocates nothing.
    pub fn absorb(&mut self, later: &mut Tally) {
        self.records += std::mem::take(&mut later.records);
        for position in later.counted.drain(..) {
            let from = &mut later.entries[position];
            let mut key = from.key();
            if self.entries.len() >= MAX_GROUPS && !key.0.is_empty() && self.position(key).is_none()
            {
                key.0 = OTHER_FIELDS;
            }
            let into = self.entry(key);
            into.count += std::mem::take(&mut from.count);
            let room = EXAMPLES - into.examples.len();
            into.examples.extend(from.examples.drain(..).take(room));
        }
        if later.entries.len() > MAX_GROUPS {
            *later = Tally::default();
        }
    }

    pub fn into_report(mut self, stages: &[String]) -> Report {
        let order = |entry: &Entry| (entry.stage, std::cmp::Reverse(entry.count));
        self.entries.sort_by(|a, b| order(a).cmp(&order(b)).then_with(|| a.key().cmp(&b.key())));
        let groups = self.entries.into_iter().map(|entry| Group {
            stage: entry.stage.map(|stage| stages[stage.index()].clone()),
            path: entry.path,
            kind: entry.kind,
            count: entry.count,
            examples: entry.examples,
        });
        Report { records: self.records, groups: groups.collect() }
    }

    #[inline]
    fn position(&self, key: Key<'_>) -> Option<usize> {
        let is_match = |&position: &usize| {
            let Entry { path, kind, stage, .. } = &self.entries[position];
            (*kind, *stage) == (key.1, key.2) && same_bytes(path.as_bytes(), key.0.as_bytes())
        };
        self.positions.find(hash(key), is_match).copied()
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
    fn insert(&mut self, key @ (path, kind, stage): Key<'_>) -> usize {
        let Tally { entries, positions, .. } = self;
        let (path, examples) = (path.to_owned(), Vec::new());
        entries.push(Entry { path, kind, stage, count: 0, examples, examples_taken: 0 });
        let rehash = |&position: &usize| hash(entries[position].key());
        *positions.insert_unique(hash(key), entries.len() - 1, rehash).get()
    }
}

#[cold]
fn example(difference: Difference<'_>, origin: Origin<'_>) -> Example {
    Example {
        file: origin.file.to_owned(),
        line: origin.line,
        before: difference.before.map(bounded),
        after: difference.after.map(bounded),
    }
}

fn bounded(value: Value<'_>) -> Json {
    if value.json().len() <= MAX_EXAMPLE_LEN {
        return value.into();
    }
    let start: String = value.json().chars().take(200).collect();
    Json::new(format!("{start}… ({} bytes)", value.json().len())).expect("any text is JSON")
}
