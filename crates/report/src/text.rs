//! Numbers and values as people read them, in any medium.

use std::borrow::Cow;

use sareplay_core::{Json, Kind, Value};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// `text` with escapes for the characters that move the cursor, reorder the line, have no shape, or
/// pass for a space.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || is_invisible(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Unicode's default-ignorable code points, and its spaces that are not plainly wider than ours.
#[rustfmt::skip]
fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{A0}' | '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}'..='\u{1160}' | '\u{17B4}'..='\u{17B5}'
            | '\u{180B}'..='\u{180F}' | '\u{2000}'..='\u{200F}' | '\u{2028}'..='\u{202F}'
            | '\u{205F}'..='\u{206F}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFA0}'
            | '\u{FFF0}'..='\u{FFFB}' | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}'
    )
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
pub fn readable(value: Value<'_>) -> Cow<'_, str> {
    let text = |text: &str| Json::new(text).expect("any text is JSON").value().json().to_owned();
    match value.kind() {
        Kind::String => match value.as_str() {
            // A lone surrogate is plainer as its escape.
            Some(Cow::Owned(decoded)) if !decoded.contains('\u{FFFD}') => text(&decoded).into(),
            _ => value.json().into(),
        },
        Kind::Array => {
            format!("[{}]", Vec::from_iter(value.elements().map(readable)).join(",")).into()
        }
        Kind::Object => {
            let members = value.members().map(|(key, value)| text(&key) + ":" + &readable(value));
            format!("{{{}}}", Vec::from_iter(members).join(",")).into()
        }
        _ => value.json().into(),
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

/// `part` of `whole` as a percentage. Only none is 0%, and only all is 100%.
pub fn percent(part: u64, whole: u64) -> String {
    let share = 100.0 * part as f64 / whole.max(1) as f64;
    match share {
        _ if part == 0 || part == whole => format!("{share}%"),
        ..0.1 => "<0.1%".to_owned(),
        99.9.. => ">99.9%".to_owned(),
        ..9.95 | 99.0.. => format!("{share:.1}%"),
        _ => format!("{share:.0}%"),
    }
}

/// `count` and the `noun`, in the plural unless there is one.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

/// Splits each of two texts into the start that they share, its own middle, and the end that they
/// share.
pub(crate) fn parted<'a>(one: &'a str, other: &'a str) -> [[&'a str; 3]; 2] {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let head = shared(one.chars().zip(other.chars()));
    let tail = shared(one[head..].chars().rev().zip(other[head..].chars().rev()));
    [one, other].map(|text| {
        let end = text.len() - tail;
        [&text[..head], &text[head..end], &text[end..]]
    })
}

/// The last `len` characters of `text`, after `…` if there are more.
pub(crate) fn end_of(text: &str, len: usize) -> String {
    match text.char_indices().rev().nth(len) {
        Some((at, last_cut)) => format!("…{}", &text[at + last_cut.len_utf8()..]),
        None => text.to_owned(),
    }
}

#[test]
fn a_percentage_never_rounds_to_none_or_all() {
    let shown = [0, 1, 500, 5_000, 99_500, 99_999, 100_000].map(|part| percent(part, 100_000));
    assert_eq!(shown, ["0%", "<0.1%", "0.5%", "5.0%", "99.5%", ">99.9%", "100%"]);
}
