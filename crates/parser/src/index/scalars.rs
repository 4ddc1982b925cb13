//! Checks numbers, `true`, `false` and `null`.
//!
//! Plain decimals are accepted in bulk. Whatever else is in doubt, and is looked at alone.

use fearless_simd::Simd;

use super::bits::{Bits, Words};
use super::planes::Planes;

/// What one group leaves to the next.
#[derive(Default)]
pub struct ScalarLexer {
    scalars: Words,
    minuses: Words,
    dots: Words,
    leading_zeros: Words,
    fraction: u64,
    doubt: u64,
}

pub struct Scalars<S: Simd> {
    pub starts: Bits<S>,
    /// The byte after each scalar that is not a plain decimal.
    pub doubtful_ends: Bits<S>,
}

impl ScalarLexer {
    /// `scalars` marks the bytes that are no string, punctuation or white space.
    #[inline(always)]
    pub fn lex<S: Simd>(&mut self, bytes: Planes<'_, S>, scalars: Bits<S>) -> Scalars<S> {
        let starts = scalars & !scalars.advance(&mut self.scalars);
        let digits = bytes.digits() & scalars;
        let minuses = bytes.is(b'-') & starts;
        let dots = bytes.is(b'.') & scalars & !starts;
        let after_minus = minuses.advance(&mut self.minuses);
        let leading_zeros = (starts | after_minus) & bytes.is(b'0');

        let mut doubt = scalars & !(digits | minuses | dots);
        doubt |= (after_minus | dots.advance(&mut self.dots)) & !digits;
        doubt |= leading_zeros.advance(&mut self.leading_zeros) & digits;
        doubt |= dots.add(dots | digits, &mut self.fraction) & dots;
        let doubtful_ends = (doubt & scalars).past(scalars, &mut self.doubt) | (doubt & !scalars);
        Scalars { starts, doubtful_ends }
    }
}

/// Whether the scalar that `text` ends with is valid.
#[inline(always)]
pub fn ends_well(text: &[u8]) -> bool {
    // Without a branch on which literal it is, as true and false come in any order.
    if let Some(&last) = text.last_chunk::<8>() {
        let last = u64::from_le_bytes(last);
        let ends_with = |literal: &[u8; 8]| {
            let literal = u64::from_le_bytes(*literal);
            let shift = literal.trailing_zeros() / 8 * 8;
            let before = (last >> (shift - 8)) as u8;
            (last >> shift == literal >> shift) & ((before == b':') | (before == b' '))
        };
        if ends_with(b"\0\0\0\0true") | ends_with(b"\0\0\0false") | ends_with(b"\0\0\0\0null") {
            return true;
        }
    }
    is_scalar(text.rsplit(|byte| b":,[]{} \t\r\n".contains(byte)).next().unwrap_or(text))
}

fn is_scalar(text: &[u8]) -> bool {
    matches!(text, b"true" | b"false" | b"null") || after_number(text) == Some(b"")
}

fn after_number(text: &[u8]) -> Option<&[u8]> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let mut rest = unsigned.strip_prefix(b"0").or_else(|| after_digits(unsigned))?;
    if let [b'.', fraction @ ..] = rest {
        rest = after_digits(fraction)?;
    }
    match rest {
        [b'e' | b'E', b'+' | b'-', power @ ..] | [b'e' | b'E', power @ ..] => after_digits(power),
        _ => Some(rest),
    }
}

fn after_digits(text: &[u8]) -> Option<&[u8]> {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (count > 0).then(|| &text[count..])
}
