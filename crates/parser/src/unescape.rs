//! Undoes the escapes of a JSON string that has one every few bytes, as one that holds JSON does.

use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd, dispatch, mask8x64, u8x64};

use crate::string;

const BLOCK: usize = 64;
const EVEN: u64 = 0x5555_5555_5555_5555;

/// Appends to `out` the text that `content`, the inside of a JSON string, stands for. A line feed
/// becomes a tab, which is to JSON what it was, so that the text stays on one line.
///
/// Gives `None` if `content` has a quote or an escape that no string can have.
pub fn unescape_line(content: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let start = out.len();
    out.resize(start + content.len() + BLOCK, 0);
    let len = dispatch!(Level::new(), simd => unescape_into(simd, content, &mut out[start..]));
    out.truncate(start + len.unwrap_or(0));
    len.map(drop)
}

/// Nearly every escape is `\"` or `\\`, which is undone by dropping its first byte. That is done for
/// a block at once, up to the first byte that needs more.
#[inline(always)]
fn unescape_into<S: Simd>(simd: S, mut content: &[u8], out: &mut [u8]) -> Option<usize> {
    let mut len = 0;
    while !content.is_empty() {
        let mut padded;
        let block = match content.first_chunk() {
            Some(block) => block,
            None => {
                padded = [0; BLOCK];
                padded[..content.len()].copy_from_slice(content);
                &padded
            }
        };
        let bytes = u8x64::load_array_ref(simd, block);
        let (backslashes, quotes) =
            (bytes.simd_eq(b'\\').to_bitmask(), bytes.simd_eq(b'"').to_bitmask());
        let escapers = escapers(backslashes);
        let others = (escapers & !((backslashes | quotes) >> 1)) | (quotes & !(escapers << 1));
        let taken = content.len().min(others.trailing_zeros() as usize);
        if taken == 0 {
            let (taken, written) = unescape_one(content, &mut out[len..])?;
            (content, len) = (&content[taken..], len + written);
            continue;
        }
        let kept = !escapers & (u64::MAX >> (BLOCK - taken));
        bytes.compress(mask8x64::from_bitmask(simd, kept)).store_slice(&mut out[len..len + BLOCK]);
        (content, len) = (&content[taken..], len + kept.count_ones() as usize);
    }
    Some(len)
}

/// Those of the `backslashes` that start an escape: in a run the first, the third, and so on.
#[inline(always)]
fn escapers(backslashes: u64) -> u64 {
    let even_starts = backslashes & !(backslashes << 1) & EVEN;
    // The sum clears each run that starts at an even place.
    backslashes & (backslashes.wrapping_add(even_starts) ^ EVEN)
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
