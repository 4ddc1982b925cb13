//! Streams of one bit for each byte of text, handled 256 bits at a time.

use std::ops::{BitAnd, BitOr, BitOrAssign, BitXor, Not};

use fearless_simd::prelude::*;
use fearless_simd::{Simd, i64x4, mask64x4, u64x4};

/// The bytes of text that one [`Bits`] describes.
pub const GROUP: usize = 256;

/// A [`Bits`] at rest.
pub type Words = [u64; 4];

/// One bit for each byte of a group, the first byte in the lowest bit.
#[derive(Clone, Copy)]
pub struct Bits<S: Simd>(u64x4<S>);

impl<S: Simd> Bits<S> {
    #[inline(always)]
    pub fn splat(simd: S, word: u64) -> Self {
        Bits(u64x4::splat(simd, word))
    }

    #[inline(always)]
    pub fn load(simd: S, words: &Words) -> Self {
        Bits(u64x4::load_array_ref(simd, words))
    }

    #[inline(always)]
    pub fn words(self) -> Words {
        self.0.to_array()
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        !self.0.simd_eq(0).all_true()
    }

    /// Marks the byte after each marked byte. `before` holds the previous group's marks.
    #[inline(always)]
    pub fn advance(self, before: &mut Words) -> Self {
        let lower = Bits::load(self.0.simd, before).0.slide::<3>(self.0);
        *before = self.words();
        Bits((self.0 << 1) | (lower >> 63))
    }

    /// Adds two 256-bit integers, of which `self` has only bits that `superset` has too.
    #[inline(always)]
    pub fn add(self, superset: Self, carry: &mut u64) -> Self {
        let sum = self.0 + superset.0;
        let overflows = Bits(self.0 | (superset.0 & !sum)).signs();
        let saturated = sum.simd_eq(u64::MAX).to_bitmask();
        let carries = (overflows * 2 + *carry + saturated) ^ saturated;
        *carry = carries >> 4;
        Bits(sum - self.lanes(carries).0)
    }

    /// Marks every byte from an odd-numbered mark up to, but without, the next mark.
    #[inline(always)]
    pub fn between(self, inside: &mut u64) -> Self {
        let mut parity = self.0;
        for distance in [1, 2, 4, 8, 16, 32] {
            parity ^= parity << distance;
        }
        let mut flips = (Bits(parity).signs() << 1) | *inside;
        for distance in [1, 2, 4] {
            flips ^= flips << distance;
        }
        *inside = (flips >> 4) & 1;
        Bits(parity) ^ self.lanes(flips)
    }

    /// The top bit of each word.
    #[inline(always)]
    fn signs(self) -> u64 {
        self.0.bitcast::<i64x4<S>>().simd_lt(0).to_bitmask()
    }

    /// All ones in each word whose bit is set in `chosen`.
    #[inline(always)]
    fn lanes(self, chosen: u64) -> Self {
        Bits(mask64x4::from_bitmask(self.0.simd, chosen).to_vector().bitcast())
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident) => {
        impl<S: Simd> $trait for Bits<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Bits(self.0.$method(other.0))
            }
        }
    };
}

operator!(BitAnd, bitand);
operator!(BitOr, bitor);
operator!(BitXor, bitxor);

impl<S: Simd> BitOrAssign for Bits<S> {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl<S: Simd> Not for Bits<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Bits(!self.0)
    }
}

/// The marks of a stripe, to be visited in order.
///
/// Neither adding nor visiting them branches on how many a word has: a loop for each word would be
/// mispredicted at nearly every one.
pub struct Marks {
    /// The words that have a mark. It has room to spare, so that an index needs no check.
    words: [u64; 256],
    starts: [u32; 256],
}

impl Default for Marks {
    fn default() -> Marks {
        Marks { words: [0; 256], starts: [0; 256] }
    }
}

impl Marks {
    /// The offset of each mark in `stripe`, which starts at `base` and has under 255 words.
    #[inline(always)]
    pub fn of(&mut self, base: usize, stripe: &[Words]) -> impl Iterator<Item = usize> {
        let mut len = 0_u8;
        for (group, words) in stripe.iter().enumerate() {
            for (index, &word) in words.iter().enumerate() {
                self.words[usize::from(len)] = word;
                self.starts[usize::from(len)] = (base + group * GROUP + index * 64) as u32;
                len += u8::from(word != 0);
            }
        }
        let (mut index, mut word) = (0_u8, self.words[0]);
        std::iter::from_fn(move || {
            if index == len {
                return None;
            }
            let offset = (self.starts[usize::from(index)] + word.trailing_zeros()) as usize;
            let (rest, next) = (word & (word - 1), self.words[usize::from(index + 1)]);
            word = std::hint::select_unpredictable(rest == 0, next, rest);
            index += u8::from(rest == 0);
            Some(offset)
        })
    }
}
