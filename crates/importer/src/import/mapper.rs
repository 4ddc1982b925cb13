//! Makes the record of each row of an import.

use std::sync::Arc;

use sareplay_converters::Value;
use sareplay_converters::date::write_datetime;
use sareplay_core::Clock;
use sareplay_engine::Error;
use sareplay_parser::string;
use sareplay_tables::decorations::{id_of_file, is_placeholder, unpadded};
use sareplay_tables::infer::Spelling;
use sareplay_tables::{Batch, Cell, Kind, Mapper, cells};

use super::cell::CellReader;
use super::table::Traits;
use super::time::TimeReader;
use crate::names::{check_id, check_name};

const MAX_STRING_CHARS: usize = 8191;

pub struct RowMapper {
    /// The name of each column.
    pub columns: Vec<String>,
    /// The record up to the value of its time.
    pub head: String,
    pub time: Time,
    /// The top-level fields that come from columns.
    pub fields: Vec<Field>,
    pub properties: Vec<Field>,
    /// The properties that every record has.
    pub tail: String,
    pub cells: CellReader,
    pub spelling: Arc<Spelling>,
    pub clock: Clock,
}

pub enum Time {
    Now,
    Fixed(i64),
    Column(usize, TimeReader),
}

pub struct Field {
    pub column: usize,
    /// The key as JSON, with its colon.
    pub key: String,
    pub form: Form,
    /// What is written if the cell is empty. With `None`, the row is then rejected.
    pub otherwise: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Form {
    Id,
    Name,
    /// The first of the addresses in the cell.
    Address,
    Stated(Kind),
    /// A cell that a sample did not show may not be of this type.
    Inferred(Kind),
}

impl Mapper for RowMapper {
    fn map(&self, batch: Batch<'_>) -> Result<(), Error> {
        let now = self.clock.millisecond();
        batch.for_each(|row, out| Ok(self.write(row.cells, now, out)?))
    }
}

impl RowMapper {
    #[inline]
    fn write(&self, cells: &[Cell<'_>], now: i64, out: &mut String) -> Result<(), String> {
        if cells.len() != self.columns.len() {
            let (found, wanted) = (cells.len(), self.columns.len());
            return Err(format!(
                "the row has {found} fields, and the header {wanted}; look for a stray or missing delimiter"
            ));
        }
        let time = match &self.time {
            Time::Now => now,
            Time::Fixed(time) => *time,
            Time::Column(column, reader) => {
                let text = self.cell(cells, *column).ok_or_else(|| self.empty(*column, cells))?;
                reader
                    .read(text, self.clock.zone())
                    .ok_or_else(|| self.at(*column, reader.misfit(text)))?
            }
        };
        out.extend([&self.head, itoa::Buffer::new().format(time), ","]);
        self.write_fields(&self.fields, cells, out)?;
        out.push_str(r#""properties":{"#);
        self.write_fields(&self.properties, cells, out)?;
        out.push_str(&self.tail);
        out.truncate(out.strip_suffix(',').unwrap_or(out).len());
        out.push_str("}}");
        Ok(())
    }

    #[inline(always)]
    fn write_fields(
        &self,
        fields: &[Field],
        cells: &[Cell<'_>],
        out: &mut String,
    ) -> Result<(), String> {
        for Field { column, key, form, otherwise } in fields {
            match (self.cell(cells, *column), otherwise) {
                (Some(text), _) => {
                    let start = out.len();
                    out.push_str(key);
                    match (self.write_value(text, *form, out), otherwise) {
                        (Ok(()), _) => out.push(','),
                        (Err(_), Some(otherwise)) if is_placeholder(text.trim_ascii()) => {
                            out.truncate(start);
                            out.push_str(otherwise);
                        }
                        (Err(why), _) => return Err(self.at(*column, why)),
                    }
                }
                (None, Some(otherwise)) => out.push_str(otherwise),
                (None, None) => return Err(self.empty(*column, cells)),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn write_value(&self, text: &str, form: Form, out: &mut String) -> Result<(), String> {
        let misfit = |wanted: &str| Value::from(text).unexpected(wanted) + "; see --column_type";
        match form {
            Form::Id => {
                let id = if self.cells.traits == Traits::Csv {
                    id_of_file(text)
                } else {
                    unpadded(text).into()
                };
                check_id(&id)?;
                string::encode(&id, out);
            }
            Form::Name => {
                check_name(text)?;
                string::encode(text, out);
            }
            Form::Address => string::encode(text.split([',', ' ']).next().unwrap_or(text), out),
            Form::Inferred(Kind::Number) => {
                out.push_str(&self.spelling.exact_number(text).ok_or_else(|| misfit("a number"))?);
            }
            Form::Stated(Kind::Number | Kind::Long) => out.push_str(&self.spelling.number(text)?),
            Form::Inferred(Kind::Bool) => {
                let flag =
                    cells::word_flag(text.trim_ascii()).ok_or_else(|| misfit("true or false"))?;
                out.push_str(if flag { "true" } else { "false" });
            }
            Form::Stated(Kind::Date) if cells::is_zero_date(text) => string::encode(text, out),
            Form::Inferred(Kind::Date) | Form::Stated(Kind::Date) => {
                out.push('"');
                write_datetime(self.spelling.datetime(text).ok_or_else(|| misfit("a date"))?, out);
                // FormatImporter writes no milliseconds as one zero.
                out.truncate(out.len() - if out.ends_with(".000") { 2 } else { 0 });
                out.push('"');
            }
            Form::Inferred(Kind::Text) | Form::Stated(Kind::Text) => {
                check_length(text)?;
                string::encode(text, out);
            }
            Form::Inferred(kind) | Form::Stated(kind) => {
                let (zone, text) =
                    (self.clock.zone(), if kind == Kind::List { text } else { text.trim_ascii() });
                cells::read(text.into(), kind, zone)?.write_json(zone, out)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn cell<'a>(&self, cells: &'a [Cell<'_>], column: usize) -> Option<&'a str> {
        Some(self.cells.read(&cells[column])?.text)
    }

    #[cold]
    fn empty(&self, column: usize, cells: &[Cell<'_>]) -> String {
        let is_ignored = cells[column]
            .as_deref()
            .is_some_and(|text| !text.is_empty() && self.cells.is_ignored(text));
        let state = if is_ignored { "an --ignore_value" } else { "empty" };
        self.at(column, format!("it is {state}, and the record needs it"))
    }

    #[cold]
    fn at(&self, column: usize, why: String) -> String {
        format!("column `{}`: {why}", self.columns[column])
    }
}

#[inline]
pub fn check_length(text: &str) -> Result<(), String> {
    match text.len() > MAX_STRING_CHARS && text.chars().count() > MAX_STRING_CHARS {
        true => Err(format!("the text has over {MAX_STRING_CHARS} characters; shorten it")),
        false => Ok(()),
    }
}

/// The `lib` of every record. The server picks its time window by the name.
pub fn lib_block(detail: &str) -> String {
    let detail = format!("{detail:.100}");
    let detail = string::escape(&detail);
    format!(
        r#"{{"$lib":"FormatImporter","$lib_version":"{LIB_VERSION}","$lib_method":"tools","$lib_detail":"{detail}"}}"#
    )
}

pub const LIB_VERSION: &str = "1.13.12";
