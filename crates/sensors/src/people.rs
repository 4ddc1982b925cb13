//! Which IDs are one person's, so that a delivery can keep each person's records in order.

use std::sync::{Mutex, MutexGuard, PoisonError};

use sareplay_core::{Kind, Record, Value, View};
use xxhash_rust::xxh3::xxh3_64;

/// IDs are hashed to this many slots, which bounds the memory at 32 MB. Two that share a slot count
/// as one person's, which costs a delivery some of its speed and none of its order.
const SLOTS: usize = 1 << 23;

/// A record has one of these. The last two are where schema records have theirs.
const OWNERS: [&str; 4] = ["distinct_id", "item_id", "properties.distinct_id", "id"];
const ALIASES: [&str; 3] = ["original_id", "anonymous_id", "login_id"];
const IDENTITIES: [&str; 2] = ["identities", "properties.identities"];

/// The links between IDs that a run has met. One thread may add to them while others ask.
#[derive(Default)]
pub struct People(Mutex<Links>);

/// A union-find forest: for each slot its parent, or 0 if it is a root. Empty until the first link.
#[derive(Default)]
struct Links(Vec<u32>);

impl People {
    /// Links all the IDs of `record`, as a signup, a binding or a client's `identities` does.
    pub fn meet(&self, record: &Record<'_>) {
        let identities = IDENTITIES.iter().filter_map(|path| record.value(path));
        let aliases = ALIASES.iter().filter_map(|path| record.value(path));
        let aliases = aliases.chain(identities.flat_map(Value::members).map(|(_, id)| id));
        let mut aliases = aliases.filter_map(slot).peekable();
        if let Some(&first) = aliases.peek() {
            let (owner, mut links) = (owner(|path| record.value(path)), self.links());
            aliases.chain(owner).for_each(|alias| links.join(first, alias));
        }
    }

    /// For each record a number that all of its person's have, or `None` if it is nobody's.
    pub fn of(&self, records: &[View<'_>]) -> Vec<Option<u32>> {
        let mut owners = Vec::from_iter(records.iter().map(|it| owner(|path| it.value(path))));
        self.update(owners.iter_mut().flatten());
        owners
    }

    /// Brings such `numbers` up to date with the links that have been met since.
    pub fn update<'a>(&self, numbers: impl Iterator<Item = &'a mut u32>) {
        let mut links = self.links();
        numbers.for_each(|slot| *slot = links.root(*slot));
    }

    /// The links, for a checkpoint: each slot that has a parent, and that parent.
    pub fn save(&self) -> Vec<u8> {
        let links = self.links();
        let linked = (0_u32..).zip(&links.0).filter(|&(_, &parent)| parent != 0);
        linked.flat_map(|(slot, &parent)| [slot, parent]).flat_map(u32::to_le_bytes).collect()
    }

    /// Takes back what [`People::save`] gave.
    pub fn restore(&self, saved: &[u8]) {
        let mut links = self.links();
        for pair in saved.as_chunks::<4>().0.as_chunks::<2>().0 {
            let [slot, parent] = pair.map(|bytes| to_slot(u32::from_le_bytes(bytes).into()));
            links.join(slot, parent);
        }
    }

    fn links(&self) -> MutexGuard<'_, Links> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Links {
    fn root(&mut self, mut slot: u32) -> u32 {
        while let Some(&parent @ 1..) = self.0.get(slot as usize) {
            if let grandparent @ 1.. = self.0[parent as usize] {
                self.0[slot as usize] = grandparent;
            }
            slot = parent;
        }
        slot
    }

    fn join(&mut self, one: u32, other: u32) {
        let (one, other) = (self.root(one), self.root(other));
        if one != other {
            if self.0.is_empty() {
                self.0 = vec![0; SLOTS];
            }
            self.0[one.max(other) as usize] = one.min(other);
        }
    }
}

fn owner<'a>(value: impl Fn(&str) -> Option<Value<'a>>) -> Option<u32> {
    OWNERS.into_iter().find_map(|path| value(path).and_then(slot))
}

/// Checkpoints store these, so they must never change.
fn slot(id: Value<'_>) -> Option<u32> {
    let text = id.as_str().unwrap_or(id.json().into());
    // A server SDK writes an identity as a `distinct_id` in the form `name+value`.
    let value = text.rsplit('+').next().filter(|value| !value.is_empty()).unwrap_or(&text);
    (id.kind() != Kind::Null && !text.is_empty()).then(|| to_slot(xxh3_64(value.as_bytes())))
}

fn to_slot(hash: u64) -> u32 {
    (hash % SLOTS as u64).max(1) as u32
}
