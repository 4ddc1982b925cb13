//! Sorts the values of a chunk by event and field. A loop over one such *column* meets values of
//! one shape, which a processor predicts far better than those of a whole record.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use sareplay_core::{Indexed, Kind, Path, Value, View};
use sareplay_parser::same_bytes;
use sareplay_sensors::epoch_milliseconds;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const NONE: u32 = u32::MAX;

/// The `type`, `event` and `item_type` of some records, and their value of the field that splits
/// the profile.
pub type Label<'a> = [Option<Value<'a>>; 4];

pub struct Column<'a> {
    /// The same in every chunk.
    pub id: u64,
    pub name: Name<'a>,
    pub cells: BumpVec<'a, Cell<'a>>,
    /// The column of the value that last came after one of this, which spares most a look-up.
    follower: u32,
}

pub enum Name<'a> {
    /// Its cells are whole records.
    Event(&'a Label<'a>),
    Field {
        parent: u32,
        key: &'a str,
    },
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub value: Value<'a>,
    /// The index of its record in the chunk.
    pub record: u32,
}

pub struct Columns<'a> {
    /// In the order of their first values.
    pub list: BumpVec<'a, Column<'a>>,
    /// For each record, its `time` in milliseconds since the epoch.
    pub times: Vec<Option<i64>>,
    arena: &'a Bump,
    /// Each with the hash of its name.
    indexes: HashTable<(u32, u32)>,
    last: u32,
    top: Vec<(&'a str, Indexed<'a>)>,
    has_repeated_key: bool,
}

impl<'a> Columns<'a> {
    /// It has room for some more than the `expected` number.
    pub fn new(arena: &'a Bump, expected: usize) -> Columns<'a> {
        Columns {
            list: BumpVec::with_capacity_in(expected * 5 / 4, arena),
            times: Vec::new(),
            arena,
            indexes: HashTable::with_capacity(expected * 5 / 4),
            last: 0,
            top: Vec::new(),
            has_repeated_key: false,
        }
    }

    pub fn add(&mut self, view: View<'a>, by: Option<&Path>) {
        let (whole, record) = (view.indexed(), self.times.len() as u32);
        let (mut label, mut time) = ([None, None, None, by.and_then(|by| view.value(by))], None);
        let (mut top, arena) = (std::mem::take(&mut self.top), self.arena);
        whole.for_each_member(
            #[inline(always)]
            |key, member| {
                let key = lasting(key, arena);
                match key {
                    "type" => label[0] = Some(member.value),
                    "event" => label[1] = Some(member.value),
                    "item_type" => label[2] = Some(member.value),
                    "time" => time = Some(member.value),
                    _ => {}
                }
                top.push((key, member));
            },
        );
        self.times.push(time.and_then(epoch_milliseconds).map(|time| time as i64));
        let (event, known) = (self.event(label), self.list.len());
        self.list[event as usize].cells.push(Cell { value: whole.value, record });
        self.last = event;
        for (key, member) in top.drain(..) {
            self.add_member(event, key, member, record);
        }
        self.top = top;
        if std::mem::take(&mut self.has_repeated_key) {
            self.forget_fields(record, known);
            self.add_last_members(event, whole.value, record);
        }
    }

    #[inline(always)]
    fn add_member(&mut self, parent: u32, key: &'a str, member: Indexed<'a>, record: u32) {
        let column = self.field(parent, key);
        let cells = &mut self.list[column as usize].cells;
        self.has_repeated_key |= cells.last().is_some_and(|last| last.record == record);
        cells.push(Cell { value: member.value, record });
        if member.is_object() {
            self.add_members(column, member, record);
        }
    }

    #[inline(never)]
    fn add_members(&mut self, parent: u32, object: Indexed<'a>, record: u32) {
        object.for_each_member(
            #[inline(always)]
            |key, member| self.add_member(parent, lasting(key, self.arena), member, record),
        );
    }

    /// Takes out the fields of `record`, and the columns that it has added to those `known`.
    #[cold]
    fn forget_fields(&mut self, record: u32, known: usize) {
        self.list.truncate(known);
        self.indexes.retain(|&mut (_, index)| (index as usize) < known);
        self.last = 0;
        for column in self.list.iter_mut().filter(|it| matches!(it.name, Name::Field { .. })) {
            let earlier = column.cells.partition_point(|cell| cell.record < record);
            column.cells.truncate(earlier);
        }
    }

    /// Adds the members of `object`, and of those with one key only the last.
    #[cold]
    fn add_last_members(&mut self, parent: u32, object: Value<'a>, record: u32) {
        for (key, value) in object.members_by_key() {
            let column = self.field(parent, lasting(key, self.arena));
            self.list[column as usize].cells.push(Cell { value, record });
            if value.kind() == Kind::Object {
                self.add_last_members(column, value, record);
            }
        }
    }

    #[inline]
    fn event(&mut self, label: Label<'a>) -> u32 {
        let texts = |label: Label<'a>| label.map(|value| value.map_or("", Value::json));
        let hash = short_hash(texts(label));
        let is_it = |column: &Column<'a>| matches!(column.name, Name::Event(it) if texts(*it) == texts(label));
        match self.indexes.find(spread(hash), |&(_, index)| is_it(&self.list[index as usize])) {
            Some(&(_, index)) => index,
            None => {
                let id = texts(label).iter().fold(0, |id, it| xxh3_64_with_seed(it.as_bytes(), id));
                self.insert(hash, id, Name::Event(self.arena.alloc(label)))
            }
        }
    }

    #[inline(always)]
    fn field(&mut self, parent: u32, key: &'a str) -> u32 {
        let expected = self.list[self.last as usize].follower;
        let is_expected = self.list.get(expected as usize).is_some_and(|it| it.is(parent, key));
        self.last = if is_expected { expected } else { self.look_up(parent, key) };
        self.last
    }

    #[inline(never)]
    fn look_up(&mut self, parent: u32, key: &'a str) -> u32 {
        let hash = short_hash((parent, key));
        let found = self
            .indexes
            .find(spread(hash), |&(_, index)| self.list[index as usize].is(parent, key));
        let index = match found {
            Some(&(_, index)) => index,
            None => {
                let id = xxh3_64_with_seed(key.as_bytes(), self.list[parent as usize].id);
                self.insert(hash, id, Name::Field { parent, key })
            }
        };
        self.list[self.last as usize].follower = index;
        index
    }

    #[cold]
    fn insert(&mut self, hash: u32, id: u64, name: Name<'a>) -> u32 {
        let index = self.list.len() as u32;
        // Where there are many columns, each is short.
        let capacity = if index < 256 { 72 } else { 2 };
        self.list.push(Column {
            id,
            name,
            cells: BumpVec::with_capacity_in(capacity, self.arena),
            follower: NONE,
        });
        self.indexes.insert_unique(spread(hash), (hash, index), |&(hash, _)| spread(hash));
        index
    }
}

fn short_hash(name: impl Hash) -> u32 {
    FixedState::default().hash_one(name) as u32
}

/// A hash table reads both ends of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline(always)]
fn lasting<'a>(key: Cow<'a, str>, arena: &'a Bump) -> &'a str {
    match key {
        Cow::Borrowed(key) => key,
        Cow::Owned(decoded) => arena.alloc_str(&decoded),
    }
}

impl Column<'_> {
    #[inline(always)]
    fn is(&self, wanted_parent: u32, wanted_key: &str) -> bool {
        matches!(&self.name, Name::Field { parent, key }
            if *parent == wanted_parent && same_bytes(key.as_bytes(), wanted_key.as_bytes()))
    }
}
