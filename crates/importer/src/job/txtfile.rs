//! The `txtfile` reader.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::Encoding;
use regex::Regex;
use sareplay_converters::date::Pattern;
use sareplay_core::Clock;
use sareplay_engine::Error;
use sareplay_reader::{DotFiles, InputFile, unarchive};
use sareplay_tables::decorations::NULL;
use sareplay_tables::{
    Blank, Dialect, Escapes, HeaderRow, Kind, Reading, Sheet, TypedFile, delimiter,
};

use super::JobSettings;
use super::document::{Node, Parsed};
use super::reader::{Columns, Field};

pub struct TextFiles {
    paths: Vec<String>,
    sheet_name: Option<String>,
    pub encoding: &'static Encoding,
    pub reading: Reading,
    fields: Columns,
}

impl TextFiles {
    pub fn parse(parameter: Node<'_>, settings: &JobSettings, clock: &Clock) -> Parsed<TextFiles> {
        parameter.refuse_slips(&[
            "path",
            "column",
            "fieldDelimiter",
            "encoding",
            "skipHeader",
            "nullFormat",
        ])?;
        let paths =
            parameter.need("path")?.items().into_iter().map(|path| path.text().map(String::from));
        let encoding = match parameter.get("encoding") {
            Some(name) => {
                sareplay_reader::encoding_named(name.text()?).map_err(|why| name.flaw(why))?
            }
            None => encoding_rs::UTF_8,
        };
        let columns = parameter.list("column");
        let fields = match columns[..] {
            [] => Columns::Strings,
            [only] if only.scalar() == Some("*") => Columns::Strings,
            _ => Columns::Listed(
                columns.into_iter().map(|it| field(it, clock)).collect::<Parsed<_>>()?,
            ),
        };
        Ok(TextFiles {
            paths: paths.collect::<Parsed<_>>()?,
            sheet_name: settings.sheet.clone().or(parameter.text_of("sheet")?.map(String::from)),
            encoding,
            reading: Reading {
                format: Arc::new(dialect(parameter, encoding)?),
                header: None,
                header_lines: parameter.flag_of("skipHeader")?.unwrap_or(false).into(),
                allows_sep_line: true,
                encoding_cure: "set the reader's `encoding`, such as GBK",
                is_strict: false,
            },
            fields,
        })
    }

    /// The files that the paths name, each once.
    pub fn files(&self, folder: &Path) -> Result<Vec<PathBuf>, Error> {
        let mut files = Vec::new();
        for path in &self.paths {
            files.extend(matching(&folder.join(path))?);
        }
        Ok(sareplay_reader::once_each(files))
    }

    /// The rows of these `files`.
    pub fn open(self, files: &[PathBuf]) -> Result<(Vec<Sheet>, Reading, Columns), Error> {
        let header =
            if self.reading.header_lines > 0 { HeaderRow::Having(&[]) } else { HeaderRow::None };
        let mut sheets = Vec::<Sheet>::new();
        for file in files.iter().cloned().map(InputFile::File) {
            if !file.is_repeatable() {
                sheets.push(Sheet::new(file, self.encoding));
                continue;
            }
            for input in unarchive(&file, DotFiles::Read)? {
                let typed = TypedFile::open(&input, self.sheet_name.as_deref(), header)?;
                let sheet = typed.map_or_else(|| Sheet::new(input, self.encoding), |it| it.sheet);
                if let Some(first) = sheets.first()
                    && first.heading.is_some() != sheet.heading.is_some()
                {
                    let why = format!("it is of another format than {}; check `path`", first.input);
                    return Err(Error::input(sheet.input, why));
                }
                sheets.push(sheet);
            }
        }
        Ok(self.read(sheets))
    }

    /// How to read `sheets`. Those that have a heading are of XLSX or Parquet files.
    pub fn read(self, sheets: Vec<Sheet>) -> (Vec<Sheet>, Reading, Columns) {
        match self.fields {
            _ if sheets.iter().all(|sheet| sheet.heading.is_none()) => {
                (sheets, self.reading, self.fields)
            }
            Columns::Listed(_) => (sheets, Reading::of_table(), self.fields),
            _ => (sheets, Reading::of_table(), Columns::Typed),
        }
    }
}

fn dialect(parameter: Node<'_>, encoding: &'static Encoding) -> Parsed<Dialect> {
    let named = |node: Node<'_>| delimiter::named(node.text()?).map_err(|why| node.flaw(why));
    let ascii = |node: Node<'_>| match *named(node)?.as_bytes() {
        [byte] => Ok(byte),
        _ => Err(node.flaw("expected one ASCII character")),
    };
    let config = parameter.get("csvReaderConfig").unwrap_or(parameter);
    let delimiter =
        config.get("delimiter").or(parameter.get("fieldDelimiter")).map(named).transpose()?;
    let mut dialect = Dialect::new(delimiter.as_deref().unwrap_or(","), encoding);
    let is_on = |key, by_default| Ok(config.flag_of(key)?.unwrap_or(by_default));
    dialect.quote = is_on("useTextQualifier", true)?
        .then_some(config.get("textQualifier").map_or(Ok(b'"'), ascii)?);
    dialect.comment =
        is_on("useComments", false)?.then_some(config.get("comment").map_or(Ok(b'#'), ascii)?);
    dialect.trims = is_on("trimWhitespace", true)?;
    dialect.escapes = match config.number_of("escapeMode", "1 or 2")? {
        None => Escapes::Presumed("set the `escapeMode` of `csvReaderConfig` to 2, and else to 1"),
        Some(2) => Escapes::InQuotes,
        Some(_) => Escapes::None,
    };
    dialect.blank = if is_on("skipEmptyRecords", true)? { Blank::All } else { Blank::None };
    dialect.null = Some(parameter.member("nullFormat").map_or(Ok(NULL), Node::text)?.to_owned());
    Ok(dialect)
}

/// The `type` of a column of the `txtfile` or `stream` reader.
pub fn kind(name: Node<'_>) -> Parsed<Kind> {
    Ok(match &*name.text()?.to_ascii_lowercase() {
        "string" | "bytes" => Kind::Text,
        "long" => Kind::Long,
        "double" => Kind::Number,
        "boolean" | "bool" => Kind::Bool,
        "date" => Kind::Date,
        _ => return Err(name.flaw("expected string, long, double, boolean or date")),
    })
}

fn field(column: Node<'_>, clock: &Clock) -> Parsed<Field> {
    column.refuse_slips(&["type", "index", "value", "format"])?;
    let (kind, index) =
        (kind(column.need("type")?)?, column.number_of("index", "a position from 0")?);
    let pattern = |format: Node<'_>| {
        Pattern::java_input(format.text()?, clock.now().year()).map_err(|why| format.flaw(why))
    };
    let field = match column.get("format").filter(|_| kind == Kind::Date) {
        Some(format) => Field::Date(index.unwrap_or(0), vec![pattern(format)?]),
        None if kind == Kind::Date => {
            Field::Date(index.unwrap_or(0), ["HH:mm:ss", "yyyyMMdd"].map(Pattern::exact).into())
        }
        None => Field::Cell(index.unwrap_or(0), kind),
    };
    match (index, column.member("value")) {
        (Some(_), None) => Ok(field),
        (None, Some(value)) => field
            .read(&[Some(value.text()?.into())], clock.zone())
            .map(|constant| Field::Constant(constant.into_owned()))
            .map_err(|why| value.flaw(why)),
        _ => Err(column.flaw("a column needs either `index` or `value`")),
    }
}

/// To DataX, `*` matches any run of characters, `/` too, and `?` one character or none.
fn matching(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_fixed = |part: &&Path| !part.to_string_lossy().contains(['*', '?']);
    let fixed =
        path.ancestors().find(is_fixed).filter(|it| !it.is_empty()).unwrap_or(Path::new("."));
    let mut files = sareplay_reader::files_at(fixed, DotFiles::Read)?;
    if fixed != path {
        let pattern = regex::escape(path.to_string_lossy().trim_start_matches("./"));
        let pattern = pattern.replace(r"\*", ".*").replace(r"\?", ".?");
        let regex = Regex::new(&format!(r"^(\./)*{pattern}$"))
            .map_err(|error| Error::setting(error.to_string()))?;
        files.retain(|file| regex.is_match(&file.to_string_lossy()));
    }
    if files.is_empty() { Err(sareplay_reader::nothing_at(path)) } else { Ok(files) }
}
