//! The file of a lookup, read as an import would read it.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;
use sareplay_converters::date::{Moment, Pattern, write_datetime};
use sareplay_converters::{Value, number};
use sareplay_core::{Clock, Feed};
use sareplay_engine::{BatchWait, Error, Source};
use sareplay_reader::{InputFile, Progress};

use crate::cells::word_flag;
use crate::decorations::{Bare, NULL, bare};
use crate::header::{Header, Known};
use crate::infer::{self, AMBIGUOUS, Doubt, Spelling};
use crate::{Cell, Escapes, Files, Format, HeaderRow, Kind, Skip, Table, TypedFile};

/// What the user has said of how a table is written.
#[derive(Clone, Copy)]
pub struct LookupSpelling<'a> {
    /// Its encoding, unless it has a byte-order mark.
    pub encoding: &'static Encoding,
    /// Whether a backslash is an escape.
    pub backslash_escapes: Option<bool>,
    /// Which of `.` and `,` comes before decimals.
    pub decimal_mark: Option<char>,
    /// A pattern of Python's for its dates.
    pub date_format: Option<&'a str>,
    /// The sheet to read, if it is a workbook.
    pub sheet: Option<&'a str>,
}

/// A column to copy.
pub struct Column {
    /// Its place in the header.
    pub place: usize,
    /// Whether it is kept as text. If not, it has the type that all its cells look like.
    pub is_text: bool,
}

/// The text of a table, and its columns.
pub struct LookupTable {
    pub(super) name: String,
    names: Vec<String>,
    /// The type of each column, if the file tells them.
    stated: Option<Vec<Kind>>,
    format: Box<dyn Format>,
    text: String,
    /// Where the rows start in the text, and on which line.
    start: (usize, u64),
    spelling: Spelling,
}

impl LookupTable {
    /// Reads `path`, whose header is the first row that has the `wanted` columns.
    pub fn read(
        path: &Path,
        how: LookupSpelling<'_>,
        wanted: &[&str],
    ) -> Result<LookupTable, Error> {
        let date_format = how.date_format.map(Pattern::python).transpose();
        let spelling = Spelling {
            decimal_mark: how.decimal_mark,
            date_format: date_format
                .map_err(|why| Error::setting(format!("`date_format`: {why}")))?,
            zone: Clock::default().zone().clone(),
        };
        let input = InputFile::File(path.to_owned());
        let typed = if input.is_repeatable() {
            TypedFile::open(&input, how.sheet, HeaderRow::Having(wanted))?
        } else {
            None
        };
        match typed {
            Some(file) => LookupTable::read_typed(input.to_string(), file, wanted, spelling),
            None => LookupTable::read_csv(path, how, wanted, spelling),
        }
    }

    fn read_typed(
        name: String,
        TypedFile { sheet, columns, .. }: TypedFile,
        wanted: &[&str],
        spelling: Spelling,
    ) -> Result<LookupTable, Error> {
        let (names, kinds): (Vec<_>, _) = columns.into_iter().unzip();
        if let Some(missing) = wanted.iter().find(|&it| !names.iter().any(|name| name == it)) {
            let why = format!("it has no column `{missing}`, but {:.500}", names.join(", "));
            return Err(Error::input(name, why));
        }
        let mut files = Files::new(vec![sheet], Arc::new(Table), &Progress::default());
        let (mut bytes, mut feed) = (Vec::new(), Feed::default());
        while files.fill(&mut feed, BatchWait::NONE)? {
            bytes.extend_from_slice(feed.text());
            feed.mapped = None;
        }
        let text = String::from_utf8(bytes)
            .map_err(|_| Error::input(&name, "a column of it has bytes that are not UTF-8"))?;
        let (stated, format) = (Some(kinds), Box::new(Table));
        Ok(LookupTable { name, names, stated, format, text, start: (0, 1), spelling })
    }

    fn read_csv(
        path: &Path,
        how: LookupSpelling<'_>,
        wanted: &[&str],
        spelling: Spelling,
    ) -> Result<LookupTable, Error> {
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
        let Header { dialect, names, end, line, .. } = header;
        let (format, start) = (Box::new(dialect), (end, line + 1));
        Ok(LookupTable { name, names, stated: None, format, text, start, spelling })
    }

    /// The names in the header.
    pub fn columns(&self) -> &[String] {
        &self.names
    }

    /// Gives `visit` the line and the cells of each row.
    pub(super) fn for_each_row(
        &self,
        mut visit: impl FnMut(u64, &[Cell<'_>]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut rest, mut line) = (&self.text[self.start.0..], self.start.1);
        let mut cells = Vec::new();
        while !rest.is_empty() {
            cells.clear();
            let split = self.format.split(rest, &mut cells);
            let (found, wanted) = (cells.len(), self.names.len());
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
        if let Some(stated) = &self.stated {
            let kind =
                |column: &Column| if column.is_text { Kind::Text } else { stated[column.place] };
            return Ok(columns.iter().map(kind).collect());
        }
        let mut looks = vec![0; columns.len()];
        self.for_each_row(|_, cells| {
            for (column, looks) in columns.iter().zip(&mut looks).filter(|(it, _)| !it.is_text) {
                *looks |=
                    self.filled(&cells[column.place]).map_or(0, |cell| self.spelling.look(cell));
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
        self.for_each_row(|line, cells| match self.filled(&cells[column]) {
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
            Kind::Long | Kind::Number if self.stated.is_some() => {
                Value::Decimal(number::decimal(cell.into()).ok()?)
            }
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

    /// What a cell holds, unless it is empty.
    pub(super) fn filled<'a>(&self, cell: &'a Cell<'_>) -> Option<Bare<'a>> {
        let text = cell.as_deref()?;
        let cell = if self.stated.is_some() { Bare { text, is_text: false } } else { bare(text) };
        (cell.text != NULL && !Value::from(cell.text).is_empty()).then_some(cell)
    }
}
