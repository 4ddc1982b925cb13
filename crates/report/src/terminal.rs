//! Lays text out for a terminal.

use std::fmt::Write;

use sareplay_core::{Json, Kind, Value};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// `text` with escapes for the characters that would move the cursor or reorder the line.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let is_layout = matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || is_layout {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// `number` with commas between the thousands.
pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// A number of `bytes`, in the largest unit of which there are ten or more.
pub fn size(bytes: u64) -> String {
    let units = [("TB", 12), ("GB", 9), ("MB", 6), ("kB", 3)];
    let (unit, power) =
        units.into_iter().find(|(_, power)| bytes >= 10_u64.pow(power + 1)).unwrap_or(("B", 0));
    format!("{} {unit}", thousands((bytes as f64 / 10_f64.powi(power as i32)).round() as u64))
}

/// `value` as JSON in which Chinese is written out and not escaped.
pub fn readable(value: Value<'_>) -> String {
    let text = |text: &str| Json::new(text).expect("any text is JSON").value().to_string();
    let list = |items: Vec<String>| items.join(",");
    match value.kind() {
        // A lone surrogate is plainer as its escape.
        Kind::String => (value.as_str().filter(|decoded| !decoded.contains('\u{FFFD}')))
            .map_or_else(|| value.to_string(), |decoded| text(&decoded)),
        Kind::Array => format!("[{}]", list(value.elements().map(readable).collect())),
        Kind::Object => {
            let members = value.members().map(|(key, value)| text(&key) + ":" + &readable(value));
            format!("{{{}}}", list(members.collect()))
        }
        _ => value.to_string(),
    }
}

/// The start of `text`, at most `width` columns wide.
pub fn clipped(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Lines `rows` up in columns, by the width that their text has on a screen. The columns listed
/// in `numeric` are aligned to the right, and one that is empty throughout is left out.
pub fn table<const N: usize>(rows: &[[String; N]], numeric: &[usize]) -> String {
    let rows: Vec<_> = rows.iter().map(|row| row.each_ref().map(|cell| printable(cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let mut table = String::new();
    for row in &rows {
        for (column, cell) in row.iter().enumerate().filter(|&(column, _)| widths[column] > 0) {
            let gap = widths[column] - cell.width();
            let (left, right) = if numeric.contains(&column) { (gap, 0) } else { (0, gap) };
            write!(table, "  {:left$}{cell}{:right$}", "", "").expect("a string takes any text");
        }
        table.truncate(table.trim_end_matches(' ').len());
        table.push('\n');
    }
    table
}
