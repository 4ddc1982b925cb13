//! Turns the bits of a stripe into offsets.
//!
//! A loop over just the bits of each word would be mispredicted at nearly every one. So a fixed
//! number of offsets is written for each word, however few it has.

use fearless_simd::Simd;

use super::bits::STRIPE;

/// Room for the offsets of a stripe, and for those that are written in vain.
pub struct Marks([u32; STRIPE + 16]);

impl Default for Marks {
    fn default() -> Marks {
        Marks([0; _])
    }
}

impl Marks {
    /// Lists the bits of `words` that are set, each as `base` and its index.
    #[inline(always)]
    pub fn of<S: Simd>(&mut self, simd: S, base: usize, words: &[u64]) -> &[u32] {
        let mut len = 0;
        for (index, &word) in words.iter().enumerate() {
            let (base, end) = ((base + 64 * index) as u32, len + word.count_ones() as usize);
            let mut rest = word;
            loop {
                let room =
                    self.0[len % STRIPE..].first_chunk_mut().expect("there is room to spare");
                len += write_first(simd, &mut rest, base, room);
                if len >= end {
                    break;
                }
            }
            len = end;
        }
        &self.0[..len]
    }
}

/// Writes the offsets of the first few bits of `word`, takes those out, and says how many that is
/// at most.
#[inline(always)]
fn write_first<S: Simd>(simd: S, word: &mut u64, base: u32, room: &mut [u32; 16]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512().filter(|_| word.count_ones() <= 16) {
        avx512::write(avx512, *word, base, room);
        return room.len();
    }
    let _ = simd;
    for mark in &mut room[..4] {
        *mark = base + word.trailing_zeros();
        *word &= word.wrapping_sub(1);
    }
    4
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::{
        _mm512_castsi512_si128, _mm512_cvtepu8_epi32, _mm512_mask_compress_epi8,
    };

    use fearless_simd::prelude::*;
    use fearless_simd::{u8x64, u32x16};

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn write(avx512: Avx512, word: u64, base: u32, room: &mut [u32; 16]) {
            // With zeros in place of the merged lanes, Zen cores wait for the last word's result.
            let lanes = u8x64::from_fn(avx512, |at| at as u8).into();
            let indexes = _mm512_mask_compress_epi8(lanes, word, lanes);
            let indexes: u32x16<_> =
                _mm512_cvtepu8_epi32(_mm512_castsi512_si128(indexes)).simd_into(avx512);
            (indexes + base).store_array(room);
        }
    );
}
