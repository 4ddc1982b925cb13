//! CSV as spreadsheets write it, where a quote means something only at the start of a field.
//!
//! The `csv` crate copies each field and cannot say where a chunk may be cut or that a quote was
//! never closed. It is the oracle of the tests.

pub mod delimiter;
mod framing;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use encoding_rs::Encoding;
use memchr::{memchr2, memmem};
use sareplay_parser::{Stops, same_bytes};
use sareplay_reader::Framing;

use super::{Cell, Format, Skip, Split};
use crate::decorations::NULL;

/// How one file writes its CSV.
#[derive(Clone, Debug)]
pub struct Dialect {
    delimiter: String,
    /// The delimiter in the file's own encoding, in which chunks are cut.
    undecoded_delimiter: Vec<u8>,
    /// What encloses a field, if anything does.
    pub quote: Option<u8>,
    /// What a backslash does.
    pub escapes: Escapes,
    /// Whether each row ends in one more delimiter, which starts no field.
    pub ends_rows: bool,
    /// Whether spaces around a field are not part of it.
    pub trims: bool,
    /// What starts a line that is no row.
    pub comment: Option<u8>,
    /// Which blank rows are passed over.
    pub blank: Blank,
    /// Whether a CRLF within quotes stays one, or is a line feed as any other break is.
    pub keeps_returns: bool,
    /// The text that stands for null.
    pub null: Option<String>,
}

/// What a backslash does.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Escapes {
    /// Nothing, and a quote is doubled.
    None,
    /// The same, unless a row shows otherwise. The run then stops with this advice.
    Presumed(&'static str),
    /// It escapes within quotes.
    InQuotes,
    /// It escapes delimiters and line breaks too, as in MySQL's `INTO OUTFILE`.
    Everywhere,
}

/// Which blank rows are passed over.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Blank {
    /// Each is a row.
    None,
    /// Those that have no delimiter either.
    Lines,
    /// Also those that have only delimiters.
    All,
}

impl Dialect {
    /// `delimiter` is not empty.
    pub fn new(delimiter: &str, encoding: &'static Encoding) -> Dialect {
        Dialect {
            undecoded_delimiter: encoding.encode(delimiter).0.into_owned(),
            delimiter: delimiter.to_owned(),
            quote: Some(b'"'),
            escapes: Escapes::None,
            ends_rows: false,
            trims: false,
            comment: None,
            blank: Blank::Lines,
            keeps_returns: false,
            null: None,
        }
    }

    /// What stands between fields.
    pub fn delimiter(&self) -> &str {
        &self.delimiter
    }

    #[inline(always)]
    fn has_backslashes(&self) -> bool {
        matches!(self.escapes, Escapes::InQuotes | Escapes::Everywhere)
    }

    /// Whether the byte `at` of bare `text` is escaped.
    #[inline(always)]
    fn is_escaped(&self, text: &[u8], at: usize) -> bool {
        matches!(self.escapes, Escapes::Everywhere) && follows_escape(text, at)
    }

    /// The quote that closes the field which the one at `open` opens. `visit` is told of each
    /// escape and each line break on the way.
    #[inline(always)]
    fn closing_quote(
        &self,
        text: &[u8],
        open: usize,
        mut visit: impl FnMut(usize),
    ) -> Option<usize> {
        let (quote, mut unread) = (text[open], 1);
        let (text, escape) = (&text[open..], if self.has_backslashes() { b'\\' } else { quote });
        let mut stops = Stops::new(text, [quote, escape, b'\n', b'\r']);
        loop {
            let at = stops.next_or_end();
            let (byte, next) = (*text.get(at)?, text.get(at + 1).copied());
            if at < unread {
                continue;
            } else if byte == quote && (self.has_backslashes() || next != Some(quote)) {
                return Some(open + at);
            }
            let next = next?;
            unread = at + 1 + usize::from(byte == escape && (next == quote || next == escape));
            visit(open + at);
        }
    }

    /// Reads the quoted field that starts at `open`. Gives its text, its line breaks and its end.
    #[inline]
    fn read_quoted<'a>(&self, text: &'a str, open: usize) -> Option<(Cow<'a, str>, u32, usize)> {
        let (bytes, mut content, mut copied, mut breaks) =
            (text.as_bytes(), String::new(), open + 1, 0);
        let close = self.closing_quote(bytes, open, |at| {
            let replacement = match (bytes[at], bytes[at + 1]) {
                (b'\r', b'\n') if self.keeps_returns => return,
                (b'\r', b'\n') => None,
                (b'\n' | b'\r', _) => return breaks += 1,
                (b'\\', letter) => control_character(letter),
                _ => None,
            };
            if content.capacity() == 0 {
                content.reserve(64);
            }
            content.push_str(&text[copied..at]);
            content.extend(replacement);
            copied = at + 1 + usize::from(replacement.is_some());
        })?;
        let rest = &text[copied..close];
        Some((
            if copied == open + 1 { rest.into() } else { (content + rest).into() },
            breaks,
            close + 1,
        ))
    }

    /// The next delimiter or line break among the `stops`.
    #[inline(always)]
    fn end_of_field(&self, text: &[u8], stops: &mut Stops<'_, 3>) -> usize {
        let delimiter = self.delimiter.as_bytes();
        loop {
            let at = stops.next_or_end();
            if self.is_escaped(text, at) {
                continue;
            }
            if delimiter.len() == 1 || text.get(at) != Some(&delimiter[0]) {
                return at;
            }
            if text[at..].starts_with(delimiter) {
                // Its first byte may come again within it.
                stops.restart_at(at + delimiter.len());
                return at;
            }
        }
    }

    /// Reads a field that has quotes or padding. Gives its text, its line breaks and its end.
    #[inline(never)]
    fn read_dressed<'a>(
        &self,
        text: &'a str,
        at: usize,
        stops: &mut Stops<'_, 3>,
    ) -> Option<(Cow<'a, str>, u32, usize)> {
        let bytes = text.as_bytes();
        let start = at + bytes[at..].iter().take_while(|&&byte| self.is_padding(byte)).count();
        let (quoted, breaks, start) =
            if self.quote.is_some() && bytes.get(start) == self.quote.as_ref() {
                self.read_quoted(text, start).inspect(|&(.., end)| stops.restart_at(end))?
            } else {
                (text[start..start].into(), 0, start)
            };
        let end = self.end_of_field(bytes, stops);
        let bare = &text[start..start + self.without_padding(&bytes[start..end])];
        let is_presumed = matches!(self.escapes, Escapes::Presumed(_));
        if breaks > 0 && is_presumed && self.swallows_rows(&quoted) {
            return None;
        }
        match bare {
            "" => Some((quoted, breaks, end)),
            _ if is_presumed && self.has_escaped_quote(&text[at..start]) => None,
            // A quote that is followed by text, and lines later, is some other row's.
            _ if breaks > 0 || bare.contains(['\n', '\r']) => None,
            // In `"Best" buy` the quotes are a part of the text.
            _ if is_presumed && !bare.trim_ascii().is_empty() => {
                Some((text[at..start + bare.len()].trim_ascii_start().into(), 0, end))
            }
            _ => Some((quoted + bare, 0, end)),
        }
    }

    /// Databases and Hive quote nothing, so a field of theirs may start with a quote, and one rows
    /// below end with another. Nobody types their delimiters into a cell.
    #[inline]
    fn swallows_rows(&self, quoted: &str) -> bool {
        let has_delimiter =
            |line: Option<&str>| line.is_some_and(|it| it.contains(&self.delimiter));
        matches!(&*self.delimiter, "\t" | "\x01")
            && (has_delimiter(quoted.lines().next()) || has_delimiter(quoted.lines().next_back()))
    }

    fn has_escaped_quote(&self, text: &str) -> bool {
        self.quote.is_some_and(|quote| memmem::find(text.as_bytes(), &[b'\\', quote]).is_some())
    }

    /// Says why the row that `text` starts with cannot be split at the field `rest`.
    #[cold]
    fn unclosed(&self, text: &str, rest: &str, lines: u32) -> Split {
        let why = match self.escapes {
            Escapes::Presumed(cure)
                if self.has_escaped_quote(rest.lines().next().unwrap_or(rest)) =>
            {
                format!(
                    "a quote in this row has a backslash before it; if that is an escape, {cure}"
                )
            }
            Escapes::Presumed(cure) if self.swallows_rows(rest) => format!(
                "a quote in this row would swallow the rows below it; close it, or turn quoting off \
                with --csv_quotechar '\\0' or `useTextQualifier`; if the cell does span lines, say \
                whether backslashes escape: {cure}"
            ),
            _ => "a quote in this row is never closed, and would swallow the rows below it; \
                close it, or turn quoting off"
                .to_owned(),
        };
        Split { len: text.len(), lines, skip: Some(Skip::Fatal(why)) }
    }

    #[inline]
    fn is_padding(&self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t') && self.trims && byte != self.delimiter.as_bytes()[0]
    }

    #[inline]
    fn without_padding(&self, text: &[u8]) -> usize {
        text.len() - text.iter().rev().take_while(|&&byte| self.is_padding(byte)).count()
    }

    fn is_blank(&self, cells: &[Cell<'_>]) -> bool {
        (self.blank == Blank::All || (self.blank == Blank::Lines && cells.len() == 1))
            && cells.iter().flatten().all(|cell| cell.chars().all(char::is_whitespace))
    }

    /// Splits the fields of a row off `text`. Gives where they end and their lines, unless a quote
    /// is not closed. `IS_SIMPLE` promises a delimiter of one byte, which nothing escapes.
    #[inline(always)]
    fn read_fields<'a, const IS_SIMPLE: bool>(
        &self,
        text: &'a str,
        cells: &mut Vec<Cell<'a>>,
    ) -> Result<(usize, u32), Split> {
        let (bytes, mut at, mut lines) = (text.as_bytes(), 0, 1);
        let (delimiter, quote, trims) = (self.delimiter.as_bytes(), self.quote, self.trims);
        let mut stops = Stops::new(bytes, [delimiter[0], b'\n', b'\r']);
        loop {
            let end;
            if bytes
                .get(at)
                .is_some_and(|&first| Some(first) == quote || (trims && self.is_padding(first)))
            {
                let Some(field) = self.read_dressed(text, at, &mut stops) else {
                    return Err(self.unclosed(text, &text[at..], lines));
                };
                (lines, end) = (lines + field.1, field.2);
                cells.push(Some(field.0));
            } else {
                end = if IS_SIMPLE {
                    stops.next_or_end()
                } else {
                    self.end_of_field(bytes, &mut stops)
                };
                let field =
                    &text[at..if trims { at + self.without_padding(&bytes[at..end]) } else { end }];
                if !IS_SIMPLE && self.escapes == Escapes::Everywhere && field.contains('\\') {
                    lines += self.count_lines(field.as_bytes()) as u32;
                    cells.push(unescaped(field));
                } else {
                    cells.push(Some(field.into()));
                }
            }
            if bytes.get(end) != Some(&delimiter[0]) {
                return Ok((end, lines));
            }
            at = end + if IS_SIMPLE { 1 } else { delimiter.len() };
        }
    }
}

impl Format for Dialect {
    #[inline]
    fn split<'a>(&self, text: &'a str, cells: &mut Vec<Cell<'a>>) -> Split {
        let bytes = text.as_bytes();
        let is_comment = self.comment.is_some() && bytes.first() == self.comment.as_ref();
        let fields = if is_comment {
            Ok((memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len()), 1))
        } else if self.delimiter.len() == 1 && self.escapes != Escapes::Everywhere {
            self.read_fields::<true>(text, cells)
        } else {
            self.read_fields::<false>(text, cells)
        };
        let (end, lines) = match fields {
            Ok(place) => place,
            Err(unclosed) => return unclosed,
        };
        if self.ends_rows && cells.len() > 1 {
            cells.pop_if(|last| last.as_deref().is_some_and(|text| text.trim_ascii().is_empty()));
        }
        if let Some(null) = &self.null {
            for cell in cells.iter_mut() {
                cell.take_if(|text| same_bytes(text.as_bytes(), null.as_bytes()));
            }
        }
        let len = bytes.len().min(end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")));
        Split { len, lines, skip: (is_comment || self.is_blank(cells)).then_some(Skip::Ignored) }
    }

    fn spans_lines(&self) -> bool {
        true
    }
}

fn control_character(letter: u8) -> Option<char> {
    match letter {
        b'n' => Some('\n'),
        b'r' => Some('\r'),
        b't' => Some('\t'),
        b'0' => Some('\0'),
        _ => None,
    }
}

/// A field without quotes, in which a backslash escapes.
fn unescaped(field: &str) -> Cell<'static> {
    let mut rest = field.chars();
    let characters = std::iter::from_fn(|| match rest.next()? {
        '\\' => rest
            .next()
            .map(|next| u8::try_from(next).ok().and_then(control_character).unwrap_or(next)),
        plain => Some(plain),
    });
    (field != NULL).then(|| characters.collect())
}

/// CRLF is escaped as one.
#[cold]
fn follows_escape(text: &[u8], at: usize) -> bool {
    let Some(so_far) = text.get(..=at) else { return false };
    let before = &text[..at - usize::from(so_far.ends_with(b"\r\n"))];
    before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}
