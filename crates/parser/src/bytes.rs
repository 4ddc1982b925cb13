//! Searches and comparisons for keys and short values, where a call to `memchr` or `memcmp` costs
//! more than the work.

use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd, dispatch, mask8x16, u8x16, u8x32};

/// `left == right`.
#[inline(always)]
pub fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        (left.first_chunk::<N>() == right.first_chunk())
            & (left.last_chunk::<N>() == right.last_chunk())
    }
    left.len() == right.len()
        && match left.len() {
            8..=16 => same_ends::<8>(left, right),
            4..8 => same_ends::<4>(left, right),
            17..=32 => same_ends::<16>(left, right),
            2..4 => same_ends::<2>(left, right),
            _ => left == right,
        }
}

const ONES: u64 = u64::MAX / 255;

/// The position of the first byte that is one of `bytes`, none of which may be 0xFF.
#[inline(always)]
pub fn find_any<const N: usize>(text: &[u8], bytes: [u8; N]) -> Option<usize> {
    if text.len() >= 16 {
        return dispatch!(Level::baseline(), simd => find_in_long(simd, text, #[inline(always)] |block| {
            bytes[1..].iter().fold(block.simd_eq(bytes[0]), |found, &byte| found | block.simd_eq(byte))
        }));
    }
    find_in_short(text, |word| bytes.iter().fold(0, |found, &byte| found | equal(word, byte)))
}

/// The position of the first byte that a JSON string must escape.
#[inline(always)]
pub fn find_special(text: &[u8]) -> Option<usize> {
    if text.len() >= 16 {
        return dispatch!(Level::baseline(), simd => find_in_long(simd, text, #[inline(always)] |block| {
            block.simd_eq(b'"') | block.simd_eq(b'\\') | block.simd_lt(b' ')
        }));
    }
    find_in_short(text, |word| equal(word, b'"') | equal(word, b'\\') | below(word, b' '))
}

/// Sets the top bit of the first byte that is under `bound`, and of none before it.
#[inline(always)]
fn below(word: u64, bound: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(bound)) & !word
}

#[inline(always)]
fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}

/// Searches a `text` of 16 bytes or fewer, as two words. `test` must not match the byte 0xFF.
#[inline(always)]
fn find_in_short(text: &[u8], test: impl Fn(u64) -> u64) -> Option<usize> {
    let search = |start: usize, word: u64| {
        let found = test(word) & (ONES << 7);
        (found != 0).then(|| start + found.trailing_zeros() as usize / 8)
    };
    match (text.first_chunk(), text.last_chunk()) {
        (Some(&first), Some(&last)) => search(0, u64::from_le_bytes(first))
            .or(search(text.len() - 8, u64::from_le_bytes(last))),
        _ if let Some((&first, &last)) = text.first_chunk().zip(text.last_chunk()) => {
            let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(half)));
            let found = search(0, first | last << 32)?;
            Some(if found < 4 { found } else { text.len() + found - 8 })
        }
        _ => search(0, text.iter().rfold(u64::MAX, |word, &byte| word << 8 | u64::from(byte))),
    }
}

/// Searches a `text` of 16 bytes or more.
#[inline(always)]
fn find_in_long<S: Simd>(
    simd: S,
    text: &[u8],
    test: impl Fn(u8x16<S>) -> mask8x16<S>,
) -> Option<usize> {
    let (mut start, last) = (0, text.len() - 16);
    loop {
        let found = test(u8x16::from_slice(simd, &text[start..start + 16])).to_bitmask();
        if found != 0 {
            return Some(start + found.trailing_zeros() as usize);
        } else if start == last {
            return None;
        }
        start = last.min(start + 16);
    }
}

/// Asks for the cache line of `value`, which will soon be read.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    let address = std::ptr::from_ref(value).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn hint(_sse2: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address);
            }
        );
        if let Some(sse2) = fearless_simd::Level::baseline().as_sse2() {
            hint(sse2, address);
        }
    }
    let _ = address;
}

/// How many bytes `left` and `right` start with alike.
#[inline(always)]
pub fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    let len = left.len().min(right.len());
    let (left, right) = (&left[..len], &right[..len]);
    let Some(last) = len.checked_sub(16) else {
        return left.iter().zip(right).take_while(|(left, right)| left == right).count();
    };
    dispatch!(Level::baseline(), simd => {
        let mut start = 0;
        for (left, right) in left.as_chunks::<32>().0.iter().zip(right.as_chunks::<32>().0) {
            let same = u8x32::load_array_ref(simd, left).simd_eq(u8x32::load_array_ref(simd, right));
            if same.to_bitmask() != u64::from(u32::MAX) {
                return start + same.to_bitmask().trailing_ones() as usize;
            }
            start += 32;
        }
        // The last blocks overlap what has been compared.
        for start in [start.min(last), last] {
            let [left, right] = [left, right].map(|it| u8x16::from_slice(simd, &it[start..start + 16]));
            let same = left.simd_eq(right).to_bitmask().trailing_ones() as usize;
            if same < 16 {
                return start + same;
            }
        }
        len
    })
}

/// Runs `work` on the newest instructions that the processor has, which count and shift bits in far
/// fewer steps. That holds only for what is inlined, so mark `work` with `#[inline(always)]`.
#[inline(always)]
pub fn with_newest_instructions<T>(work: impl FnOnce() -> T) -> T {
    dispatch!(Level::new(), _ => work())
}
