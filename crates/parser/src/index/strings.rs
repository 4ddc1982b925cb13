//! Finds the strings of a group and checks their escapes.

use super::bits::{Bits, Words};
use super::planes::Planes;

const EVEN: u64 = 0x5555_5555_5555_5555;

/// What one group leaves to the next.
#[derive(Default)]
pub struct StringLexer {
    inside: u64,
    is_escape_open: bool,
    has_other_escapes: bool,
    backslashes: Words,
    even_runs: u64,
    escapers: Words,
    hex_digits: [Words; 4],
}

pub struct Strings<B: Bits> {
    /// The quotes that open or close a string.
    pub quotes: B,
    /// Every byte of a string but its closing quote.
    pub inside: B,
    pub faults: B,
}

impl StringLexer {
    #[inline(always)]
    pub fn lex<B: Bits>(&mut self, bytes: Planes<'_, B>) -> Strings<B> {
        let mut quotes = bytes.is(b'"');
        let mut faults = B::splat(bytes.simd, 0);
        if bytes.is(b'\\').any() | self.is_escape_open {
            // The longest escape has six bytes.
            self.is_escape_open = bytes.is(b'\\').words()[B::WORDS - 1] >> 58 != 0;
            let escaped = self.escaped(bytes);
            quotes = quotes & !escaped;
            // JSON inside a string has an escaped quote every few bytes, and seldom any other.
            let had_others = self.has_other_escapes;
            self.has_other_escapes = (escaped & !bytes.is(b'"')).any();
            if had_others | self.has_other_escapes {
                faults = self.bad_escapes(bytes, escaped);
            }
        }
        let mut inside = quotes.between(&mut self.inside);
        if (inside & bytes.controls()).any() {
            let newlines = bytes.is(b'\n');
            let (mended, cut_off) = self.end_at_newlines(inside.words(), newlines.words());
            inside = B::load(bytes.simd, &mended);
            faults |= (inside & bytes.controls()) | B::load(bytes.simd, &cut_off);
        }
        Strings { quotes, inside, faults }
    }

    /// In a run of backslashes the first escapes, then the third, and so on.
    #[inline(always)]
    fn escaped<B: Bits>(&mut self, bytes: Planes<'_, B>) -> B {
        let (backslashes, even) = (bytes.is(b'\\'), B::splat(bytes.simd, EVEN));
        let even_starts = backslashes & !backslashes.advance(&mut self.backslashes) & even;
        let in_odd_run = even_starts.add(backslashes, &mut self.even_runs);
        (backslashes & (in_odd_run ^ even)).advance(&mut self.escapers)
    }

    #[inline(always)]
    fn bad_escapes<B: Bits>(&mut self, bytes: Planes<'_, B>, escaped: B) -> B {
        let mut faults = escaped;
        for letter in *br#""\/bfnrtu"# {
            faults = faults & !bytes.is(letter);
        }
        let mut unicode = escaped & bytes.is(b'u');
        for before in &mut self.hex_digits {
            let next = unicode.advance(before);
            faults |= next & !bytes.hex_digits();
            unicode = next & bytes.hex_digits();
        }
        faults
    }

    /// Closes each string that a newline cuts off, so that it does not swallow the next line.
    /// Returns the mended `inside` and those newlines.
    #[cold]
    fn end_at_newlines(&mut self, mut inside: Words, newlines: Words) -> (Words, Words) {
        let mut cut_off = Words::default();
        for word in 0..inside.len() {
            while inside[word] & newlines[word] != 0 {
                let first = (inside[word] & newlines[word]).trailing_zeros();
                cut_off[word] |= 1 << first;
                inside[word] ^= u64::MAX << first;
                inside[word + 1..].iter_mut().for_each(|later| *later = !*later);
                self.inside ^= 1;
            }
        }
        (inside, cut_off)
    }
}
