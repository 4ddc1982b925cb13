//! What exporters add to a cell, or write in the place of one.

use std::borrow::Cow;

/// What MySQL, PostgreSQL, Hive and ClickHouse write for null.
pub const NULL: &str = r"\N";

/// A cell without what kept a spreadsheet from altering it.
#[derive(Clone, Copy)]
pub struct Bare<'a> {
    /// What is left.
    pub text: &'a str,
    /// Whether that was to keep it from being taken for a number.
    pub is_text: bool,
}

/// Whether `cell` is surely a value as it stands.
#[inline(always)]
pub fn is_plain(cell: &str) -> bool {
    !matches!(cell.as_bytes(), [] | [b'=' | b'\'' | b'`' | b'\t' | b'\\', ..] | [.., b'\t'])
}

/// Undoes `="007"`, `'007`, the backtick of WeChat Pay's bills, and the tabs of Alipay's and JD's.
pub fn bare(cell: &str) -> Bare<'_> {
    let cell =
        if cell.starts_with('\t') || cell.ends_with('\t') { cell.trim_ascii() } else { cell };
    let is_digits = |text: &&str| {
        text.contains(|it: char| it.is_ascii_digit())
            && text.bytes().all(|byte| byte.is_ascii_digit() || b"+-./: ".contains(&byte))
    };
    if let Some(text) = of_formula(cell) {
        Bare { text, is_text: true }
    } else if let Some(text) = cell.strip_prefix('\'').filter(is_digits) {
        // Before a minus, it only keeps the cell from being taken for a formula.
        Bare { text, is_text: !text.starts_with('-') }
    } else {
        let text = cell.strip_prefix('`').filter(|rest| !rest.contains('`')).unwrap_or(cell);
        Bare { text, is_text: false }
    }
}

/// The text that the formula `="text"` gives.
#[inline]
pub fn of_formula(cell: &str) -> Option<&str> {
    cell.strip_prefix("=\"")?.strip_suffix('"').filter(|text| !text.contains('"'))
}

/// Whether `cell` is blank or a word for no value. In a column of text it may be meant as it is.
pub fn is_placeholder(cell: &str) -> bool {
    const OF_DATABASES: [&str; 6] = ["NULL", "null", "(null)", "(NULL)", "[NULL]", "<null>"];
    const OF_PYTHON_AND_R: [&str; 6] = ["None", "nan", "NaN", "NaT", "<NA>", "NA"];
    const OF_SPREADSHEETS: [&str; 7] =
        ["N/A", "n/a", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?"];
    cell.is_empty()
        || [&OF_DATABASES[..], &OF_PYTHON_AND_R, &OF_SPREADSHEETS]
            .iter()
            .any(|all| all.contains(&cell))
}

/// An ID from a file as its system has it: without quotes, padding, or the `.0` and the commas of
/// a program that took it for a number.
#[inline(always)]
pub fn id_of_file(cell: &str) -> Cow<'_, str> {
    if is_ordinary_id(cell) { cell.into() } else { undecorated_id(cell) }
}

/// Whether `id` surely has no decoration, is no word for no value, and has not been rounded.
#[inline(always)]
pub fn is_ordinary_id(id: &str) -> bool {
    let is_long = id.len() > "undefined".len();
    matches!(id.as_bytes(), [first, .., last] if first.is_ascii_alphanumeric() & last.is_ascii_alphanumeric() & (is_long | last.is_ascii_digit()))
        && sareplay_parser::find_any(id.as_bytes(), *b".,+ \t\x01").is_none()
}

fn undecorated_id(cell: &str) -> Cow<'_, str> {
    let id = bare(unpadded(cell)).text;
    let quoted = ['\'', '"'].iter().find_map(|&quote| id.strip_prefix(quote)?.strip_suffix(quote));
    let id = unpadded(quoted.or(id.strip_prefix('\'')).unwrap_or(id));

    let (whole, fraction) = id.split_once('.').unwrap_or((id, "0"));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let mut groups = whole.split(',');
    let is_number = groups.next().is_some_and(|first| is_digits(first) && (first.len() <= 3 || first == whole))
            && groups.all(|group| group.len() == 3 && is_digits(group))
            // `1.000` may be a thousand.
            && !matches!(fraction.len(), 0 | 3)
            && fraction.bytes().all(|digit| digit == b'0');
    if !is_number {
        return id.into();
    }
    // A longer one has been rounded, which the caller must see.
    let digits = whole.replace(',', "");
    if digits.len() <= 15 || whole == id { digits.into() } else { id.into() }
}

/// Without the spaces of a fixed width, and the characters that copying from a page leaves.
#[inline]
pub fn unpadded(id: &str) -> &str {
    id.trim_matches(|it: char| {
        it.is_whitespace()
            || matches!(it, '\0' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}' | '\u{FEFF}')
    })
}
