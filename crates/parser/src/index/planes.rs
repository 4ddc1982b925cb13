//! Turns bytes into eight streams of bits, on which any class of bytes is a few logic operations.

use fearless_simd::{Simd, i8x32, prelude::*, u8x32, u32x8, u64x4};

use super::bits::{Bits, GROUP};

/// For each bit of a byte, that bit of every byte of a group.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Transposed([[u32; 8]; 8]);

impl Transposed {
    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, simd: S, group: &[u8; GROUP]) {
        for (part, bytes) in group.as_chunks::<32>().0.iter().enumerate() {
            let mut bytes = u8x32::load_array_ref(simd, bytes);
            for plane in self.0.iter_mut().rev() {
                plane[part] = bytes.bitcast::<i8x32<S>>().simd_lt(0).to_bitmask() as u32;
                bytes = bytes + bytes;
            }
        }
    }
}

/// Picks classes of bytes out of a group. The compiler shares what the classes have in common.
#[derive(Clone, Copy)]
pub struct Planes<'a, S: Simd> {
    pub simd: S,
    pub transposed: &'a Transposed,
}

impl<S: Simd> Planes<'_, S> {
    /// The bytes in which bit `index` is set.
    #[inline(always)]
    pub fn bit(self, index: usize) -> Bits<S> {
        const { assert!(cfg!(target_endian = "little"), "two halves of a word are read as one") };
        let words: u64x4<S> = u32x8::load_array_ref(self.simd, &self.transposed.0[index]).bitcast();
        Bits::load(self.simd, words.as_array())
    }

    #[inline(always)]
    pub fn is(self, byte: u8) -> Bits<S> {
        self.nibble(4, byte) & self.nibble(0, byte)
    }

    /// The bytes that equal `byte` but for bit 5, which tells `a` from `A` and `{` from `[`.
    #[inline(always)]
    pub fn is_either_case(self, byte: u8) -> Bits<S> {
        self.pair(6, byte) & self.like(4, byte) & self.nibble(0, byte)
    }

    #[inline(always)]
    pub fn controls(self) -> Bits<S> {
        self.pair(6, 0) & !self.bit(5)
    }

    #[inline(always)]
    pub fn digits(self) -> Bits<S> {
        self.nibble(4, b'0') & !(self.bit(3) & (self.bit(2) | self.bit(1)))
    }

    #[inline(always)]
    pub fn hex_digits(self) -> Bits<S> {
        let at_to_g = self.pair(6, b'A') & !self.bit(4) & !self.bit(3);
        let neither_end = (self.bit(0) ^ self.bit(1)) | (self.bit(1) ^ self.bit(2));
        self.digits() | (at_to_g & neither_end)
    }

    #[inline(always)]
    fn nibble(self, lowest: usize, byte: u8) -> Bits<S> {
        self.pair(lowest, byte) & self.pair(lowest + 2, byte)
    }

    #[inline(always)]
    fn pair(self, lowest: usize, byte: u8) -> Bits<S> {
        self.like(lowest, byte) & self.like(lowest + 1, byte)
    }

    #[inline(always)]
    fn like(self, index: usize, byte: u8) -> Bits<S> {
        if (byte >> index) & 1 == 1 { self.bit(index) } else { !self.bit(index) }
    }
}
