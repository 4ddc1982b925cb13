//! Records that share a `_track_id`, which the server may take for repeats.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use sareplay_core::{Value, View};
use sareplay_sensors::RepeatKey;

/// How many records the server remembers.
const WINDOW: usize = 8000;

/// A record with a `_track_id`.
pub struct Mark {
    /// Its place among the records of its chunk.
    pub index: usize,
    /// A hash of the project and the `_track_id`.
    id: u64,
    user: u64,
    rank: u64,
}

impl Mark {
    #[inline]
    pub fn new(index: usize, record: View<'_>, key: RepeatKey<'_>) -> Mark {
        let hasher = FixedState::default();
        let id = hasher.hash_one((key.project.map(Value::json), key.track_id.json()));
        Mark { index, id, user: hasher.hash_one(key.user.map(Value::json)), rank: record.rank() }
    }
}

/// The last records, by `_track_id`.
#[derive(Default)]
pub struct Repeats {
    /// The user and the rank of the last record with each.
    last: HashMap<u64, (u64, u64)>,
    /// Each and that rank, from the oldest.
    order: VecDeque<(u64, u64)>,
}

impl Repeats {
    /// Takes the next record, and says whether it repeats a recent one. These IDs are short and
    /// random, so unrelated records may share one; a copy also has its user or its source.
    pub fn is_repeat(&mut self, &Mark { id, user, rank, .. }: &Mark) -> bool {
        if self.order.len() == WINDOW
            && let Some((oldest, of_rank)) = self.order.pop_front()
            && let Entry::Occupied(entry) = self.last.entry(oldest)
            && entry.get().1 == of_rank
        {
            entry.remove();
        }
        self.order.push_back((id, rank));
        self.last.insert(id, (user, rank)).is_some_and(|last| last.0 == user || last.1 == rank)
    }
}
