//! The files that `--filename` names.

use std::io;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;
use sareplay_core::{Feed, Heading};
use sareplay_engine::{BatchWait, Error, Source};
use sareplay_reader::{DotFiles, InputFile, Mapping, Reader, expand, unarchive};
use sareplay_tables::{Dialect, HeaderRow, Kind, Sheet, Table, TypedFile, unpack_rejects};

use crate::ReadContext;

/// Files of rows, which can be read twice.
pub struct RowFiles {
    /// The files as they were named.
    pub inputs: Vec<InputFile>,
    /// One for each file, or member of an archive. There is at least one.
    pub sheets: Vec<Sheet>,
    /// Whether they are the rows of a rejects file, with the headings that those had.
    pub are_rejects: bool,
}

impl RowFiles {
    /// `path` may be a file, a directory, a glob or `-`.
    pub fn open(
        path: &Path,
        encoding: &'static Encoding,
        context: ReadContext<'_>,
    ) -> Result<RowFiles, Error> {
        let inputs = expand(&[if path == "-" { path.into() } else { context.folder.join(path) }])?;
        let mut sheets = Vec::new();
        for input in &inputs {
            let copy = if input.is_repeatable() {
                input.clone()
            } else {
                InputFile::copy(input, |out| io::copy(&mut input.open()?, out).map(drop))?
            };
            if inputs.len() == 1
                && let Some(sheets) = unpack_rejects(&copy, encoding)?
            {
                return Ok(RowFiles { inputs, sheets, are_rejects: true });
            }
            let members = unarchive(&copy, DotFiles::Skip)?;
            sheets.extend(members.into_iter().map(|member| Sheet::new(member, encoding)));
        }
        // Spark leaves a part with no bytes for a task that had no rows.
        if sheets.iter().any(|sheet| sheet.input.size() != Some(0)) {
            sheets.retain(|sheet| sheet.input.size() != Some(0));
        }
        Ok(RowFiles { inputs, sheets, are_rejects: false })
    }

    /// If they are rejects, the one heading of the rows that they came from.
    pub fn rejected(&self) -> Result<Option<&Heading>, Error> {
        match &self.sheets[..] {
            _ if !self.are_rejects => Ok(None),
            [Sheet { heading: Some(heading), .. }] => Ok(Some(heading)),
            _ => {
                let why = "it holds rejects, but not those of one import of rows";
                Err(Error::input(&self.inputs[0], why))
            }
        }
    }

    /// The types that the rejects' columns had among all their rows.
    pub fn kinds(&self) -> Result<Vec<Kind>, Error> {
        Kind::split(self.rejected()?.map_or("", |heading| &heading.types))
            .map_err(|why| Error::input(&self.inputs[0], why))
    }

    /// Gives `None` if they are text. Otherwise all must be XLSX or Parquet files, or their rejects.
    pub fn typed(
        &self,
        sheet_name: Option<&str>,
        header: HeaderRow<'_>,
    ) -> Result<Option<Vec<TypedFile>>, Error> {
        let mut files = Vec::new();
        for sheet in &self.sheets {
            let file = match sheet.heading.as_deref() {
                Some(heading) if Table::is_of_typed_file(heading) => {
                    let columns =
                        Table::columns(heading).map_err(|it| Error::input(&sheet.input, it))?;
                    Some(TypedFile { sheet: sheet.clone(), columns, header_below_title: None })
                }
                _ => TypedFile::open(&sheet.input, sheet_name, header)?,
            };
            files.push(file);
        }
        match files.iter().position(|file| file.is_some() != files[0].is_some()) {
            Some(other) => Err(self.unlike(other, "it is of another format than")),
            None => Ok(files.into_iter().collect()),
        }
    }

    /// The error for the sheet at `index`, which differs from the first in this way.
    pub fn unlike(&self, index: usize, how: &str) -> Error {
        let why = format!("{how} {}; import each by itself", self.sheets[0].input);
        Error::input(&self.sheets[index].input, why)
    }
}

/// The text of the first chunk of `sheet`, and the first line in it that is not in the encoding.
pub fn start_of(sheet: &Sheet) -> Result<(String, Option<usize>), Error> {
    let mut feed = Feed::default();
    let mut reader = Reader::new(vec![sheet.input.clone()])
        .encoding(sheet.encoding)
        .mapping(Mapping::Never)
        .framing(Arc::new(Dialect::new(",", sheet.encoding)));
    while feed.is_empty() && reader.fill(&mut feed, BatchWait::NONE)? {}
    let (text, is_damaged) = feed.encoding.decode_with_bom_removal(feed.text());
    let damage =
        text.find('\u{FFFD}').filter(|_| is_damaged).map(|at| text[..at].split('\n').count());
    Ok((text.into_owned(), damage))
}

/// What to say of a header on this `line`, which has a title above it.
pub fn title_note(line: u64) -> String {
    format!("the header is on line {line}; what is above it is left out")
}
