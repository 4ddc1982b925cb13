//! The escapes in the values of a web server's log.

use std::borrow::Cow;

/// Undoes nginx's `\xHH`, and the escapes that it writes under `escape=json`. Either way it escapes
/// a backslash too, so the two cannot be confused. Any other backslash stays.
pub fn decode(value: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', value).is_none() {
        return value.into();
    }
    let (mut bytes, mut rest) = (Vec::with_capacity(value.len()), value);
    while let Some(&first) = rest.first() {
        let (byte, len) = escape(rest).unwrap_or((first, 1));
        bytes.push(byte);
        rest = &rest[len..];
    }
    bytes.into()
}

/// Whether each backslash in `value` starts an escape that text would not have by chance.
pub fn are_plain(mut value: &[u8]) -> bool {
    while let Some(at) = memchr::memchr(b'\\', value) {
        match escape(&value[at..]) {
            Some((byte, len)) if len > 2 || !byte.is_ascii_control() => value = &value[at + len..],
            _ => return false,
        }
    }
    true
}

/// The byte that the escape at the start of `text` stands for, and the length of that escape.
fn escape(text: &[u8]) -> Option<(u8, usize)> {
    let hex = |high: u8, low: u8| {
        Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8)
    };
    Some(match *text.strip_prefix(br"\")? {
        [b'x', high, low, ..] => (hex(high, low)?, 4),
        [b'u', b'0', b'0', high @ b'0'..=b'7', low, ..] => (hex(high, low)?, 6),
        [literal @ (b'"' | b'\\'), ..] => (literal, 2),
        [b'n', ..] => (b'\n', 2),
        [b'r', ..] => (b'\r', 2),
        [b't', ..] => (b'\t', 2),
        [b'b', ..] => (0x08, 2),
        [b'f', ..] => (0x0C, 2),
        _ => return None,
    })
}
