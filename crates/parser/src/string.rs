//! Reads and writes JSON strings. A `quoted` argument is a valid string with its quotes.

use std::borrow::Cow;

use crate::bytes::{find_any, find_special};

/// The content of `quoted`, if it has no escape.
#[inline(always)]
pub fn plain(quoted: &str) -> Option<&str> {
    let content = &quoted[1..quoted.len() - 1];
    find_any(quoted.as_bytes(), *b"\\").is_none().then_some(content)
}

/// The text that `quoted` stands for. A lone surrogate, which no `str` can hold, becomes U+FFFD.
#[inline(always)]
pub fn decode(quoted: &str) -> Cow<'_, str> {
    match plain(quoted) {
        Some(content) => content.into(),
        None => unescape(quoted).into(),
    }
}

#[inline(never)]
fn unescape(quoted: &str) -> String {
    let mut text = String::with_capacity(quoted.len());
    chars(quoted).for_each(|character| text.push(character));
    text
}

/// The same, unless it has a lone surrogate.
#[inline]
pub fn exact(quoted: &str) -> Option<Cow<'_, str>> {
    let text = decode(quoted);
    let may_be_altered = matches!(text, Cow::Owned(_)) && text.contains('\u{FFFD}');
    (!may_be_altered || code_points(quoted).all(|code| char::from_u32(code).is_some()))
        .then_some(text)
}

/// The characters of [`decode`], one at a time.
pub fn chars(quoted: &str) -> impl Iterator<Item = char> {
    code_points(quoted).map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
}

/// Whether `quoted` stands for `text`.
#[inline]
pub fn equals(quoted: &str, text: &str) -> bool {
    match plain(quoted) {
        Some(content) => content == text,
        None => code_points(quoted).eq(text.chars().map(u32::from)),
    }
}

/// The code points that `quoted` stands for, lone surrogates included.
pub fn code_points(quoted: &str) -> impl Iterator<Item = u32> {
    let mut rest = quoted[1..quoted.len() - 1].chars();
    std::iter::from_fn(move || {
        let first = rest.next()?;
        if first != '\\' {
            return Some(first.into());
        }
        if let Some((unit, after)) = unicode_escape(rest.as_str()) {
            let (code, after) = match (unit, after.strip_prefix('\\').and_then(unicode_escape)) {
                (0xD800..0xDC00, Some((low @ 0xDC00..0xE000, after))) => {
                    (join_surrogates(unit, low), after)
                }
                _ => (unit, after),
            };
            rest = after.chars();
            return Some(code);
        }
        Some(escaped_by(rest.next()?))
    })
}

#[inline]
pub(crate) fn join_surrogates(high: u32, low: u32) -> u32 {
    0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00)
}

/// The code point that a backslash and this `letter` stand for.
#[inline]
pub(crate) fn escaped_by(letter: char) -> u32 {
    match letter {
        'b' => 0x08,
        't' => 0x09,
        'n' => 0x0A,
        'f' => 0x0C,
        'r' => 0x0D,
        other => other.into(),
    }
}

/// Splits `uXXXX` off the front of `text`.
#[inline]
fn unicode_escape(text: &str) -> Option<(u32, &str)> {
    let (digits, after) = text.strip_prefix('u')?.split_at_checked(4)?;
    // A letter has bit 6 set, and in its low nibble nine less than its value.
    let value = |digit: u8| u32::from((digit & 0xF) + 9 * (digit >> 6));
    Some((digits.bytes().fold(0, |unit, digit| unit * 16 + value(digit)), after))
}

/// Appends `text` to `out` as a JSON string.
#[inline(always)]
pub fn encode(text: &str, out: &mut String) {
    out.push('"');
    match find_special(text.as_bytes()) {
        None => out.push_str(text),
        Some(_) => push_escaped(text, out),
    }
    out.push('"');
}

/// `text` as the content of a JSON string.
#[inline(always)]
pub fn escape(text: &str) -> Cow<'_, str> {
    find_special(text.as_bytes()).map_or(text.into(), |_| {
        let mut escaped = String::with_capacity(text.len() + 8);
        push_escaped(text, &mut escaped);
        escaped.into()
    })
}

#[inline(never)]
fn push_escaped(mut text: &str, out: &mut String) {
    while let Some(at) = find_special(text.as_bytes()) {
        out.push_str(&text[..at]);
        match text.as_bytes()[at] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str(r"\\"),
            b'\n' => out.push_str(r"\n"),
            b'\r' => out.push_str(r"\r"),
            b'\t' => out.push_str(r"\t"),
            control => out.push_str(&format!("\\u{control:04x}")),
        }
        text = &text[at + 1..];
    }
    out.push_str(text);
}
