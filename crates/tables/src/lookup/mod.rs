//! A table in memory, whose rows are found by a key.

mod file;

use std::borrow::Cow;
use std::fmt::Write;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::hash_table::{Entry, HashTable};
use jiff::tz::TimeZone;
use sareplay_converters::Value;
use sareplay_core::{Json, ToJson, ValueError, WritesValidJson};
use sareplay_engine::Error;

pub use self::file::{Column, LookupSpelling, LookupTable};
use crate::Kind;
use crate::decorations::id_of_file;

/// Comes before the milliseconds of a date, whose JSON depends on the zone of the run.
const DATE_MARK: char = '@';

/// Some columns of a table, ready to be put in records.
pub struct KeyedRows {
    rows: Rows,
    /// The numbers of the rows, by the hash of their keys.
    index: HashTable<u32>,
    hasher: RandomState,
    is_exact: bool,
}

/// A row is the JSON of each value with a newline after it, and then its key.
struct Rows {
    text: String,
    /// Where each starts, and where the last ends.
    bounds: Vec<u32>,
    /// How many values each has.
    width: usize,
}

impl KeyedRows {
    /// Takes the `columns` of the rows of `table` that have a `key`. The table is freed before the
    /// index is made, and `read_again` gives it back to say where a key is repeated.
    pub fn new(
        table: LookupTable,
        key: &Column,
        columns: &[Column],
        read_again: impl FnOnce() -> Result<LookupTable, Error>,
    ) -> Result<KeyedRows, Error> {
        let rows = Rows::encode(&table, key, columns)?;
        drop(table);
        let (count, hasher) = (rows.bounds.len() - 1, RandomState::default());
        let mut index = HashTable::with_capacity(count);
        for row in 0..count as u32 {
            let text = rows.key(row);
            let rehash = |&other: &u32| hasher.hash_one(rows.key(other));
            match index.entry(hasher.hash_one(text), |&other| rows.key(other) == text, rehash) {
                Entry::Vacant(entry) => _ = entry.insert(row),
                Entry::Occupied(_) => return Err(repeated(&read_again()?, key, text)?),
            }
        }
        Ok(KeyedRows { rows, index, hasher, is_exact: key.is_text })
    }

    /// The values of the row that has this `key`, of which empty ones are `None`. Dates are written
    /// as they read in `zone`.
    #[inline]
    pub fn get<'a>(
        &'a self,
        key: &str,
        zone: &'a TimeZone,
    ) -> Option<impl Iterator<Item = Option<impl ToJson + use<'a>>> + use<'a>> {
        let find = |key: &str| {
            self.index.find(self.hasher.hash_one(key), |&row| self.rows.key(row) == key)
        };
        let &row = find(key).or_else(|| find(&as_key(key, self.is_exact)))?;
        let values = self.rows.parts(row).take(self.rows.width);
        Some(values.map(move |text| (!text.is_empty()).then_some(Stored { text, zone })))
    }
}

impl Rows {
    fn encode(table: &LookupTable, key: &Column, columns: &[Column]) -> Result<Rows, Error> {
        let (kinds, mut text, mut bounds) = (table.kinds(columns)?, String::new(), vec![0]);
        table.for_each_row(|line, cells| {
            let Some(own) = table.filled(&cells[key.place]) else { return Ok(()) };
            let refuse = |why: &str| Error::input_at(&table.name, line, why);
            for (column, &kind) in columns.iter().zip(&kinds) {
                let cell = table.filled(&cells[column.place]);
                match cell.and_then(|cell| table.value(cell.text, kind)) {
                    Some(Value::Text(json)) if kind == Kind::Json => {
                        let json = Json::parse(&json).map_err(|why| refuse(&why.to_string()))?;
                        text.push_str(json.value().json());
                    }
                    Some(Value::Date(instant)) => _ = write!(text, "{DATE_MARK}{instant}"),
                    Some(value) => {
                        value.write_json(&TimeZone::UTC, &mut text).map_err(|why| refuse(&why))?;
                    }
                    None => {}
                }
                text.push('\n');
            }
            text.push_str(&as_key(own.text, key.is_text));
            let end = u32::try_from(text.len());
            bounds.push(end.map_err(|_| refuse("the table is over 4 GiB; copy fewer `fields`"))?);
            Ok(())
        })?;
        Ok(Rows { text, bounds, width: columns.len() })
    }

    /// The values of a row, and then its key.
    #[inline]
    fn parts(&self, row: u32) -> impl Iterator<Item = &str> {
        let [start, end] = [row, row + 1].map(|at| self.bounds[at as usize] as usize);
        self.text[start..end].splitn(self.width + 1, ['\n'])
    }

    #[inline]
    fn key(&self, row: u32) -> &str {
        self.parts(row).last().unwrap_or_default()
    }
}

/// Unless it `is_exact`, a key is read as an import reads an ID.
#[inline]
fn as_key(text: &str, is_exact: bool) -> Cow<'_, str> {
    if is_exact { text.into() } else { id_of_file(text) }
}

/// The error for two rows that have this `text` as their `key`.
fn repeated(table: &LookupTable, key: &Column, text: &str) -> Result<Error, Error> {
    let (mut lines, mut spellings) = (Vec::new(), Vec::new());
    table.for_each_row(|line, cells| {
        let cell =
            table.filled(&cells[key.place]).filter(|it| as_key(it.text, key.is_text) == text);
        if let Some(cell) = cell.filter(|_| lines.len() < 2) {
            lines.push(line.to_string());
            spellings.push(cell.text.to_owned());
        }
        Ok(())
    })?;
    let is_respelled = spellings.first() != spellings.last();
    let or = if is_respelled { ", or list the column in `text` if they differ" } else { "" };
    let (name, lines) = (&table.name, lines.join(" and "));
    Ok(Error::setting(format!("{name}: lines {lines} have the same key; remove one{or}")))
}

struct Stored<'a> {
    text: &'a str,
    zone: &'a TimeZone,
}

impl WritesValidJson for Stored<'_> {}

impl ToJson for Stored<'_> {
    #[inline]
    fn write_json(&self, out: &mut String) -> Result<(), ValueError> {
        match self.text.strip_prefix(DATE_MARK).and_then(|instant| instant.parse().ok()) {
            Some(instant) => Value::Date(instant).in_zone(self.zone).write_json(out)?,
            None => out.push_str(self.text),
        }
        Ok(())
    }
}
