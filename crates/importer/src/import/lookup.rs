//! A small CSV file as a table in memory, read as an import would read it.

use std::path::Path;

use encoding_rs::Encoding;
use sareplay_converters::Value;
use sareplay_core::{Clock, Json};
use sareplay_engine::Error;

use super::csv::candidates;
use super::infer::{BOOL, NUMBER, Spelling};
use crate::cells::word_flag;
use crate::rows::{Format, Skip};

/// The rows of a CSV file below its header.
pub struct CsvTable {
    /// The names in the header.
    pub columns: Vec<String>,
    /// The line of each row, and a cell for each column.
    pub rows: Vec<(u64, Vec<String>)>,
}

impl CsvTable {
    /// Reads `path`, whose header is the first row that has the `wanted` columns.
    pub fn read(
        path: &Path,
        encoding: &'static Encoding,
        wanted: &[&str],
    ) -> Result<CsvTable, Error> {
        let name = path.display();
        let bytes = std::fs::read(path).map_err(|cause| Error::read(&name, cause))?;
        let refuse = |line: u64, why: &str| Error::Refused(format!("{name}, line {line}: {why}"));
        let (text, encoding, is_damaged) = encoding.decode(&bytes);
        if let Some(at) = text.find('\u{FFFD}').filter(|_| is_damaged) {
            let why = format!("the text is not {}; set `encoding`, such as gbk", encoding.name());
            return Err(refuse(text[..at].split('\n').count() as u64, &why));
        }
        let headers = candidates(&text, None, b'"', encoding_rs::UTF_8);
        let header = headers
            .iter()
            .find(|header| wanted.iter().all(|&it| header.names.iter().any(|name| name == it)));
        let header = header.ok_or_else(|| {
            refuse(1, &format!("no row at the top has the columns `{}`", wanted.join("`, `")))
        })?;

        let (mut rest, mut line, mut rows) = (&*text, 1, Vec::new());
        while !rest.is_empty() {
            let mut cells = Vec::new();
            let split = header.dialect.split(rest, &mut cells);
            match split.skip {
                Some(Skip::Fatal(why)) => return Err(refuse(line, &why)),
                None if line > header.line && cells.len() != header.names.len() => {
                    return Err(refuse(
                        line,
                        &format!(
                            "the row has {} fields, and the header {}",
                            cells.len(),
                            header.names.len()
                        ),
                    ));
                }
                None if line > header.line => {
                    rows.push((line, cells.into_iter().flatten().map(String::from).collect()))
                }
                _ => {}
            }
            (rest, line) = (&rest[split.len..], line + u64::from(split.lines));
        }
        Ok(CsvTable { columns: header.names.clone(), rows })
    }

    /// The values of a column, of which empty ones are `None`. They are numbers or booleans if they
    /// all look so, unless `is_text`.
    pub fn values(&self, column: usize, is_text: bool) -> Vec<Option<Json>> {
        let spelling = Spelling {
            decimal_mark: None,
            date_format: None,
            zone: Clock::default().zone().clone(),
        };
        let cells = || {
            self.rows
                .iter()
                .map(|(_, cells)| Some(&*cells[column]).filter(|it| !Value::from(*it).is_empty()))
        };
        let looks = cells()
            .flatten()
            .filter(|_| !is_text)
            .fold(0, |looks, cell| looks | spelling.look(cell));
        let value = |cell: &str| match looks {
            NUMBER => Json::parse(&spelling.exact_number(cell)?).ok(),
            BOOL => Json::new(word_flag(cell.trim_ascii())?).ok(),
            _ => Json::new(cell).ok(),
        };
        cells().map(|cell| cell.and_then(value)).collect()
    }
}
