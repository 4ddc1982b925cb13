//! On eight streams of bits, any class of bytes is a few logic operations.

use super::bits::Bits;
use super::transpose::Transposed;

/// Picks classes of bytes out of a group. The compiler shares what the classes have in common.
#[derive(Clone, Copy)]
pub struct Planes<'a, B: Bits> {
    pub simd: B::Simd,
    pub transposed: &'a Transposed,
    /// The group's first word in the stripe.
    pub at: usize,
}

impl<B: Bits> Planes<'_, B> {
    /// The bytes in which bit `index` is set.
    #[inline(always)]
    pub fn bit(self, index: usize) -> B {
        B::load(self.simd, &self.transposed.0[index].0[self.at..])
    }

    #[inline(always)]
    pub fn is(self, byte: u8) -> B {
        self.nibble(4, byte) & self.nibble(0, byte)
    }

    /// The bytes that equal `byte` but for bit 5, which tells `a` from `A` and `{` from `[`.
    #[inline(always)]
    pub fn is_either_case(self, byte: u8) -> B {
        self.pair(6, byte) & self.like(4, byte) & self.nibble(0, byte)
    }

    #[inline(always)]
    pub fn controls(self) -> B {
        self.pair(6, 0) & !self.bit(5)
    }

    #[inline(always)]
    pub fn digits(self) -> B {
        self.nibble(4, b'0') & !(self.bit(3) & (self.bit(2) | self.bit(1)))
    }

    #[inline(always)]
    pub fn hex_digits(self) -> B {
        let at_to_g = self.pair(6, b'A') & !self.bit(4) & !self.bit(3);
        let neither_end = (self.bit(0) ^ self.bit(1)) | (self.bit(1) ^ self.bit(2));
        self.digits() | (at_to_g & neither_end)
    }

    #[inline(always)]
    fn nibble(self, lowest: usize, byte: u8) -> B {
        self.pair(lowest, byte) & self.pair(lowest + 2, byte)
    }

    #[inline(always)]
    fn pair(self, lowest: usize, byte: u8) -> B {
        self.like(lowest, byte) & self.like(lowest + 1, byte)
    }

    #[inline(always)]
    fn like(self, index: usize, byte: u8) -> B {
        if (byte >> index) & 1 == 1 { self.bit(index) } else { !self.bit(index) }
    }
}
