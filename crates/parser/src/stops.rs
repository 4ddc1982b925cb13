use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};

const BLOCK: usize = 64;

/// Finds the bytes that end fields, for text in which they are only a few bytes apart. It looks at
/// 64 bytes at once, and hands out what it found there one position at a time.
pub struct Stops<'a, const N: usize> {
    text: &'a [u8],
    wanted: [[u8; 16]; N],
    /// Where the block that has been looked at starts.
    base: usize,
    /// A bit for each stop in that block that has not been handed out.
    found: u64,
}

impl<'a, const N: usize> Stops<'a, N> {
    /// Finds `bytes` in `text`.
    #[inline(always)]
    pub fn new(text: &'a [u8], bytes: [u8; N]) -> Self {
        let mut stops = Stops { text, wanted: bytes.map(|byte| [byte; 16]), base: 0, found: 0 };
        stops.restart_at(0);
        stops
    }

    /// Goes on from `position`.
    #[inline(always)]
    pub fn restart_at(&mut self, position: usize) {
        let rest = &self.text[position..];
        self.base = position;
        self.found = match rest.first_chunk() {
            Some(block) => self.search(block),
            None => self.search_tail(rest),
        };
    }

    /// The position of the next stop, or the length of the text if there is none.
    #[inline(always)]
    pub fn next_or_end(&mut self) -> usize {
        while self.found == 0 {
            if self.base + BLOCK >= self.text.len() {
                return self.text.len();
            }
            self.restart_at(self.base + BLOCK);
        }
        let position = self.base + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        position
    }

    #[inline(always)]
    fn search(&self, block: &[u8; BLOCK]) -> u64 {
        // Choosing a wider instruction set at each call would cost more than it gains.
        dispatch!(Level::baseline(), simd => {
            let mut found = 0;
            for (index, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
                let bytes = u8x16::from_slice(simd, bytes);
                let mut is_stop = bytes.simd_eq(u8x16::from_slice(simd, &self.wanted[0]));
                for wanted in &self.wanted[1..] {
                    is_stop |= bytes.simd_eq(u8x16::from_slice(simd, wanted));
                }
                found |= is_stop.to_bitmask() << (16 * index);
            }
            found
        })
    }

    #[cold]
    fn search_tail(&self, tail: &[u8]) -> u64 {
        let mut block = [0; BLOCK];
        block[..tail.len()].copy_from_slice(tail);
        self.search(&block) & ((1 << tail.len()) - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::Stops;

    #[test]
    fn finds_each_stop_at_any_length() {
        let text = Vec::from_iter(
            (0..200_u32).map(|at| if at < 90 { at * at % 7 } else { at % 101 } as u8),
        );
        for len in 0..text.len() {
            let mut stops = Stops::new(&text[..len], [0, 2]);
            for expected in (0..len).filter(|&at| matches!(text[at], 0 | 2)).chain([len, len]) {
                assert_eq!(stops.next_or_end(), expected);
            }
        }
    }
}
