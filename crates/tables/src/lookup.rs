//! A small CSV file as a table in memory, read as an import would read it.

use std::borrow::Cow;
use std::path::Path;

use encoding_rs::Encoding;
use sareplay_converters::Value;
use sareplay_converters::date::{Moment, Pattern, write_datetime};
use sareplay_core::Clock;
use sareplay_engine::Error;

use super::header::{Header, Known};
use super::infer::{self, AMBIGUOUS, Doubt, Spelling};
use crate::cells::word_flag;
use crate::decorations::{Bare, NULL, bare, id_of_file};
use crate::{Escapes, Format, Kind, Skip};

/// What the user has said of how a table is written.
pub struct CsvSpelling<'a> {
    /// Its encoding, unless it has a byte-order mark.
    pub encoding: &'static Encoding,
    /// Whether a backslash is an escape.
    pub backslash_escapes: Option<bool>,
    /// Which of `.` and `,` comes before decimals.
    pub decimal_mark: Option<char>,
    /// A pattern of Python's for its dates.
    pub date_format: Option<&'a str>,
}

/// The rows of a CSV file below its header.
pub struct CsvTable {
    /// The names in the header.
    pub columns: Vec<String>,
    /// The line of each row, and a cell for each column.
    rows: Vec<(u64, Vec<String>)>,
    spelling: Spelling,
}

impl CsvTable {
    /// Reads `path`, whose header is the first row that has the `wanted` columns.
    pub fn read(path: &Path, how: CsvSpelling<'_>, wanted: &[&str]) -> Result<CsvTable, Error> {
        let name = path.display();
        let bytes = std::fs::read(path).map_err(|cause| Error::read(&name, cause))?;
        let refuse = |line: u64, why: &str| Error::input_at(&name, line, why);
        let (text, encoding, is_damaged) = how.encoding.decode(&bytes);
        if let Some(at) = text.find('\u{FFFD}').filter(|_| is_damaged) {
            let why = format!("the text is not {}; set `encoding`, such as gbk", encoding.name());
            return Err(refuse(text[..at].split('\n').count() as u64, &why));
        }
        let escapes = match how.backslash_escapes {
            None => Escapes::Presumed("set `backslash_escapes` to true, and else to false"),
            Some(true) => Escapes::Everywhere,
            Some(false) => Escapes::None,
        };
        let known =
            Known { delimiter: None, quote: Some(b'"'), escapes, encoding: encoding_rs::UTF_8 };
        let has_all =
            |header: &Header| wanted.iter().all(|&it| header.names.iter().any(|name| name == it));
        let mut header =
            Header::candidates(&text, known).into_iter().find(has_all).ok_or_else(|| {
                refuse(1, &format!("no row at the top has the columns `{}`", wanted.join("`, `")))
            })?;
        header.fit_rows(&text);

        let (mut rest, mut line, mut rows) = (&text[header.end..], header.line + 1, Vec::new());
        while !rest.is_empty() {
            let mut cells = Vec::new();
            let split = header.dialect.split(rest, &mut cells);
            let (found, wanted) = (cells.len(), header.names.len());
            match split.skip {
                Some(Skip::Fatal(why)) => return Err(refuse(line, &why)),
                Some(_) => {}
                None if found != wanted => {
                    return Err(refuse(
                        line,
                        &format!("the row has {found} fields, and the header {wanted}"),
                    ));
                }
                None => rows.push((
                    line,
                    cells.into_iter().map(|it| it.unwrap_or_default().into()).collect(),
                )),
            }
            (rest, line) = (&rest[split.len..], line + u64::from(split.lines));
        }
        let date_format = how.date_format.map(Pattern::python).transpose();
        let spelling = Spelling {
            decimal_mark: how.decimal_mark,
            date_format: date_format
                .map_err(|why| Error::setting(format!("`date_format`: {why}")))?,
            zone: Clock::default().zone().clone(),
        };
        Ok(CsvTable { columns: header.names, rows, spelling })
    }

    /// The line of each row, and its cell in `column` as a key, unless that is empty.
    pub fn keys(&self, column: usize) -> impl Iterator<Item = (u64, Option<Cow<'_, str>>)> {
        self.cells(column).map(|(line, cell)| (line, cell.map(|cell| id_of_file(cell.text))))
    }

    /// `text` as it would be among the [`keys`](CsvTable::keys).
    pub fn key(text: &str) -> Cow<'_, str> {
        id_of_file(text)
    }

    /// The values of a column, of which empty ones are null. They have the type that they all
    /// look like, unless `is_text`.
    pub fn values(&self, column: usize, is_text: bool) -> Result<Vec<Value<'static>>, String> {
        let filled = || self.cells(column).filter_map(|(line, cell)| Some((line, cell?)));
        let looks = filled()
            .filter(|_| !is_text)
            .fold(0, |looks, (_, cell)| looks | self.spelling.look(cell));
        if let Some(doubt) = Doubt::of(looks)
            && let Some((line, cell)) =
                filled().find(|&(_, cell)| self.spelling.look(cell) & AMBIGUOUS != 0)
        {
            let setting = match doubt {
                Doubt::DecimalMark => r#"say which with decimal_mark = "," or ".", or "#,
                Doubt::DayOrMonthFirst => r#"say which with a date_format such as "%d/%m/%Y", or "#,
                Doubt::CodeOrNumber => "write its numbers in full, or ",
            };
            return Err(format!(
                "column `{}`, line {line}: {} {}; {setting}list the column in `text`",
                self.columns[column],
                Value::from(cell.text),
                doubt.question()
            ));
        }
        let kind = infer::kind(looks);
        let values = self.cells(column).map(|(_, cell)| self.value(cell?.text, kind));
        Ok(values.map(Option::unwrap_or_default).collect())
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = (u64, Option<Bare<'_>>)> {
        let is_filled = |cell: &Bare<'_>| cell.text != NULL && !Value::from(cell.text).is_empty();
        self.rows
            .iter()
            .map(move |(line, cells)| (*line, Some(bare(&cells[column])).filter(is_filled)))
    }

    /// Only a placeholder gives `None`.
    fn value(&self, cell: &str, kind: Kind) -> Option<Value<'static>> {
        let value = match kind {
            Kind::Number => Value::Decimal(self.spelling.exact_number(cell)?),
            Kind::Bool => Value::Bool(word_flag(cell.trim_ascii())?),
            Kind::Date => match self.spelling.moment(cell)? {
                Moment { datetime, offset: Some(offset) } => {
                    Value::Date(offset.to_timestamp(datetime).ok()?.as_millisecond())
                }
                Moment { datetime, offset: None } => {
                    let mut text = String::new();
                    write_datetime(datetime, &mut text);
                    // The server reads these as they are.
                    let is_usual = matches!(cell.len(), 10 | 19 | 21..) && text.starts_with(cell);
                    if is_usual { cell.into() } else { Value::Text(text.into()) }
                }
            },
            _ => cell.into(),
        };
        Some(value.into_owned())
    }
}
