//! Turns bytes into eight streams of bits, on which any class of bytes is a few logic operations.

use fearless_simd::prelude::*;
use fearless_simd::{Simd, mask64x4, u8x16, u64x4};

use super::bits::{Bits, GROUP, Words};

/// For each bit of a byte, that bit of every byte of a group.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Transposed([Words; 8]);

impl Transposed {
    /// Within each 64 bytes, a bit is found by its word, byte and bit, three bits of address each.
    /// Trading the word for the byte, and then for the bit, leaves one word for each bit.
    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, simd: S, group: &[u8; GROUP]) {
        const { assert!(cfg!(target_endian = "little"), "bytes are read as words") };
        let (mut words, parts) = ([u64x4::splat(simd, 0); 8], group.as_chunks().0);
        for (pair, words) in words.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            let (even, odd) = (halves(simd, &parts[pair..]), halves(simd, &parts[pair + 4..]));
            let is_first = mask64x4::from_bitmask(simd, 0b0101);
            words[0] = is_first.select(even, odd.slide_within_blocks::<1>(odd));
            words[1] = is_first.select(even.slide_within_blocks::<1>(even), odd);
        }
        trade::<S, 4, 32>(&mut words);
        trade::<S, 2, 16>(&mut words);
        trade::<S, 1, 8>(&mut words);
        trade::<S, 4, 4>(&mut words);
        trade::<S, 2, 2>(&mut words);
        trade::<S, 1, 1>(&mut words);
        for (plane, word) in self.0.iter_mut().zip(words) {
            word.store_array(plane);
        }
    }
}

/// The first of `parts`, and the one 128 bytes on.
#[inline(always)]
fn halves<S: Simd>(simd: S, parts: &[[u8; 16]]) -> u64x4<S> {
    u8x16::load_array_ref(simd, &parts[0]).combine(u8x16::load_array_ref(simd, &parts[8])).bitcast()
}

/// Between words that are `APART`, swaps the upper `WIDTH` bits of each field in the first for the
/// lower ones in the second.
#[inline(always)]
fn trade<S: Simd, const APART: usize, const WIDTH: u32>(words: &mut [u64x4<S>; 8]) {
    let lower = u64::MAX / ((1 << WIDTH) + 1);
    for pair in 0..4 {
        let index = pair / APART * 2 * APART + pair % APART;
        let (first, second) = (words[index], words[index + APART]);
        let difference = ((first >> WIDTH) ^ second) & lower;
        words[index] = first ^ (difference << WIDTH);
        words[index + APART] = second ^ difference;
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
        Bits::load(self.simd, &self.transposed.0[index])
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
