//! Checks numbers, `true`, `false` and `null`.
//!
//! Plain decimals are checked in bulk. A scalar with any other byte in it is looked at alone.

use super::bits::{Bits, Words};
use super::planes::Planes;
use crate::is_space;

/// What one group leaves to the next.
#[derive(Default)]
pub struct ScalarLexer {
    numerals: Words,
    non_digits: Words,
    leaders: Words,
    fraction: u64,
}

pub struct Scalars<B: Bits> {
    pub starts: B,
    /// The first byte of each run that a plain decimal could not have.
    pub doubts: B,
    pub faults: B,
}

impl ScalarLexer {
    /// `scalars` marks the bytes that are no string, punctuation or white space.
    #[inline(always)]
    pub fn lex<B: Bits>(&mut self, bytes: Planes<'_, B>, scalars: B) -> Scalars<B> {
        let (digits, zeros) = (bytes.digits() & scalars, bytes.is(b'0'));
        let (minuses, dots) = (bytes.is(b'-') & scalars, bytes.is(b'.') & scalars);
        let numerals = digits | minuses | dots;

        // Three streams, read together, tell what kind of byte came before.
        let after_numeral = numerals.advance(&mut self.numerals);
        let after_non_digit = (scalars ^ digits).advance(&mut self.non_digits);
        let starts = scalars & !(after_numeral | after_non_digit);
        let after_leader = (starts & (minuses | zeros)).advance(&mut self.leaders);
        let after_sign_or_dot = after_numeral & after_non_digit;
        let after_letter = after_non_digit ^ after_sign_or_dot;
        let after_leading_zero = after_leader & !after_non_digit;
        let negative_zeros = after_leader & after_non_digit & zeros;

        let letters = (scalars ^ numerals) | (minuses & !starts);
        let doubts = (letters & !after_letter) | negative_zeros;
        let second_dots = dots.add(dots | digits, &mut self.fraction);
        let mut faults = dots & (starts | second_dots);
        faults |= after_sign_or_dot & !digits;
        faults |= after_leading_zero & digits;
        Scalars { starts, doubts, faults }
    }
}

/// Whether the byte at `at` starts `true`, `false` or `null` as the value of a member.
#[inline(always)]
pub fn is_literal(text: &[u8], at: usize) -> bool {
    let Some(&bytes) = text.get(at.wrapping_sub(1)..).and_then(<[u8]>::first_chunk) else {
        return false;
    };
    // Without a branch on which it is, as true and false come in any order.
    let word = u64::from_le_bytes(bytes);
    let is_false = (word >> 8) as u8 == b'f';
    let [letters, after] =
        [word >> (8 + 8 * u32::from(is_false)), word >> (40 + 8 * u32::from(is_false))];
    let spells = |literal: &[u8; 4]| letters as u32 == u32::from_le_bytes(*literal);
    std::hint::select_unpredictable(is_false, spells(b"alse"), spells(b"true") | spells(b"null"))
        & ((word as u8 == b':') | (word as u8 == b' '))
        & ((after as u8 == b',') | (after as u8 == b'}'))
}

/// Checks the scalar that has the byte at `at`, and gives its end too.
#[inline(never)]
pub fn check(text: &[u8], at: usize) -> (bool, usize) {
    let is_outside =
        |&byte: &u8| matches!(byte, b':' | b',' | b'[' | b']' | b'{' | b'}') || is_space(byte);
    let start = text[..at].iter().rposition(is_outside).map_or(0, |before| before + 1);
    let end = text[at..].iter().position(is_outside).map_or(text.len(), |len| at + len);
    let scalar = &text[start..end];
    (matches!(scalar, b"true" | b"false" | b"null") || after_number(scalar) == Some(b""), end)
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
