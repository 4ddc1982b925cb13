//! The CSV file of a lookup, read as an import would read it.

use std::borrow::Cow;
use std::path::Path;

use encoding_rs::Encoding;
use sareplay_converters::Value;
use sareplay_converters::date::{Moment, Pattern, write_datetime};
use sareplay_core::Clock;
use sareplay_engine::Error;

use crate::cells::word_flag;
use crate::decorations::{Bare, NULL, bare};
use crate::header::{Header, Known};
use crate::infer::{self, AMBIGUOUS, Doubt, Spelling};
use crate::{Cell, Escapes, Format, Kind, Skip};

/// What the user has said of how a table is written.
#[derive(Clone, Copy)]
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

/// A column to copy.
pub struct Column {
    /// Its place in the header.
    pub place: usize,
    /// Whether it is kept as text. If not, it has the type that all its cells look like.
    pub is_text: bool,
}

/// The text of a CSV file, and its header.
pub struct CsvTable {
    pub(super) name: String,
    text: String,
    header: Header,
    spelling: Spelling,
}

impl CsvTable {
    /// Reads `path`, whose header is the first row that has the `wanted` columns.
    pub fn read(path: &Path, how: CsvSpelling<'_>, wanted: &[&str]) -> Result<CsvTable, Error> {
        let name = path.display().to_string();
        let mut bytes = std::fs::read(path).map_err(|cause| Error::read(&name, cause))?;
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

        let text = match text {
            Cow::Owned(decoded) => decoded,
            Cow::Borrowed(rest) => {
                // A second copy would not fit the memory that a lookup may take.
                let mark_len = bytes.len() - rest.len();
                bytes.drain(..mark_len);
                String::from_utf8(bytes).expect("it was borrowed as text")
            }
        };
        let date_format = how.date_format.map(Pattern::python).transpose();
        let spelling = Spelling {
            decimal_mark: how.decimal_mark,
            date_format: date_format
                .map_err(|why| Error::setting(format!("`date_format`: {why}")))?,
            zone: Clock::default().zone().clone(),
        };
        Ok(CsvTable { name, text, header, spelling })
    }

    /// The names in the header.
    pub fn columns(&self) -> &[String] {
        &self.header.names
    }

    /// Gives `visit` the line and the cells of each row.
    pub(super) fn for_each_row(
        &self,
        mut visit: impl FnMut(u64, &[Cell<'_>]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Header { dialect, names, end, line, .. } = &self.header;
        let (mut rest, mut line, mut cells) = (&self.text[*end..], line + 1, Vec::new());
        while !rest.is_empty() {
            cells.clear();
            let split = dialect.split(rest, &mut cells);
            let (found, wanted) = (cells.len(), names.len());
            match split.skip {
                Some(Skip::Fatal(why)) => return Err(Error::input_at(&self.name, line, &why)),
                Some(_) => {}
                None if found != wanted => {
                    let why = format!("the row has {found} fields, and the header {wanted}");
                    return Err(Error::input_at(&self.name, line, &why));
                }
                None => visit(line, &cells)?,
            }
            (rest, line) = (&rest[split.len..], line + u64::from(split.lines));
        }
        Ok(())
    }

    /// The type of each of these `columns`.
    pub(super) fn kinds(&self, columns: &[Column]) -> Result<Vec<Kind>, Error> {
        let mut looks = vec![0; columns.len()];
        self.for_each_row(|_, cells| {
            for (column, looks) in columns.iter().zip(&mut looks).filter(|(it, _)| !it.is_text) {
                *looks |= filled(&cells[column.place]).map_or(0, |cell| self.spelling.look(cell));
            }
            Ok(())
        })?;
        for (column, &looks) in columns.iter().zip(&looks) {
            if let Some(doubt) = Doubt::of(looks) {
                self.refuse_ambiguous(column.place, doubt)?;
            }
        }
        Ok(looks.into_iter().map(infer::kind).collect())
    }

    /// Fails at the first cell of `column` that can be read in two ways.
    fn refuse_ambiguous(&self, column: usize, doubt: Doubt) -> Result<(), Error> {
        let setting = match doubt {
            Doubt::DecimalMark => r#"say which with decimal_mark = "," or ".", or "#,
            Doubt::DayOrMonthFirst => r#"say which with a date_format such as "%d/%m/%Y", or "#,
            Doubt::CodeOrNumber => "write its numbers in full, or ",
        };
        self.for_each_row(|line, cells| match filled(&cells[column]) {
            Some(cell) if self.spelling.look(cell) & AMBIGUOUS != 0 => {
                Err(Error::setting(format!(
                    "{}, column `{}`, line {line}: {} {}; {setting}list the column in `text`",
                    self.name,
                    self.columns()[column],
                    Value::from(cell.text),
                    doubt.question()
                )))
            }
            _ => Ok(()),
        })
    }

    /// Only a placeholder gives `None`.
    pub(super) fn value<'a>(&self, cell: &'a str, kind: Kind) -> Option<Value<'a>> {
        Some(match kind {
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
        })
    }
}

/// What a cell holds, unless it is empty.
pub(super) fn filled<'a>(cell: &'a Cell<'_>) -> Option<Bare<'a>> {
    let cell = bare(cell.as_deref()?);
    (cell.text != NULL && !Value::from(cell.text).is_empty()).then_some(cell)
}
