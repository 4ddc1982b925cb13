//! Records that share a `_track_id`, which the server may take for repeats.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use sareplay_core::{Value, View};
use sareplay_sensors::RepeatKey;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// How many records the server remembers.
pub const WINDOW: usize = 8000;

/// A record with a `_track_id`. Checkpoints store these, so their hashes must never change.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(from = "[u64; 3]", into = "[u64; 3]")]
pub struct Mark {
    /// A hash of the project and the `_track_id`.
    id: u64,
    user: u64,
    pub rank: u64,
}

impl Mark {
    #[inline]
    pub fn new(record: View<'_>, key: RepeatKey<'_>) -> Mark {
        let hash = |value: Option<Value<'_>>| value.map_or(0, |it| xxh3_64(it.json().as_bytes()));
        let id = xxh3_64_with_seed(key.track_id.json().as_bytes(), hash(key.project));
        Mark { id, user: hash(key.user), rank: record.rank() }
    }
}

impl From<[u64; 3]> for Mark {
    fn from([id, user, rank]: [u64; 3]) -> Mark {
        Mark { id, user, rank }
    }
}

impl From<Mark> for [u64; 3] {
    fn from(Mark { id, user, rank }: Mark) -> [u64; 3] {
        [id, user, rank]
    }
}

/// The last records, by `_track_id`.
#[derive(Default, Deserialize, Serialize)]
pub struct Repeats {
    /// From the oldest.
    recent: VecDeque<Mark>,
    /// The last record with each.
    #[serde(skip)]
    last: HashMap<u64, Mark>,
}

impl Repeats {
    /// Takes the next record, and says whether it repeats a recent one. These IDs are short and
    /// random, so unrelated records may share one; a copy also has its user or its source.
    #[inline]
    pub fn is_repeat(&mut self, mark: Mark) -> bool {
        if self.recent.len() == WINDOW
            && let Some(oldest) = self.recent.pop_front()
            && let Entry::Occupied(entry) = self.last.entry(oldest.id)
            && entry.get().rank == oldest.rank
        {
            entry.remove();
        }
        self.recent.push_back(mark);
        let last = self.last.insert(mark.id, mark);
        last.is_some_and(|last| last.user == mark.user || last.rank == mark.rank)
    }

    /// Remembers the last records of `later`, which come after all these.
    pub fn absorb(&mut self, later: Repeats) {
        later.recent.into_iter().for_each(|mark| _ = self.is_repeat(mark));
    }
}
