//! The cells of a row, whichever the format of its export.

use std::borrow::Cow;

use foldhash::HashMap;
use sareplay_converters::number;
use sareplay_core::{Feed, Heading, Json, Kind as JsonKind, Value};
use sareplay_parser::explain;
use sareplay_reader::Framing;
use sareplay_tables::decorations::{NULL, bare, is_placeholder, is_plain};
use sareplay_tables::flat::csv::Meaning;
use sareplay_tables::flat::{self, Field};
use sareplay_tables::{Format, Kind, Row, Skip, Split, cells, whole_lines};

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Shape {
    /// A server's CSV, in which all is text.
    Csv,
    /// The CSV of a flat table, in which the spelling of a cell tells its type.
    FlatCsv,
    /// Parquet or XLSX.
    Typed,
    /// Each line is a row as an object, a row as OpenAPI v3 wraps it, or a whole record.
    JsonLines,
}

/// A cell that is not empty.
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    /// Text that may spell a value of any type.
    Untyped(&'a str),
    Text(&'a str),
    /// Any value, as valid JSON on one line.
    Json(&'a str),
    /// A date with its year first.
    Date(&'a str),
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn text(self) -> &'a str {
        let (Cell::Untyped(text) | Cell::Text(text) | Cell::Json(text) | Cell::Date(text)) = self;
        text
    }
}

/// A column, as its file has it.
#[derive(Clone)]
pub struct Name {
    pub name: String,
    /// What it holds if its table is a flat table.
    pub field: Field,
    pub kind: Kind,
}

impl Name {
    pub fn all(columns: Vec<(String, Kind)>) -> Vec<Name> {
        let (names, kinds): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let fields = flat::fields_of(&names).into_iter().zip(kinds);
        names
            .into_iter()
            .zip(fields)
            .map(|(name, (field, kind))| Name { name, field, kind })
            .collect()
    }
}

#[derive(Clone)]
pub struct RowReader {
    pub shape: Shape,
    /// The texts that stand for an empty cell.
    pub ignored: Vec<String>,
    /// The columns of each table, by its header and its types.
    tables: HashMap<String, Vec<Name>>,
}

impl RowReader {
    pub fn new(shape: Shape, ignored: Vec<String>) -> RowReader {
        RowReader { shape, ignored, tables: HashMap::default() }
    }

    /// Says whether its `heading` is a new one.
    pub fn add_table(&mut self, heading: &Heading, names: &[Name]) -> bool {
        self.tables.insert(key(heading), names.to_vec()).is_none()
    }

    /// The reader of the rows in `feed`.
    pub fn of(&self, feed: &Feed) -> FeedReader<'_> {
        let names = feed.heading.as_deref().and_then(|heading| self.tables.get(&key(heading)));
        let names = Cow::Borrowed(names.map_or(&[][..], Vec::as_slice));
        FeedReader { reader: self, names, numbers: HashMap::default() }
    }
}

fn key(Heading { header, types }: &Heading) -> String {
    [header, "\n", types.lines().next().unwrap_or_default()].concat()
}

pub struct FeedReader<'r> {
    reader: &'r RowReader,
    /// In JSON lines, those that have been met so far.
    pub names: Cow<'r, [Name]>,
    numbers: HashMap<String, usize>,
}

impl FeedReader<'_> {
    /// Gives `visit` the number, the column and the content of each cell that has any. If the row is
    /// a whole record, it gives that back instead.
    #[inline]
    pub fn read<'a>(
        &mut self,
        row: &Row<'_, 'a>,
        mut visit: impl FnMut(usize, &Name, Cell<'_>) -> Result<(), String>,
    ) -> Result<Option<Value<'a>>, Skip> {
        let RowReader { shape, ignored, .. } = self.reader;
        let mut visit = |number, name: &Name, cell: Cell<'_>| {
            if ignored.iter().any(|it| it == cell.text()) {
                return Ok(());
            }
            visit(number, name, cell).map_err(|why| in_column(name, &why))
        };
        if *shape == Shape::JsonLines {
            return self.read_line(row.text, &mut visit);
        }
        if row.cells.iter().flatten().all(|cell| cell.trim_ascii().is_empty()) {
            return Err(Skip::Filtered);
        }
        let (found, wanted) = (row.cells.len(), self.names.len());
        if found != wanted {
            return Err(format!("the row has {found} fields, and the header {wanted}").into());
        }
        // Some programs quote every cell, and then quotes tell nothing.
        let quotes_all =
            *shape == Shape::FlatCsv && row.cells.iter().flatten().all(|it| row.was_quoted(it));
        for (number, (name, text)) in self.names.iter().zip(&*row.cells).enumerate() {
            let Some(text) = text else { continue };
            let compact;
            let cell = match shape {
                Shape::Typed if name.kind == Kind::Text => Cell::Text(text),
                Shape::Typed if name.kind == Kind::Json && text.contains('\n') => {
                    compact = Json::parse(text).map_err(|why| in_column(name, &why.to_string()))?;
                    Cell::Json(compact.value().json())
                }
                Shape::Typed => {
                    match typed(text, name.kind).map_err(|why| in_column(name, &why))? {
                        Some(cell) => cell,
                        None => continue,
                    }
                }
                Shape::FlatCsv => {
                    match flat::csv::read(text, !quotes_all && row.was_quoted(text)) {
                        Meaning::Absent => continue,
                        Meaning::Text(text) => Cell::Text(text),
                        Meaning::Json(json) => Cell::Json(json),
                        Meaning::WithComma(text) => Cell::Untyped(text),
                    }
                }
                _ if is_plain(text) => Cell::Untyped(text),
                _ => match bare(text) {
                    bare if matches!(bare.text, "" | NULL) => continue,
                    bare if bare.is_text => Cell::Text(bare.text),
                    _ => Cell::Untyped(text),
                },
            };
            visit(number, name, cell)?;
        }
        Ok(None)
    }

    fn read_line<'a>(
        &mut self,
        line: &'a str,
        visit: &mut dyn FnMut(usize, &Name, Cell<'_>) -> Result<(), String>,
    ) -> Result<Option<Value<'a>>, Skip> {
        if let Some(flaw) = explain(line) {
            return Err(flaw.to_string().into());
        }
        let object = Value::from_valid(line.trim_ascii());
        if object.kind() != JsonKind::Object {
            return Err(format!("the line holds {}; a row is a JSON object", object.kind()).into());
        }
        let mut members = Vec::from_iter(object.members());
        let get = |key: &str| members.iter().find(|(it, _)| it == key).map(|&(_, value)| value);
        if get("properties").is_some_and(|it| it.kind() == JsonKind::Object) {
            return Ok(Some(object));
        } else if let Some(code) = get("code").filter(|_| {
            get("distinct_id").is_none() && get("first_id").is_none() && get("second_id").is_none()
        }) {
            members = wrapped_row(code, object)?;
        }
        for (key, value) in members {
            let number = self.numbers.get(&*key).copied().unwrap_or_else(|| {
                self.numbers.insert(key.to_string(), self.names.len());
                self.names.to_mut().extend(Name::all(vec![(key.into_owned(), Kind::Json)]));
                self.names.len() - 1
            });
            match value.as_str() {
                Some(text) => visit(number, &self.names[number], Cell::Text(&text))?,
                None if value.kind() == JsonKind::Null => {}
                None => visit(number, &self.names[number], Cell::Json(value.json()))?,
            }
        }
        Ok(None)
    }
}

/// The columns and the values of the row in an `answer` of OpenAPI v3.
fn wrapped_row<'a>(
    code: Value<'_>,
    answer: Value<'a>,
) -> Result<Vec<(Cow<'a, str>, Value<'a>)>, Skip> {
    if code.as_str().as_deref() != Some("SUCCESS") {
        let message = answer.get("message").map_or("", Value::json);
        return Err(Skip::Fatal(format!(
            "the server answered {code:.100} {message:.300}, so the export is not whole; export it again"
        )));
    }
    let list = |path| Vec::from_iter(answer.get(path).into_iter().flat_map(Value::elements));
    let (names, values) = (list("data.columns"), list("data.data"));
    match (values.len(), names.iter().map(|name| name.as_str()).collect::<Option<Vec<_>>>()) {
        (0, _) => Err(Skip::Filtered),
        (len, Some(names)) if len == names.len() => Ok(names.into_iter().zip(values).collect()),
        (len, _) => {
            Err(format!("the row has {len} values, and {} names of columns", names.len()).into())
        }
    }
}

/// The cell with this `text`, in a column of this `kind`.
#[inline]
fn typed(text: &str, kind: Kind) -> Result<Option<Cell<'_>>, String> {
    let is_number =
        || text.starts_with(|it: char| it.is_ascii_digit() || it == '-') && explain(text).is_none();
    Ok(Some(match kind {
        Kind::Long | Kind::Number if number::is_plain(text) || is_number() => Cell::Json(text),
        Kind::Json => match explain(text) {
            Some(flaw) => return Err(flaw.to_string()),
            None => Cell::Json(text.trim_ascii()),
        },
        Kind::Bool if matches!(text, "true" | "false") => Cell::Json(text),
        // A spreadsheet may have such a word among values of any type.
        _ if is_placeholder(text.trim_ascii()) => return Ok(None),
        Kind::Bool => Cell::Json(if cells::flag(text)? { "true" } else { "false" }),
        Kind::Date => Cell::Date(text),
        Kind::Long | Kind::Number => return Err(format!("{text:.80} is no number that JSON has")),
        _ => Cell::Text(text),
    }))
}

#[cold]
fn in_column(name: &Name, why: &str) -> String {
    format!("column `{}`: {why}", name.name)
}

/// The format in which each line is one cell.
pub struct JsonLines;

impl Framing for JsonLines {
    fn whole(&self, text: &[u8]) -> usize {
        whole_lines(text)
    }
}

impl Format for JsonLines {
    fn split<'a>(&self, text: &'a str, cells: &mut Vec<sareplay_tables::Cell<'a>>) -> Split {
        let line = text.split_inclusive('\n').next().unwrap_or(text);
        cells.push(Some(line.into()));
        Split { len: line.len(), lines: 1, skip: line.trim().is_empty().then_some(Skip::Ignored) }
    }
}
