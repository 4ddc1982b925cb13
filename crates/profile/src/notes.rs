//! Boils the columns of a chunk down to *notes*: the little that must be added to the totals in order.

use std::borrow::Cow;
use std::ops::Range;

use bumpalo::Bump;
use foldhash::HashMap;
use hashbrown::HashTable;
use sareplay_core::{Chunk, Kind, Path, path};
use sareplay_parser::same_bytes;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::columns::{Cell, Column, Columns, Name};
use crate::field::{FieldTotals, Shape};
use crate::range::{Inside, Outliers, size};
use crate::spelling::{canonical, kept_text, plain_number};
use crate::totals::{EventName, Slot, shortened};
use crate::values::Priority;

/// A part forgets its hints when it has so many.
const MAX_HINTS: usize = 14_000;
/// It keeps so many bytes of room from one chunk to the next.
const MAX_ARENA: usize = 4 << 20;

/// A part of [`Notes::text`].
pub type Text = Range<u32>;

pub enum Note {
    /// So many records of one event, which is the next of [`Notes::names`] if it has no slot.
    Event {
        id: u64,
        slot: Option<Slot>,
        count: u32,
        times: Option<(i64, i64)>,
    },
    /// The notes that follow are of a field that has its slot.
    Field {
        id: u64,
        slot: Slot,
    },
    /// Or of one that has none, in the event that was noted as number `event`.
    NewField {
        id: u64,
        event: u32,
        path: Text,
    },
    /// So many values of one shape, and the first of them.
    Shape {
        shape: Shape,
        count: u32,
        record: u32,
        text: Text,
    },
    Value {
        hash: u64,
        count: u32,
        text: Text,
    },
    /// A part of [`Notes::hashes`], for a field whose values are too many to count.
    Hashes(Range<u32>),
    /// A value that may belong in the sample.
    Sampled {
        priority: Priority,
        hash: u64,
        text: Text,
    },
}

/// What the totals had for a column when this part last saw them. It only spares work.
#[derive(Clone, Copy)]
pub struct Hint {
    pub slot: Slot,
    /// A record of a greater priority cannot join the sample.
    last_priority: Priority,
    /// A bit for each shape that has its first value already.
    shapes: u8,
    /// Set if the values are too many to count.
    inside: Option<Inside>,
}

impl Hint {
    /// One that spares nothing but the search for the `slot`.
    pub fn new(slot: Slot) -> Hint {
        Hint { slot, last_priority: Priority::MAX, shapes: 0, inside: None }
    }

    pub fn of(slot: Slot, FieldTotals { shapes, values }: &FieldTotals) -> Hint {
        let shapes = shapes.iter().map(|seen| 1 << seen.shape as u8).sum();
        Hint { slot, last_priority: values.last_priority(), shapes, inside: values.inside() }
    }
}

#[derive(Default)]
pub struct Notes {
    pub list: Vec<Note>,
    pub text: String,
    pub hashes: Vec<u64>,
    pub names: Vec<EventName>,
    /// How many records in a row are of one second since the epoch.
    pub seconds: Vec<(i64, u32)>,
    /// By the column's ID.
    pub hints: HashMap<u64, Hint>,
    priorities: Vec<Priority>,
    /// Room for the columns.
    arena: Bump,
}

/// One spelling of a value in a column.
struct Distinct<'a> {
    first: Cell<'a>,
    hash: u64,
    count: u32,
}

impl Notes {
    pub fn take(&mut self, chunk: &Chunk, by: Option<&Path>) {
        self.list.clear();
        self.text.clear();
        self.hashes.clear();
        self.names.clear();
        if self.hints.len() > MAX_HINTS {
            self.hints = HashMap::default();
        }
        let mut arena = std::mem::take(&mut self.arena);
        self.note_all(chunk, by, &arena);
        arena.reset();
        if arena.allocated_bytes() <= MAX_ARENA {
            self.arena = arena;
        }
    }

    fn note_all(&mut self, chunk: &Chunk, by: Option<&Path>, arena: &Bump) {
        let mut columns = Columns::new(arena);
        chunk.records().for_each(|record| columns.add(record, by));
        self.note_records(chunk, &columns.times);

        // For each column, the number of its event among those that are noted.
        let (mut events, mut event_count) = (Vec::with_capacity(columns.list.len()), 0);
        let mut room = (Vec::new(), HashTable::new());
        for (index, Column { id, name, cells, .. }) in columns.list.iter().enumerate() {
            let (id, hint) = (*id, self.hints.get(id).copied());
            match name {
                Name::Event(label) => {
                    let times = cells.iter().filter_map(|cell| columns.times[cell.record as usize]);
                    let (times, count) = (times.clone().min().zip(times.max()), cells.len() as u32);
                    self.names.extend(hint.is_none().then(|| EventName::new(*label)));
                    self.list.push(Note::Event { id, slot: hint.map(|it| it.slot), count, times });
                    events.push(event_count);
                    event_count += 1;
                    continue;
                }
                Name::Field { parent, .. } => events.push(events[*parent as usize]),
            }
            let start = match hint {
                Some(Hint { slot, .. }) => Note::Field { id, slot },
                None => {
                    let path = self.keep(&path_of(&columns.list, index));
                    Note::NewField { id, event: events[index], path }
                }
            };
            self.list.push(start);
            let hint = hint.unwrap_or(Hint::new(0));
            let shapes = match hint.inside {
                Some(inside) => self.note_hashes(cells, inside),
                None => self.note_values(cells, &mut room),
            };
            self.note_shapes(shapes, hint.shapes);
            self.note_sample(cells, hint.last_priority);
        }
    }

    /// A record's priority is a hash of its origin, so that any run samples the same ones.
    fn note_records(&mut self, chunk: &Chunk, times: &[Option<i64>]) {
        self.priorities.clear();
        // Without its folder, so that it is the same on any host.
        let file = chunk.feed().file.rsplit(['/', '\\']).next().unwrap_or_default();
        let (file, mut last_line, mut in_line) =
            (xxh3_64(file.as_bytes()), 0, chunk.earlier_in_line());
        for (index, record) in chunk.records().enumerate() {
            let line = record.origin().line;
            if index > 0 {
                in_line = if line == last_line { in_line + 1 } else { 0 };
            }
            last_line = line;
            let place = [line, in_line].map(u64::to_le_bytes);
            self.priorities.push(xxh3_64_with_seed(place.as_flattened(), file) as Priority);
        }

        self.seconds.clear();
        for second in times.iter().flatten().map(|time| time.div_euclid(1000)) {
            match self.seconds.last_mut() {
                Some((last, count)) if *last == second => *count += 1,
                _ => self.seconds.push((second, 1)),
            }
        }
    }

    fn note_values<'a>(
        &mut self,
        cells: &[Cell<'a>],
        (distinct, indexes): &mut (Vec<Distinct<'a>>, HashTable<u32>),
    ) -> Shapes<'a> {
        distinct.clear();
        indexes.clear();
        let (mut last_json, mut last) = ("", 0);
        for &cell in cells {
            let json = if cell.value.kind() == Kind::Object { "{}" } else { cell.value.json() };
            if !same_bytes(json.as_bytes(), last_json.as_bytes()) {
                let hash = xxh3_64(json.as_bytes());
                let hash_at = |&index: &u32| distinct[index as usize].hash;
                let entry = indexes.entry(hash, |index| hash_at(index) == hash, hash_at);
                (last_json, last) = (json, *entry.or_insert(distinct.len() as u32).get() as usize);
                if last == distinct.len() {
                    distinct.push(Distinct { first: cell, hash, count: 0 });
                }
            }
            distinct[last].count += 1;
        }
        let mut shapes = Shapes::default();
        for &Distinct { first, hash, count } in &*distinct {
            if shapes.add(first, count).has_value() {
                let text = canonical(first.value);
                let hash =
                    if let Cow::Owned(text) = &text { xxh3_64(text.as_bytes()) } else { hash };
                let text = self.keep(&kept_text(&text));
                self.list.push(Note::Value { hash, count, text });
            }
        }
        shapes
    }

    fn note_hashes<'a>(&mut self, cells: &[Cell<'a>], inside: Inside) -> Shapes<'a> {
        let (mut shapes, mut outliers) = (Shapes::default(), Outliers::beyond(inside));
        let start = self.hashes.len() as u32;
        for &cell @ Cell { value, .. } in cells {
            let shape = shapes.add(cell, 1);
            if shape == Shape::Number
                && let Some(size) = plain_number(value.json())
            {
                outliers.meet(shape, size, value);
                self.hashes.push(xxh3_64(value.json().as_bytes()));
            } else if shape.has_value() {
                if matches!(shape, Shape::Number | Shape::Datetime) {
                    outliers.meet(shape, size(value.json()), value);
                }
                self.hashes.push(xxh3_64(canonical(value).as_bytes()));
            }
        }
        self.list.push(Note::Hashes(start..self.hashes.len() as u32));
        for end in outliers.into_values().map(canonical) {
            let text = self.keep(&kept_text(&end));
            self.list.push(Note::Value { hash: xxh3_64(end.as_bytes()), count: 0, text });
        }
        shapes
    }

    /// Those that are `known` need no text.
    fn note_shapes(&mut self, shapes: Shapes<'_>, known: u8) {
        for (shape, seen) in Shape::ALL.into_iter().zip(&shapes.0) {
            if let &Some((Cell { value, record }, count)) = seen {
                let text = match shape {
                    _ if known & 1 << shape as u8 != 0 => 0..0,
                    Shape::Object => self.keep("{}"),
                    _ => self.keep(&kept_text(&canonical(value))),
                };
                self.list.push(Note::Shape { shape, count, record, text });
            }
        }
    }

    fn note_sample(&mut self, cells: &[Cell<'_>], last_priority: Priority) {
        for &Cell { value, record } in cells {
            let priority = self.priorities[record as usize];
            if priority <= last_priority && Shape::of(value).has_value() {
                let json = canonical(value);
                let text = self.keep(&kept_text(&json));
                self.list.push(Note::Sampled { priority, hash: xxh3_64(json.as_bytes()), text });
            }
        }
    }

    #[inline]
    fn keep(&mut self, text: &str) -> Text {
        let start = self.text.len() as u32;
        self.text += text;
        start..self.text.len() as u32
    }
}

/// For each shape, the first cell that has it, and how many do.
#[derive(Default)]
struct Shapes<'a>([Option<(Cell<'a>, u32)>; Shape::ALL.len()]);

impl<'a> Shapes<'a> {
    #[inline(always)]
    fn add(&mut self, cell: Cell<'a>, count: u32) -> Shape {
        let shape = Shape::of(cell.value);
        self.0[shape as usize].get_or_insert((cell, 0)).1 += count;
        shape
    }
}

fn path_of(columns: &[Column<'_>], index: usize) -> String {
    let Name::Field { parent, key } = &columns[index].name else { return String::new() };
    let mut path = path_of(columns, *parent as usize);
    path::push(&mut path, &shortened(key));
    shortened(&path).into_owned()
}
