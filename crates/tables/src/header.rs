//! Finds the header of a CSV file, and with it how the file is written.

use encoding_rs::Encoding;

use crate::{Blank, Cell, Dialect, Escapes, Format, Skip, delimiter};

const MAX_TITLE_ROWS: usize = 100;
const SAMPLE_ROWS: usize = 100;
/// The last is Hive's.
const USUAL_DELIMITERS: [&str; 5] = [",", ";", "\t", "|", "\u{1}"];

/// What is known of a file beforehand.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    /// The delimiter, unless it is to be found.
    pub delimiter: Option<&'a str>,
    /// What encloses a field, if anything does.
    pub quote: Option<u8>,
    /// What a backslash does.
    pub escapes: Escapes,
    /// The encoding of the file.
    pub encoding: &'static Encoding,
}

/// A row that may be the header of a CSV file.
#[derive(Clone)]
pub struct Header {
    /// How the file is written, if it is.
    pub dialect: Dialect,
    /// The names of the columns.
    pub names: Vec<String>,
    /// The row as it was written.
    pub text: String,
    /// The line that it ends on.
    pub line: u64,
    /// Where the rows start.
    pub end: usize,
    /// Whether there is text above it.
    pub is_below_title: bool,
    has_sep_line: bool,
}

impl Header {
    /// The rows at the top of `text` under each delimiter that it may have, from the first.
    pub fn candidates(text: &str, known: Known<'_>) -> Vec<Header> {
        let (named, mut headers) = (delimiter::of_first_line(text), Vec::new());
        for delimiter in known.delimiter.into_iter().chain(named).chain(USUAL_DELIMITERS) {
            let mut dialect = Dialect::new(delimiter, known.encoding);
            (dialect.quote, dialect.escapes, dialect.blank) =
                (known.quote, known.escapes, Blank::All);
            let rows = rows(&dialect, text).skip(named.is_some().into()).take(MAX_TITLE_ROWS);
            for (index, Row { cells, text, line, end }) in rows.enumerate() {
                // Whoever types a space after each comma of the header does so in the rows too.
                let is_spaced =
                    |cell: &Cell<'_>| cell.as_deref().is_some_and(|it| it.starts_with(' '));
                let mut dialect = dialect.clone();
                dialect.trims = cells.len() > 1
                    && cells[1..].iter().all(is_spaced)
                    && known.escapes != Escapes::Everywhere;
                headers.push(Header {
                    dialect,
                    names: cells.iter().map(name).collect(),
                    text: text.to_owned(),
                    line,
                    end,
                    is_below_title: index > 0,
                    has_sep_line: named == Some(delimiter),
                });
            }
        }
        headers.sort_by_key(|header| header.line);
        headers
    }

    /// Allows for a delimiter at the end of the header alone, or of the rows alone, if most of the
    /// first rows of `text` show one. A single such row has a stray delimiter.
    pub fn fit_rows(&mut self, text: &str) {
        let (width, mut exact, mut longer, mut shorter) = (self.names.len(), 0, 0, 0);
        for Row { cells, .. } in rows(&self.dialect, &text[self.end..]).take(SAMPLE_ROWS) {
            let ends_blank =
                matches!(cells.last(), Some(Some(last)) if last.trim_ascii().is_empty());
            exact += usize::from(cells.len() == width);
            longer += usize::from(cells.len() == width + 1 && ends_blank);
            shorter += usize::from(cells.len() + 1 == width);
        }
        if longer > exact {
            self.dialect.ends_rows = true;
        } else if shorter > exact {
            self.names.pop_if(|last| last.is_empty());
        }
    }

    /// The text that tells a later import how to read rejects: the header as the rows are written.
    pub fn for_rejects(&self) -> String {
        let delimiter = self.dialect.delimiter();
        let has_spare =
            rows(&self.dialect, &self.text).any(|row| row.cells.len() > self.names.len());
        let text = self.text.strip_suffix(delimiter).filter(|_| has_spare).unwrap_or(&self.text);
        let sep_line = if self.has_sep_line { format!("sep={delimiter}\n") } else { String::new() };
        [sep_line.as_str(), text, if self.dialect.ends_rows { delimiter } else { "" }].concat()
    }

    /// The reverse of [`Header::for_rejects`], for a header of so many `columns`.
    pub fn fit_rejects(&mut self, columns: usize) {
        self.dialect.ends_rows = self.names.len() == columns + 1;
        self.names.truncate(columns);
    }
}

fn name(cell: &Cell<'_>) -> String {
    let name = cell.as_deref().unwrap_or_default().trim();
    crate::decorations::of_formula(name).unwrap_or(name).to_owned()
}

struct Row<'a> {
    cells: Vec<Cell<'a>>,
    text: &'a str,
    /// Its last line, and its end in the whole text.
    line: u64,
    end: usize,
}

/// The rows of `text` that are not blank, as far as they can be split.
fn rows<'a>(dialect: &Dialect, text: &'a str) -> impl Iterator<Item = Row<'a>> {
    let (mut end, mut line) = (0, 0);
    std::iter::from_fn(move || {
        while end < text.len() {
            let (start, mut cells) = (end, Vec::new());
            let split = dialect.split(&text[start..], &mut cells);
            (end, line) = (start + split.len, line + u64::from(split.lines));
            if !matches!(split.skip, Some(Skip::Ignored | Skip::Fatal(_))) {
                let text = text[start..end].trim_end_matches(['\n', '\r']);
                return Some(Row { cells, text, line, end });
            }
        }
        None
    })
}
