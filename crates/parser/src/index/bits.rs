//! Streams of one bit for each byte of text, handled a vector at a time. The text that one vector
//! describes is a *group*.

use std::ops::{BitAnd, BitOr, BitOrAssign, BitXor, Not};

use fearless_simd::prelude::*;
use fearless_simd::{Simd, i64x4, i64x8, mask64x4, mask64x8, u64x4, u64x8};

/// The bytes of text that the passes take at a time.
pub const STRIPE: usize = 4096;

/// One bit for each byte of a stripe.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Stream(pub [u64; STRIPE / 64]);

impl Default for Stream {
    fn default() -> Stream {
        Stream([0; _])
    }
}

/// Room for the [`Bits`] of any group.
pub type Words = [u64; 8];

/// One bit for each byte of a group, the first byte in the lowest bit.
pub trait Bits:
    Copy
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + BitOrAssign
{
    type Simd: Simd;

    const WORDS: usize;

    fn splat(simd: Self::Simd, word: u64) -> Self;

    /// Takes the first of `words`.
    fn load(simd: Self::Simd, words: &[u64]) -> Self;

    /// Overwrites the first of `words`.
    fn store(self, words: &mut [u64]);

    fn any(self) -> bool;

    /// Marks the byte after each marked byte. `before` holds the previous group's marks.
    fn advance(self, before: &mut Words) -> Self;

    /// Adds two long integers, of which `self` has only bits that `superset` has too.
    fn add(self, superset: Self, carry: &mut u64) -> Self;

    /// Marks every byte from an odd-numbered mark up to, but without, the next mark.
    fn between(self, inside: &mut u64) -> Self;

    #[inline(always)]
    fn words(self) -> Words {
        let mut words = Words::default();
        self.store(&mut words);
        words
    }
}

macro_rules! bits {
    ($vector:ident, $signed:ident, $mask:ident, $words:literal) => {
        impl<S: Simd> Bits for $vector<S> {
            type Simd = S;

            const WORDS: usize = $words;

            #[inline(always)]
            fn splat(simd: S, word: u64) -> Self {
                SimdBase::splat(simd, word)
            }

            #[inline(always)]
            fn load(simd: S, words: &[u64]) -> Self {
                Self::load_array_ref(simd, words.first_chunk().expect("a group has these"))
            }

            #[inline(always)]
            fn store(self, words: &mut [u64]) {
                self.store_array(words.first_chunk_mut().expect("a group has these"));
            }

            #[inline(always)]
            fn any(self) -> bool {
                !self.simd_eq(0).all_true()
            }

            #[inline(always)]
            fn advance(self, before: &mut Words) -> Self {
                let lower = <Self as Bits>::load(self.simd, before).slide::<{ $words - 1 }>(self);
                self.store(before);
                (self << 1) | (lower >> 63)
            }

            #[inline(always)]
            fn add(self, superset: Self, carry: &mut u64) -> Self {
                let sum = self + superset;
                let overflows = (self | (superset & !sum)).bitcast::<$signed<S>>().simd_lt(0);
                let saturated = sum.simd_eq(u64::MAX).to_bitmask();
                let carries = (overflows.to_bitmask() * 2 + *carry + saturated) ^ saturated;
                *carry = carries >> $words;
                sum - $mask::from_bitmask(self.simd, carries).to_vector().bitcast::<Self>()
            }

            #[inline(always)]
            fn between(self, inside: &mut u64) -> Self {
                let mut parity = self;
                for distance in [1, 2, 4, 8, 16, 32] {
                    parity ^= parity << distance;
                }
                let is_odd = parity.bitcast::<$signed<S>>().simd_lt(0);
                let mut flips = (is_odd.to_bitmask() << 1) | *inside;
                for power in 0..=Self::WORDS.ilog2() {
                    flips ^= flips << (1 << power);
                }
                *inside = (flips >> $words) & 1;
                parity ^ $mask::from_bitmask(self.simd, flips).to_vector().bitcast::<Self>()
            }
        }
    };
}

bits!(u64x4, i64x4, mask64x4, 4);
bits!(u64x8, i64x8, mask64x8, 8);
