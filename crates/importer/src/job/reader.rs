//! The reader of a job, whichever it is.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use sareplay_converters::Value;
use sareplay_converters::date::Pattern;
use sareplay_core::Clock;
use sareplay_engine::{Error, Source};
use sareplay_reader::InputFile;
use sareplay_tables::decorations::{bare, is_placeholder};
use sareplay_tables::sql::{Results, System};
use sareplay_tables::{Cell, Kind, Reading, Sheet, Table, cells, unpack_rejects};

use super::database::Queries;
use super::document::Parsed;
use super::stream::Stream;
use super::txtfile::TextFiles;
use super::{JobSettings, Speed, Step};
use crate::ReadContext;

pub enum Reader {
    Text(TextFiles),
    Stream(Stream),
    Database(Queries),
}

/// One column of the reader.
pub enum Field {
    Cell(usize, Kind),
    /// A date, in the first of these patterns that fits, or else with its year first.
    Date(usize, Vec<Pattern>),
    Constant(Value<'static>),
}

impl Field {
    #[inline(always)]
    pub fn read<'a>(&'a self, cells: &[Cell<'a>], zone: &TimeZone) -> Result<Value<'a>, String> {
        let (index, kind, patterns) = match self {
            Field::Constant(value) => return Ok(value.borrowed()),
            Field::Cell(index, kind) => (*index, *kind, &[][..]),
            Field::Date(index, patterns) => (*index, Kind::Date, &patterns[..]),
        };
        let past_end = || format!("it reads field {index}, and {}", too_few(cells.len()));
        let text = match cells.get(index).ok_or_else(past_end)? {
            Some(text) if kind == Kind::Text || !text.trim_ascii().is_empty() => text,
            _ => return Ok(Value::Null),
        };
        match patterns.iter().find_map(|pattern| pattern.millisecond(text, zone)) {
            Some(instant) => Ok(Value::Date(instant)),
            None => cells::read(text.clone(), kind, zone),
        }
    }

    /// Reads a cell of a file that is not of its type as it stands.
    #[cold]
    pub fn read_decorated(&self, cells: &[Cell<'_>], zone: &TimeZone) -> Option<Value<'static>> {
        let (Field::Cell(index, _) | Field::Date(index, _)) = *self else { return None };
        let text = bare(cells.get(index)?.as_deref()?).text;
        let mut cells = cells.to_vec();
        cells[index] = (!is_placeholder(text.trim_ascii())).then(|| text.into());
        self.read(&cells, zone).ok().map(Value::into_owned)
    }
}

/// Says that a row of a file has only `width` fields.
#[cold]
pub fn too_few(width: usize) -> String {
    format!("the row has {width} fields; check the reader's `fieldDelimiter`")
}

pub enum Columns {
    /// Each cell is a string.
    Strings,
    /// Each cell has the type that its heading gives.
    Headed,
    /// The same, in an XLSX or Parquet file.
    Typed,
    Listed(Vec<Field>),
}

pub struct OpenReader {
    pub bytes: Box<dyn Source>,
    pub reading: Reading,
    pub fields: Columns,
    /// How many columns every row has, if that is known.
    pub width: Option<usize>,
    pub inputs: Vec<InputFile>,
    /// The other files that it reads, such as the archives that the inputs came out of.
    pub settings: Vec<PathBuf>,
    pub notes: Vec<String>,
}

impl Reader {
    pub const TYPES: [&str; 5] = ["txtfile", "stream", "mysql", "postgresql", "oracle"];

    pub fn parse(
        (kind, parameter): Step<'_>,
        settings: &JobSettings,
        speed: Speed,
        clock: &Clock,
    ) -> Parsed<Reader> {
        let system = match kind {
            "txtfile" => return TextFiles::parse(parameter, settings, clock).map(Reader::Text),
            "stream" => return Stream::parse(parameter, speed, clock).map(Reader::Stream),
            "mysql" => System::MySql,
            "postgresql" => System::Postgres,
            _ => System::Oracle,
        };
        Queries::parse(system, parameter, settings, clock).map(Reader::Database)
    }

    pub fn open(
        self,
        rejects: Option<&Path>,
        chunk_size: usize,
        context: ReadContext<'_>,
    ) -> Result<OpenReader, Error> {
        let of_table = |bytes, width| OpenReader {
            bytes,
            reading: Reading::of_table(),
            fields: Columns::Headed,
            width,
            inputs: Vec::new(),
            settings: Vec::new(),
            notes: Vec::new(),
        };
        let mut settings = Vec::new();
        let (sheets, reading, fields) = match (self, rejects) {
            (Reader::Stream(stream), None) => {
                let width = stream.width();
                return Ok(of_table(Box::new(stream.rows(chunk_size, context.shard)), Some(width)));
            }
            (Reader::Database(queries), None) => {
                let all = queries.prepare()?;
                let width =
                    all.iter().flat_map(|it| &it.queries).map(|(_, columns)| columns.len()).min();
                let settings = all.iter().filter_map(|it| it.ca_file.clone()).collect();
                let notes = BTreeSet::from_iter(all.iter().filter_map(|it| it.note.clone()));
                let results = Box::new(Results::start(all, chunk_size, context.progress)?);
                return Ok(OpenReader {
                    settings,
                    notes: Vec::from_iter(notes),
                    ..of_table(results, width)
                });
            }
            (Reader::Text(files), None) => {
                settings = files.files(context.folder)?;
                files.open(&settings)?
            }
            (Reader::Text(mut files), Some(path)) => {
                let sheets = rejected(path, files.encoding, false)?;
                files.reading.header_lines = 0;
                files.read(sheets)
            }
            (_, Some(path)) => {
                (rejected(path, encoding_rs::UTF_8, true)?, Reading::of_table(), Columns::Headed)
            }
        };
        let inputs = sheets.iter().map(|sheet| sheet.input.clone());
        let inputs = inputs.chain(rejects.map(|path| InputFile::File(path.to_owned()))).collect();
        let mut files = context.files(sheets, &reading)?;
        files.chunk_size = chunk_size;
        let width = if let Columns::Listed(fields) = &fields { Some(fields.len()) } else { None };
        Ok(OpenReader {
            bytes: Box::new(files),
            reading,
            fields,
            width,
            inputs,
            settings,
            notes: Vec::new(),
        })
    }
}

fn rejected(
    path: &Path,
    encoding: &'static encoding_rs::Encoding,
    is_query: bool,
) -> Result<Vec<Sheet>, Error> {
    let is_of_query =
        |sheet: &Sheet| sheet.heading.as_deref().is_some_and(|it| !Table::is_of_typed_file(it));
    let fit = |sheets: &Vec<Sheet>| sheets.iter().all(|sheet| is_of_query(sheet) == is_query);
    (unpack_rejects(&InputFile::File(path.to_owned()), encoding)?.filter(fit))
        .ok_or_else(|| Error::input(path.display(), "it is not a rejects file of this job"))
}
