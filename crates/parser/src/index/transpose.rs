//! Turns bytes into eight streams of bits.

use fearless_simd::prelude::*;
use fearless_simd::{Simd, mask64x4, u8x16, u64x4};

use super::bits::Stream;

/// The bytes that are transposed at once. No group has more.
pub const BLOCK: usize = 512;

/// For each bit of a byte, that bit of every byte of a stripe.
#[derive(Default)]
pub struct Transposed(pub [Stream; 8]);

impl Transposed {
    /// Takes the `block` whose first word is `at`.
    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, simd: S, block: &[u8; BLOCK], at: usize) {
        const { assert!(cfg!(target_endian = "little"), "bytes are read as words") };
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = simd.level().as_avx512() {
            return avx512::transpose(avx512, block, &mut self.0, at);
        }
        for (half, bytes) in block.as_chunks().0.iter().enumerate() {
            for (plane, word) in self.0.iter_mut().zip(transpose_half(simd, bytes)) {
                word.store_slice(&mut plane.0[at + 4 * half..][..4]);
            }
        }
    }
}

/// Within each 64 bytes, a bit is found by its word, byte and bit, three bits of address each.
/// Trading the word for the byte, and then for the bit, leaves one word for each bit.
#[inline(always)]
fn transpose_half<S: Simd>(simd: S, bytes: &[u8; BLOCK / 2]) -> [u64x4<S>; 8] {
    let (mut words, parts) = ([u64x4::splat(simd, 0); 8], bytes.as_chunks().0);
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
    words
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

/// These cores transpose the bits of eight bytes in one instruction.
#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::{
        __m512i, _mm512_gf2p8affine_epi64_epi8, _mm512_permutexvar_epi8, _mm512_set1_epi64,
    };

    use fearless_simd::prelude::*;
    use fearless_simd::{u8x64, u64x8};

    use super::{BLOCK, Stream};

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn transpose(avx512: Avx512, block: &[u8; BLOCK], planes: &mut [Stream; 8], at: usize) {
            let order = |source: fn(usize) -> usize| -> __m512i {
                u8x64::from_fn(avx512, |at| source(at) as u8).into()
            };
            // The instruction takes the rows of its matrix from the last byte to the first.
            let reversed = order(|at| at ^ 7);
            let by_bit = order(|at| at % 8 * 8 + at / 8);
            let each_bit = _mm512_set1_epi64(0x8040_2010_0804_0201_u64 as i64);

            let mut words = [u64x8::splat(avx512, 0); 8];
            for (word, bytes) in words.iter_mut().zip(block.as_chunks().0) {
                let bytes = u8x64::load_array_ref(avx512, bytes).into();
                let matrices = _mm512_permutexvar_epi8(reversed, bytes);
                let bits = _mm512_gf2p8affine_epi64_epi8::<0>(each_bit, matrices);
                *word = _mm512_permutexvar_epi8(by_bit, bits).simd_into(avx512);
            }
            // Each vector now has a word of each plane. Three rounds sort them by plane.
            for _ in 0..3 {
                words = std::array::from_fn(|at| {
                    let (first, second) = (words[at / 2], words[at / 2 + 4]);
                    if at % 2 == 0 { first.zip_low(second) } else { first.zip_high(second) }
                });
            }
            for (plane, word) in planes.iter_mut().zip(words) {
                word.store_slice(&mut plane.0[at..][..8]);
            }
        }
    );
}
