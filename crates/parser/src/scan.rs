//! Walks JSON text that is known to be valid, without an index. Other text may cause a panic.

use crate::bytes::find_any;
use crate::{Member, Span, is_space, string};

/// The members of the object that opens at `open`: the span of each key, with its quotes, and of
/// its value.
pub fn members(text: &str, open: u32) -> impl Iterator<Item = (Span, Span)> {
    let (text, mut at) = (text.as_bytes(), open as usize + 1);
    std::iter::from_fn(move || {
        let start = next_item(text, at)?;
        let key = Span::new(start, string_end(text, start));
        let start = value_start(text, key.end as usize);
        at = value_end(text, start);
        Some((key, Span::new(start, at)))
    })
}

/// The elements of the array that opens at `open`.
pub fn elements(text: &str, open: u32) -> impl Iterator<Item = Span> {
    let (text, mut at) = (text.as_bytes(), open as usize + 1);
    std::iter::from_fn(move || {
        let start = next_item(text, at)?;
        at = value_end(text, start);
        Some(Span::new(start, at))
    })
}

/// In the object that opens at `open`, the last member named `key`.
pub fn find(text: &str, open: u32, key: &str) -> Option<Member> {
    members(text, open)
        .filter(|(name, _)| string::equals(&text[name.range()], key))
        .enumerate()
        .last()
        .map(|(earlier, (name, value))| Member {
            start: name.start,
            value,
            container: None,
            is_repeated: earlier > 0,
        })
}

/// Appends `text` to `out` without the white space between its tokens.
pub fn compact(text: &str, out: &mut String) {
    let bytes = text.as_bytes();
    let (mut kept, mut at) = (0, 0);
    while let Some(&byte) = bytes.get(at) {
        if is_space(byte) {
            out.push_str(&text[kept..at]);
            kept = at + 1;
        }
        at = if byte == b'"' { string_end(bytes, at) } else { at + 1 };
    }
    out.push_str(&text[kept..]);
}

/// Where the next member or element from `at` on starts, or `None` at the container's end.
#[inline]
pub fn next_item(text: &[u8], mut at: usize) -> Option<usize> {
    while text[at] == b',' || is_space(text[at]) {
        at += 1;
    }
    (!matches!(text[at], b'}' | b']')).then_some(at)
}

#[inline]
pub(crate) fn value_start(text: &[u8], key_end: usize) -> usize {
    let mut at = key_end + 1;
    if text[at] > b' ' && text[key_end] == b':' {
        return at;
    }
    while text[at] == b':' || is_space(text[at]) {
        at += 1;
    }
    at
}

#[inline]
pub(crate) fn value_end(text: &[u8], start: usize) -> usize {
    match text[start] {
        b'"' => string_end(text, start),
        b'{' | b'[' => container_end(text, start),
        _ => {
            let is_scalar = |&&byte: &&u8| !matches!(byte, b',' | b'}' | b']' | ..=b' ');
            start + text[start..].iter().take_while(is_scalar).count()
        }
    }
}

#[inline]
fn string_end(text: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    loop {
        at += find_any(&text[at..], *b"\"\\").expect("a valid string ends");
        if text[at] == b'"' {
            return at + 1;
        }
        at += 2;
    }
}

fn container_end(text: &[u8], start: usize) -> usize {
    let (mut at, mut depth) = (start + 1, 1);
    while depth > 0 {
        match text[at] {
            b'"' => at = string_end(text, at) - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}
