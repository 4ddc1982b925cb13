//! How a value is spelt in a flat table's CSV, so that it reads back as it was.
//!
//! | Value | Cell |
//! |---|---|
//! | A number or a boolean | As in JSON |
//! | Text | Itself, in quotes if it needs them or could be taken for another type |
//! | Text that a spreadsheet would run | The same, after an apostrophe |
//! | A list or an object | Its JSON and a space, which tells it from text that holds JSON |

use sareplay_core::{Kind, Value};
use sareplay_parser::{Stops, explain, find_any, string};

use crate::cells::word_flag;

/// What a cell stands for.
#[derive(Debug, Eq, PartialEq)]
pub enum Meaning<'a> {
    /// Nothing.
    Absent,
    /// A string.
    Text(&'a str),
    /// Any value, as JSON on one line.
    Json(&'a str),
    /// A number with a comma, or text that has lost its quotes. A spreadsheet has saved it.
    WithComma(&'a str),
}

/// Appends the cell for `value`.
#[inline]
pub fn write(value: Value<'_>, out: &mut String) {
    match value.kind() {
        Kind::Null => {}
        Kind::Bool | Kind::Number => out.push_str(value.json()),
        Kind::String if let Some(text) = string::exact(value.json()) => write_text(&text, out),
        _ => write_quoted(["", value.json(), " "], out),
    }
}

/// Appends the cell for a string, or for the name of a column.
#[inline]
pub fn write_text(text: &str, out: &mut String) {
    let guard = if needs_guard(text) { "'" } else { "" };
    // A spreadsheet in another locale splits at semicolons, and would run what follows one.
    let needs_quotes = find_any(text.as_bytes(), *b",;\t\"\n\r").is_some()
        || text.starts_with(char::is_whitespace)
        || text.ends_with(char::is_whitespace)
        || text.is_empty()
        || word_flag(text).is_some()
        || is_number(text);
    if needs_quotes {
        return write_quoted([guard, text, ""], out);
    }
    out.push_str(guard);
    out.push_str(text);
}

fn write_quoted([before, text, after]: [&str; 3], out: &mut String) {
    out.push('"');
    out.push_str(before);
    let (mut quotes, mut start) = (Stops::new(text.as_bytes(), *b"\""), 0);
    // Each quote is written twice: as the end of one piece, and as the start of the next.
    while let at = quotes.next_or_end()
        && at < text.len()
    {
        out.push_str(&text[start..=at]);
        start = at;
    }
    out.push_str(&text[start..]);
    out.push_str(after);
    out.push('"');
}

/// The reverse of [`write()`], for a `cell` that has lost its quotes.
#[inline]
pub fn read(cell: &str, was_quoted: bool) -> Meaning<'_> {
    match cell {
        "" if !was_quoted => Meaning::Absent,
        _ if !was_quoted && let Some(flag) = word_flag(cell) => {
            Meaning::Json(if flag { "true" } else { "false" })
        }
        _ if !was_quoted && is_number(cell) => Meaning::Json(cell),
        _ if !was_quoted && is_number_with_comma(cell) => Meaning::WithComma(cell),
        _ if is_marked_json(cell) => Meaning::Json(cell.trim_ascii_end()),
        _ => Meaning::Text(unguarded(cell)),
    }
}

/// The reverse of [`write_text`].
#[inline]
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
}

#[inline]
fn needs_guard(text: &str) -> bool {
    const FORMULA_STARTS: [char; 10] = ['=', '+', '-', '@', '＝', '＋', '－', '＠', '\t', '\r'];
    if text.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        return false;
    }
    // Text that starts with apostrophes of its own gets one more.
    let bare = text.trim_start_matches('\'');
    bare.starts_with(FORMULA_STARTS)
        || bare.trim_start().starts_with(FORMULA_STARTS)
        || is_marked_json(bare)
}

#[inline]
fn is_marked_json(text: &str) -> bool {
    matches!(text.as_bytes(), [b'[' | b'{' | b'"', .., b' '])
        && !text.contains('\n')
        && explain(text).is_none()
}

#[inline]
fn is_number(text: &str) -> bool {
    let is_of_number = |byte: u8| byte.is_ascii_digit() || b"+-.eE".contains(&byte);
    sareplay_converters::number::is_plain(text)
        || (text.bytes().all(is_of_number)
            && text.parse::<f64>().is_ok()
            && explain(text).is_none())
}

#[inline]
fn is_number_with_comma(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || b"-.,".contains(&byte)) && text.contains(',')
}
