//! The first pass over a server's table, which sees what is in each column.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use sareplay_engine::Error;
use sareplay_tables::decorations::Bare;
use sareplay_tables::infer::{BOOL, DATE, NUMBER, Spelling, TEXT};
use sareplay_tables::{Batch, Mapper, Skip};

use super::open::Export;
use super::rows::{Cell, Name, RowReader, Shape};
use super::schema::is_flat;
use super::values::bit;
use crate::ReadContext;

/// What impala-shell writes for null.
pub const NULL_WORD: &str = "NULL";

#[derive(Clone, Default)]
pub struct Seen {
    /// The looks of its cells.
    pub looks: u8,
    /// Whether it has a number that is neither 0 nor 1.
    pub has_other_number: bool,
    /// Whether it has an array, or text with a line feed. A server stores none in a string.
    pub has_list: bool,
    /// This counts only while it has no text.
    pub has_null_word: bool,
    /// The line of its first value, its place in that row, and the value.
    pub first: Option<(u64, usize, String)>,
}

struct Surveyor {
    reader: RowReader,
    spelling: Arc<Spelling>,
    found: Mutex<HashMap<String, (Name, Seen)>>,
}

/// The columns of `export`, in their order. Those of a flat table need no more than a glance.
pub fn run(
    export: &Export,
    spelling: &Arc<Spelling>,
    context: ReadContext<'_>,
) -> Result<Vec<(Name, Seen)>, Error> {
    let glanced = export.columns.iter().map(|(name, example)| {
        (name.clone(), Seen { first: example.clone().map(|it| (0, 0, it)), ..Seen::default() })
    });
    let glanced = Vec::from_iter(glanced);
    if is_flat(&glanced) {
        return Ok(glanced);
    }
    let (reader, spelling) = (export.reader.clone(), Arc::clone(spelling));
    let surveyor = Arc::new(Surveyor { reader, spelling, found: Mutex::default() });
    context.look_at(&export.sheets, &export.reading, Arc::clone(&surveyor) as _)?;
    let mut found =
        std::mem::take(&mut *surveyor.found.lock().unwrap_or_else(PoisonError::into_inner));
    if export.reader.shape == Shape::JsonLines {
        let mut all = Vec::from_iter(found.into_values());
        all.sort_by(|(a, a_seen), (b, b_seen)| {
            (&a_seen.first, &a.name).cmp(&(&b_seen.first, &b.name))
        });
        return Ok(all);
    }
    let with_seen = |(name, _): (Name, _)| {
        let seen = found.remove(&name.name).map(|(_, seen)| seen).unwrap_or_default();
        (name, seen)
    };
    Ok(glanced.into_iter().map(with_seen).collect())
}

impl Mapper for Surveyor {
    fn map(&self, batch: Batch<'_>) -> Result<(), Error> {
        let (mut reader, mut columns) = (self.reader.of(batch.feed), Vec::<Seen>::new());
        batch.for_each(|row, _| {
            let mut place = 0;
            reader.read(&row, |number, _, cell| {
                if number >= columns.len() {
                    columns.resize(number + 1, Seen::default());
                }
                place += 1;
                columns[number].see(cell, &self.spelling);
                columns[number]
                    .first
                    .get_or_insert_with(|| (row.line, place, cell.text().to_owned()));
                Ok(())
            })?;
            Err(Skip::Ignored)
        })?;
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        for (name, seen) in reader.names.iter().zip(columns).filter(|(_, it)| it.first.is_some()) {
            match found.get_mut(&name.name) {
                Some((_, all)) => all.absorb(seen),
                None => _ = found.insert(name.name.clone(), (name.clone(), seen)),
            }
        }
        Ok(())
    }
}

impl Seen {
    #[inline]
    fn see(&mut self, cell: Cell<'_>, spelling: &Spelling) {
        let look = match cell {
            Cell::Untyped(text) if self.looks & TEXT == 0 => {
                self.has_null_word |= text == NULL_WORD;
                spelling.look(Bare { text, is_text: false })
            }
            Cell::Untyped(_) | Cell::Text(_) => TEXT,
            Cell::Date(_) => DATE,
            Cell::Json("true" | "false") => BOOL,
            Cell::Json(json) if json.starts_with(['[', '{']) => TEXT,
            Cell::Json(_) => NUMBER,
        };
        self.looks |= look;
        if look == NUMBER {
            self.has_other_number = self.has_other_number || bit(cell.text()).is_none();
        } else if let Cell::Json(json) = cell {
            self.has_list |= json.starts_with('[');
        } else if look == TEXT {
            self.has_list |= sareplay_parser::find_any(cell.text().as_bytes(), *b"\n").is_some();
        }
    }

    fn absorb(&mut self, other: Seen) {
        self.looks |= other.looks;
        self.has_other_number |= other.has_other_number;
        self.has_list |= other.has_list;
        self.has_null_word |= other.has_null_word;
        self.first = self.first.take().into_iter().chain(other.first).min();
    }
}
