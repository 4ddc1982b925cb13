//! Undoes the escapes of a JSON string that has one every few bytes, as one that holds JSON does.

use crate::{Stops, string};

/// Text between escapes is copied as a block of this size, unless it is longer.
const BLOCK: usize = 32;

/// Appends to `out` the text that `content`, the inside of a JSON string, stands for. A line feed
/// becomes a tab, which is to JSON what it was, so that the text stays on one line.
///
/// Gives `None` if `content` has a quote or an escape that no string can have.
pub fn unescape_line(content: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let start = out.len();
    out.resize(start + content.len() + BLOCK, 0);
    let len = unescape_into(content, &mut out[start..]);
    out.truncate(start + len.unwrap_or(0));
    len.map(drop)
}

#[inline(always)]
fn unescape_into(content: &[u8], out: &mut [u8]) -> Option<usize> {
    let mut stops = Stops::new(content, *b"\\\"");
    // The bytes from `copied` on are yet to be copied, and those from `unread` on to be looked at.
    let (mut copied, mut unread, mut len) = (0, 0, 0);
    loop {
        let at = stops.next_or_end();
        if at < unread {
            continue;
        }
        match content[copied..].first_chunk::<BLOCK>() {
            Some(block) if at - copied <= BLOCK => out[len..len + BLOCK].copy_from_slice(block),
            _ => out[len..len + at - copied].copy_from_slice(&content[copied..at]),
        }
        len += at - copied;
        match content[at..] {
            [b'\\', b'"' | b'\\', ..] => {
                stops.next_or_end();
                (copied, unread) = (at + 1, at + 2);
            }
            [] => return Some(len),
            _ => {
                let (taken, written) = unescape_one(&content[at..], &mut out[len..])?;
                (copied, unread, len) = (at + taken, at + taken, len + written);
            }
        }
    }
}

/// Gives the length of the escape that `text` starts with, and that of what it has written.
#[inline(never)]
fn unescape_one(text: &[u8], out: &mut [u8]) -> Option<(usize, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(br"\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
    };
    let (code, taken) = match (unit(0), text) {
        (Some(high @ 0xD800..0xDC00), _) if let Some(low @ 0xDC00..0xE000) = unit(6) => {
            (string::join_surrogates(high, low), 12)
        }
        (Some(unit), _) => (unit, 6),
        (None, [b'\\', letter @ (b'b' | b'f' | b'n' | b'r' | b't' | b'/'), ..]) => {
            (string::escaped_by(char::from(*letter)), 2)
        }
        (None, _) => return None,
    };
    match char::from_u32(code) {
        Some('\n') => out[0] = b'\t',
        Some(character) => return Some((taken, character.encode_utf8(out).len())),
        // A lone surrogate has no UTF-8, but the JSON that this text holds can have its escape.
        None => {
            out[..taken].copy_from_slice(&text[..taken]);
            return Some((taken, taken));
        }
    }
    Some((taken, 1))
}

#[cfg(test)]
mod tests {
    use super::unescape_line;

    #[test]
    fn agrees_with_serde_at_any_length() {
        let pieces = [r#"\""#, r"\\", "a", r"\u4e2d", r"\ud83d\ude00", r"\/", r"\r", "文字", r"\n"];
        for seed in 0..500_usize {
            let piece =
                |at: usize| pieces[(at * at + seed) % 9].repeat(1 + (seed * at) % 43 / 40 * 50);
            let content = String::from_iter((0..seed % 70).map(piece));
            let expected: String = serde_json::from_str(&format!("\"{content}\"")).unwrap();
            let mut out = b"kept".to_vec();
            unescape_line(content.as_bytes(), &mut out).unwrap();
            assert_eq!(out, format!("kept{}", expected.replace('\n', "\t")).as_bytes());
        }
    }

    #[test]
    fn refuses_what_no_string_has() {
        for content in [r#"a"b"#, r"a\", r"\x41", r"\u12", r"\u12g4", r#"\\""#] {
            let mut out = b"kept".to_vec();
            assert_eq!(unescape_line(content.as_bytes(), &mut out), None, "{content}");
            assert_eq!(out, b"kept");
        }
    }
}
