//! Finds the format of an export, and the names of its columns.

use std::sync::Arc;

use sareplay_core::Heading;
use sareplay_engine::Error;
use sareplay_reader::InputFile;
use sareplay_tables::{
    Blank, Dialect, Escapes, Header, HeaderRow, Kind, Known, Reading, Sheet, flat,
};

use super::rows::{JsonLines, Name, RowReader, Shape};
use super::schema::{Schema, TableKind};
use crate::ReadContext;
use crate::import::files::{RowFiles, start_of, title_note};
use crate::import::flags::Exported;

pub struct Export {
    /// The files as they were named.
    pub inputs: Vec<InputFile>,
    /// Each that is a table has a heading.
    pub sheets: Vec<Sheet>,
    pub reading: Reading,
    pub reader: RowReader,
    /// The columns of all the tables, each with its first value if that is near the top.
    pub columns: Vec<(Name, Option<String>)>,
    /// If the rows are rejects, what was settled for all the rows that they came from.
    pub earlier: Option<Schema>,
    pub notes: Vec<String>,
    dialect: Option<Dialect>,
}

impl Export {
    pub fn open(flags: &Exported, context: ReadContext<'_>) -> Result<Export, Error> {
        let encoding = flags.file_encoding.unwrap_or(encoding_rs::UTF_8);
        let files = RowFiles::open(&flags.filename, encoding, context)?;
        let heading = files.sheets.first().and_then(|sheet| sheet.heading.as_deref());
        let earlier = heading.and_then(|heading| Schema::in_remark(&heading.types));
        if files.are_rejects && earlier.is_none() {
            let why = "it holds rejects, but not those of `import exported`";
            return Err(Error::input(&files.inputs[0], why));
        }
        let mut export = Export {
            inputs: files.inputs.clone(),
            sheets: Vec::new(),
            reading: Reading::of_table(),
            reader: RowReader::new(Shape::Typed, flags.ignore_value.clone()),
            columns: Vec::new(),
            earlier,
            notes: Vec::new(),
            dialect: None,
        };
        match files.typed(flags.sheet.as_deref(), HeaderRow::Having(&[]))? {
            Some(typed) => {
                for file in typed {
                    export.notes.extend(file.header_below_title.map(title_note));
                    export.add_table(file.sheet, file.columns)?;
                }
            }
            None => export.open_text(&files)?,
        }
        Ok(export)
    }

    /// Makes its rows read as those of this `schema`.
    pub fn set_schema(&mut self, schema: &Schema) {
        self.reader.ignored.clone_from(&schema.ignored);
        if let Some(mut dialect) =
            self.dialect.clone().filter(|_| schema.table == TableKind::Records)
        {
            dialect.keeps_returns = true;
            self.reading.format = Arc::new(dialect);
            self.reader.shape = Shape::FlatCsv;
        }
    }

    fn open_text(&mut self, files: &RowFiles) -> Result<(), Error> {
        self.reading.encoding_cure = "name the encoding, as in --file_encoding gbk";
        let mut starts = Vec::new();
        for sheet in &files.sheets {
            starts.push(match sheet.heading.as_deref() {
                Some(Heading { header, .. }) if header.is_empty() => "{".to_owned(),
                Some(Heading { header, .. }) => header.clone(),
                None => start_of(sheet)?.0,
            });
        }
        let is_json = |start: &String| start.trim_start().starts_with('{');
        if let Some(other) = starts.iter().position(|it| is_json(it) != is_json(&starts[0])) {
            return Err(files.unlike(other, "it is of another format than"));
        } else if is_json(&starts[0]) {
            (self.reading.format, self.reader.shape) = (Arc::new(JsonLines), Shape::JsonLines);
            self.sheets.clone_from(&files.sheets);
            return Ok(());
        } else if starts[0].trim_start().starts_with('[') {
            let why = "it is a JSON array; put each row on a line of its own (jq -c '.[]')";
            return Err(Error::input(&files.sheets[0].input, why));
        }

        self.reader.shape = Shape::Csv;
        for (index, (sheet, start)) in files.sheets.iter().zip(&starts).enumerate() {
            let mut header = find_header(sheet, start)?;
            header.fit_rows(start);
            header.dialect.blank = Blank::Lines;
            let header_lines = if files.are_rejects { 0 } else { header.line };
            match &self.dialect {
                Some(first)
                    if (first.delimiter(), self.reading.header_lines)
                        != (header.dialect.delimiter(), header_lines) =>
                {
                    return Err(files.unlike(index, "it is laid out otherwise than"));
                }
                Some(_) => {}
                None => {
                    self.notes.extend(header.is_below_title.then(|| title_note(header.line)));
                    self.reading.format = Arc::new(header.dialect.clone());
                    (self.reading.header, self.reading.header_lines) =
                        (Some(header.text.clone()), header_lines);
                    (self.reading.is_strict, self.dialect) = (true, Some(header.dialect.clone()));
                }
            }
            let mut sheet = sheet.clone();
            sheet.heading =
                Some(Arc::new(Heading { header: header.for_rejects(), types: String::new() }));
            let columns =
                header.names.iter().map(|it| (flat::csv::unguarded(it).to_owned(), Kind::Text));
            self.add_table(sheet, columns.collect())?;
        }
        Ok(())
    }

    fn add_table(&mut self, sheet: Sheet, columns: Vec<(String, Kind)>) -> Result<(), Error> {
        let names = Name::all(columns);
        let mut known = foldhash::HashSet::default();
        if let Some(twice) = names.iter().find(|it| !it.name.is_empty() && !known.insert(&it.name))
        {
            return Err(Error::input(
                &sheet.input,
                format!("two columns are called `{}`", twice.name),
            ));
        }
        let heading = sheet.heading.as_deref().expect("a table has one");
        if self.reader.add_table(heading, &names) {
            let examples =
                sheet.examples(&self.reading)?.into_iter().chain(std::iter::repeat(None));
            let known =
                foldhash::HashSet::from_iter(self.columns.iter().map(|it| it.0.name.clone()));
            self.columns
                .extend(names.into_iter().zip(examples).filter(|it| !known.contains(&it.0.name)));
        }
        self.sheets.push(sheet);
        Ok(())
    }
}

/// Each table that we read has one of these columns.
const KEY_COLUMNS: [&str; 4] = ["distinct_id", "first_id", "second_id", "item_id"];

fn find_header(sheet: &Sheet, start: &str) -> Result<Header, Error> {
    let known = Known {
        delimiter: None,
        quote: Some(b'"'),
        escapes: Escapes::None,
        encoding: sheet.encoding,
    };
    let has_key = |header: &Header| header.names.iter().any(|name| KEY_COLUMNS.contains(&&**name));
    Header::candidates(start, known).into_iter().find(has_key).ok_or_else(|| {
        let first = start.lines().next().unwrap_or_default();
        let why = format!(
            "no row at the top has the column `distinct_id` of events, or `first_id` of users; \
             the first is `{first:.300}`"
        );
        Error::input(&sheet.input, why)
    })
}
