//! Boils the columns of a chunk down to *notes*: the little that must be added to the totals in order.

use std::borrow::Cow;
use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use hashbrown::HashTable;
use sareplay_core::{Chunk, Kind, Path, path};
use sareplay_parser::same_bytes;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::columns::{Cell, Column, Columns, Name};
use crate::field::Shape;
use crate::hints::{Hint, Hints};
use crate::range::{Inside, Outliers, size};
use crate::sample::Priority;
use crate::spelling::{canonical, kept_text, plain_number};
use crate::totals::{EventName, Slot, shortened};

/// A part of [`Notes::text`].
pub type Text = Range<u32>;

/// So many records of one event.
pub struct EventNote {
    pub target: Target<EventName>,
    pub count: u32,
    /// The earliest and the latest.
    pub times: Option<(i64, i64)>,
}

/// What some notes are about.
pub enum Target<Name> {
    Known(Slot),
    /// The ID of a column that has no hint, and its name.
    New(u64, Name),
}

/// The order of events and fields decides which get a slot, if not all can.
pub enum Heading {
    /// The next of [`Notes::events`].
    Event,
    /// A field, which is named by the index of its event and its path, and a part of [`Notes::list`].
    Field(Target<(u32, Text)>, Range<u32>),
}

pub enum Note {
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
        text: Text,
    },
}

#[derive(Default)]
pub struct Notes {
    pub headings: Vec<Heading>,
    pub events: Vec<EventNote>,
    pub list: Vec<Note>,
    pub text: String,
    pub hashes: Vec<u64>,
    /// How many records in a row are of one second since the epoch.
    pub seconds: Vec<(i64, u32)>,
    priorities: Vec<Priority>,
    /// That of the last chunk, as a guess at the next.
    column_count: usize,
}

/// One spelling of a value in a column.
struct Distinct<'a> {
    first: Cell<'a>,
    hash: u64,
    count: u32,
}

impl Notes {
    pub fn take(&mut self, chunk: &Chunk, by: Option<&Path>, hints: &Hints, arena: &Bump) {
        self.headings.clear();
        self.events.clear();
        self.list.clear();
        self.text.clear();
        self.hashes.clear();
        let mut columns = Columns::new(arena, self.column_count);
        chunk.records().for_each(|record| columns.add(record, by));
        self.column_count = columns.list.len();
        self.note_records(chunk, &columns.times);

        // In a loop of their own, these look-ups wait for memory together.
        let found = BumpVec::from_iter_in(columns.list.iter().map(|it| hints.get(it.id)), arena);
        // For each column, the index of its event.
        let mut events = BumpVec::with_capacity_in(found.len(), arena);
        let mut room = (Vec::new(), HashTable::new());
        for (index, (Column { id, name, cells, .. }, &hint)) in
            columns.list.iter().zip(&found).enumerate()
        {
            let known = hint.map(|hint| hint.slot);
            match *name {
                Name::Event(label) => {
                    let target = known
                        .map_or_else(|| Target::New(*id, EventName::new(*label)), Target::Known);
                    let times = cells.iter().filter_map(|cell| columns.times[cell.record as usize]);
                    let (times, count) = (times.clone().min().zip(times.max()), cells.len() as u32);
                    events.push(self.events.len() as u32);
                    self.events.push(EventNote { target, count, times });
                    self.headings.push(Heading::Event);
                }
                Name::Field { parent, .. } => {
                    events.push(events[parent as usize]);
                    let new = || {
                        Target::New(*id, (events[index], self.keep(&path_of(&columns.list, index))))
                    };
                    let (target, start) =
                        (known.map_or_else(new, Target::Known), self.list.len() as u32);
                    let hint = hint.unwrap_or(Hint::new(0));
                    let shapes = match hints.inside(hint) {
                        Some(inside) => self.note_hashes(cells, inside),
                        None => self.note_values(cells, &mut room),
                    };
                    self.note_shapes(shapes, hint.shapes);
                    self.note_sample(cells, hints.bar);
                    self.headings.push(Heading::Field(target, start..self.list.len() as u32));
                }
            }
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

    #[inline(never)]
    fn note_values<'a>(
        &mut self,
        cells: &[Cell<'a>],
        (distinct, indexes): &mut (Vec<Distinct<'a>>, HashTable<(u64, u32)>),
    ) -> Shapes<'a> {
        distinct.clear();
        indexes.clear();
        let json = |cell: &Cell<'a>| {
            if cell.value.kind() == Kind::Object { "{}" } else { cell.value.json() }.as_bytes()
        };
        // Many columns have one value throughout.
        let first = json(&cells[0]);
        let run = cells.iter().take_while(|cell| same_bytes(json(cell), first)).count();
        for (cell, count) in
            [(cells[0], run as u32)].into_iter().chain(cells[run..].iter().map(|&it| (it, 1)))
        {
            let hash = xxh3_64(json(&cell));
            match indexes.find(hash, |&(known, _)| known == hash) {
                Some(&(_, index)) => distinct[index as usize].count += count,
                None => {
                    indexes.insert_unique(hash, (hash, distinct.len() as u32), |&(hash, _)| hash);
                    distinct.push(Distinct { first: cell, hash, count });
                }
            }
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

    #[inline(never)]
    fn note_hashes<'a>(&mut self, cells: &[Cell<'a>], inside: Inside) -> Shapes<'a> {
        let (mut shapes, mut outliers) = (Shapes::default(), Outliers::beyond(inside));
        let start = self.hashes.len() as u32;
        for &cell @ Cell { value, .. } in cells {
            let shape = shapes.add(cell, 1);
            if shape == Shape::Number
                && let Some(size) = plain_number(value.json())
            {
                outliers.meet_plain(size, value);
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

    fn note_sample(&mut self, cells: &[Cell<'_>], bar: u64) {
        for &Cell { value, record } in cells {
            let priority = self.priorities[record as usize];
            if u64::from(priority) < bar && Shape::of(value).has_value() {
                let text = self.keep(&kept_text(&canonical(value)));
                self.list.push(Note::Sampled { priority, text });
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
