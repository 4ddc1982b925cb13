//! Recognises a text however it is spelt inside another: percent-encoded or escaped as JSON, any
//! number of times and in any mix, and in either letter case.

use sareplay_parser::find_any;

/// Each round of encoding doubles a backslash or adds `25`, and no text has had more than six.
const MAX_BACKSLASHES: usize = 64;
const MAX_PERCENTS: usize = 6;

/// The first place in `text` where a spelling can start of a text whose first byte is `first`.
#[inline]
pub fn find_start(text: &[u8], first: u8) -> Option<usize> {
    find_any(text, [first.to_ascii_lowercase(), first.to_ascii_uppercase(), b'%', b'\\', b'+'])
}

/// The length of the spelling of `wanted` that `text` starts with. The error is how many of its
/// bytes were read in vain.
pub fn len_of(text: &[u8], mut wanted: &str) -> Result<usize, usize> {
    let mut len = 0;
    while let Some(character) = wanted.chars().next() {
        len += len_of_char(&text[len..], character).ok_or(len)?;
        wanted = &wanted[character.len_utf8()..];
        // In `text` these may have been taken for a part of that character's spelling.
        let absorbed = match character {
            '%' => "25",
            '\\' => "\\",
            _ => continue,
        };
        while wanted.starts_with(absorbed) && len_of(&text[len..], absorbed).is_err() {
            wanted = &wanted[absorbed.len()..];
        }
    }
    Ok(len)
}

pub fn len_of_char(text: &[u8], wanted: char) -> Option<usize> {
    if let Some(&byte) = text.first()
        && wanted.is_ascii()
        && !matches!(byte, b'%' | b'\\' | b'+')
    {
        return byte.eq_ignore_ascii_case(&(wanted as u8)).then_some(1);
    }
    let slashes = len_of_backslashes(text);
    match wanted {
        '\\' | '%' if let Some(len) = len_of_utf16(text, wanted) => Some(len),
        '\\' if slashes > 0 => Some(slashes),
        '%' if text.starts_with(b"%") => Some(len_of_percent(text)),
        '"' | '/' | '\'' if let Some(len) = len_of_byte(&text[slashes..], wanted as u8) => {
            Some(slashes + len)
        }
        ' ' if let Some(len) = len_of_byte(text, b'+') => Some(len),
        _ => len_of_utf8(text, wanted).or_else(|| len_of_utf16(text, wanted)),
    }
}

fn len_of_utf8(text: &[u8], wanted: char) -> Option<usize> {
    let mut bytes = [0; 4];
    let mut bytes = wanted.encode_utf8(&mut bytes).bytes();
    bytes.try_fold(0, |len, byte| Some(len + len_of_byte(&text[len..], byte)?))
}

/// As `\u5f20`, or as `%u5F20`, which JavaScript's `escape` writes.
fn len_of_utf16(text: &[u8], wanted: char) -> Option<usize> {
    wanted.encode_utf16(&mut [0; 2]).iter().try_fold(0, |len, &unit| {
        let rest = &text[len..];
        let mark = match len_of_backslashes(rest) {
            0 if rest.starts_with(b"%") => len_of_percent(rest),
            slashes => slashes,
        };
        let digits = rest[mark..].strip_prefix(b"u")?.get(..4)?;
        (hexadecimal(digits)? == u32::from(unit)).then_some(len + mark + 5)
    })
}

fn len_of_backslashes(text: &[u8]) -> usize {
    let mut len = 0;
    for _ in 0..MAX_BACKSLASHES {
        match len_of_byte(&text[len..], b'\\') {
            Some(one) => len += one,
            None => break,
        }
    }
    len
}

#[inline]
fn len_of_byte(text: &[u8], wanted: u8) -> Option<usize> {
    match *text.first()? {
        b'%' => {
            let mark = len_of_percent(text);
            let byte = hexadecimal(text[mark..].get(..2)?)? as u8;
            byte.eq_ignore_ascii_case(&wanted).then_some(mark + 2)
        }
        byte => byte.eq_ignore_ascii_case(&wanted).then_some(1),
    }
}

/// `text` starts with a percent sign, which may have been encoded too.
fn len_of_percent(text: &[u8]) -> usize {
    1 + 2 * text[1..].chunks(2).take(MAX_PERCENTS).take_while(|pair| pair == b"25").count()
}

fn hexadecimal(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?))
}
