//! The rows of a database as text, in the format of PostgreSQL's `COPY`: a line for each, tabs
//! between fields, `\N` for null, and backslash escapes. A reject then holds a row that can be read.

use std::borrow::Cow;

use sareplay_core::Heading;
use sareplay_parser::{Stops, find_any};
use sareplay_reader::Framing;

use super::{Cell, Format, Kind, Skip, Split, whole_lines};

/// A line that is no row. It stands for a blank row of a sheet, so that lines count as rows do.
pub(crate) const NO_ROW: &str = "\\.\n";
/// The remark in a heading which tells these rows from those of a CSV file.
const OF_TYPED_FILE: &str = "\ntyped";

/// That format.
pub struct Table;

impl Table {
    /// What the rejects of rows with these `columns` carry.
    pub fn heading(columns: &[(String, Kind)]) -> Heading {
        let mut header = TableWriter::default();
        columns.iter().for_each(|(name, _)| header.text(name.as_bytes()));
        header.bytes.pop();
        let header = String::from_utf8(header.bytes).expect("escapes keep text UTF-8");
        Heading { header, types: Kind::join(columns.iter().map(|&(_, kind)| kind)) }
    }

    /// The same for the rows of an XLSX or Parquet file.
    pub(crate) fn heading_of_file(columns: &[(String, Kind)]) -> Heading {
        let Heading { header, types } = Table::heading(columns);
        Heading { header, types: types + OF_TYPED_FILE }
    }

    /// Whether `heading` is that of an XLSX or Parquet file.
    pub fn is_of_typed_file(heading: &Heading) -> bool {
        heading.types.contains(OF_TYPED_FILE)
    }

    /// The reverse of [`Table::heading`].
    pub fn columns(heading: &Heading) -> Result<Vec<(String, Kind)>, String> {
        let (mut names, kinds) = (Vec::new(), Kind::split(&heading.types)?);
        Table.split(&heading.header, &mut names);
        if names.len() != kinds.len() {
            return Err("these are not the rejects of a query".to_owned());
        }
        Ok(names.into_iter().map(|name| name.unwrap_or_default().into_owned()).zip(kinds).collect())
    }
}

impl Framing for Table {
    fn whole(&self, text: &[u8]) -> usize {
        whole_lines(text)
    }
}

impl Format for Table {
    #[inline]
    fn split<'a>(&self, text: &'a str, cells: &mut Vec<Cell<'a>>) -> Split {
        if text.starts_with(NO_ROW) {
            return Split { len: NO_ROW.len(), lines: 1, skip: Some(Skip::Ignored) };
        }
        let (mut stops, mut start, mut has_escape) =
            (Stops::new(text.as_bytes(), *b"\t\n\\"), 0, false);
        loop {
            let end = stops.next_or_end();
            let stop = text.as_bytes().get(end);
            if stop == Some(&b'\\') {
                has_escape = true;
                continue;
            }
            cells.push(match &text[start..end] {
                field if !has_escape => Some(field.into()),
                r"\N" => None,
                field => Some(unescape(field)),
            });
            if stop != Some(&b'\t') {
                return Split { len: text.len().min(end + 1), lines: 1, skip: None };
            }
            (start, has_escape) = (end + 1, false);
        }
    }
}

fn unescape(field: &str) -> Cow<'_, str> {
    let mut rest = field.chars();
    Cow::from_iter(std::iter::from_fn(|| match rest.next()? {
        '\\' => Some(match rest.next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'b' => '\u{8}',
            'v' => '\u{B}',
            'f' => '\u{C}',
            other => other,
        }),
        plain => Some(plain),
    }))
}

/// Writes rows, a field at a time.
#[derive(Default)]
pub struct TableWriter {
    /// The rows so far.
    pub bytes: Vec<u8>,
}

impl TableWriter {
    /// Adds a null.
    #[inline]
    pub fn null(&mut self) {
        self.bytes.extend_from_slice(b"\\N\t");
    }

    /// Adds a field of text.
    #[inline]
    pub fn text(&mut self, mut text: &[u8]) {
        while let Some(at) = find_any(text, *b"\\\t\n\r") {
            self.bytes.extend_from_slice(&text[..at]);
            self.bytes.extend_from_slice(match text[at] {
                b'\t' => br"\t",
                b'\n' => br"\n",
                b'\r' => br"\r",
                _ => br"\\",
            });
            text = &text[at + 1..];
        }
        self.bytes.extend_from_slice(text);
        self.bytes.push(b'\t');
    }

    /// Adds a field of bytes.
    pub fn binary(&mut self, bytes: &[u8]) {
        let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
        self.bytes.extend_from_slice(br"\\x");
        self.bytes.extend(digits.map(|digit| b"0123456789abcdef"[usize::from(digit)]));
        self.bytes.push(b'\t');
    }

    /// Ends a row that has a field or more.
    #[inline]
    pub fn end_row(&mut self) {
        self.bytes.pop();
        self.bytes.push(b'\n');
    }
}
