//! Builds the index of a text.
//!
//! Nearly all of JSON's grammar is checked with logic and arithmetic on streams that have one bit
//! for each byte, so the time taken hardly depends on the shape of the records. The text goes
//! through a few short passes, a stripe at a time, so that all they share stays in the L1 cache.

mod bits;
mod nesting;
mod planes;
mod scalars;
mod strings;
mod tokens;

use fearless_simd::{Level, Simd, dispatch};

use self::bits::{Bits, GROUP, Offsets, Words};
use self::nesting::{Nesting, Node};
use self::planes::{Planes, Transposed};
use self::tokens::{Grammar, Lexer, Tokens};
use crate::Line;

const GROUPS: usize = 16;
const STRIPE: usize = GROUPS * GROUP;

#[derive(Default)]
pub struct Index {
    pub lines: Vec<Line>,
    pub nodes: Vec<Node>,
    /// The opening quote of every key.
    pub key_starts: Bitmap,
    /// The closing quote of every string, keys included.
    pub string_ends: Bitmap,
    pub has_escaped_keys: bool,
    scratch: Box<Scratch>,
}

/// What the passes over one stripe hand each other.
#[derive(Default)]
struct Scratch {
    planes: [Transposed; GROUPS],
    tokens: [Tokens; GROUPS],
    nesting: [Words; GROUPS],
    doubtful_ends: [Words; GROUPS],
    offsets: Offsets<{ STRIPE + 64 }>,
}

impl Index {
    /// Indexes `text`, which ends with a newline.
    pub fn build(&mut self, level: Level, text: &[u8]) {
        self.lines.clear();
        self.nodes.clear();
        self.key_starts.resize(text.len());
        self.string_ends.resize(text.len());
        dispatch!(level, simd => self.build_with(simd, text));
    }

    #[inline(always)]
    fn build_with<S: Simd>(&mut self, simd: S, text: &[u8]) {
        let Index { lines, nodes, key_starts, string_ends, has_escaped_keys, scratch } = self;
        let (mut lexer, mut nesting) = (Lexer::default(), Nesting::new());
        let mut grammar = Grammar::new();
        let mut escaped_keys = Bits::splat(simd, 0);

        for (number, stripe) in text.chunks(STRIPE).enumerate() {
            let (base, groups) = (number * STRIPE, stripe.len().div_ceil(GROUP));
            transpose(simd, stripe, &mut scratch.planes);

            for group in 0..groups {
                scratch.tokens[group] = lexer.lex(
                    Planes { simd, transposed: &scratch.planes[group] },
                    &mut scratch.nesting[group],
                    &mut scratch.doubtful_ends[group],
                );
            }

            let mut switches = [Words::default(); GROUPS];
            let offsets = scratch.offsets.of::<4>(&scratch.nesting[..groups]);
            nesting.walk(text, (base, offsets), &mut switches, (nodes, lines));

            for &offset in scratch.offsets.of::<1>(&scratch.doubtful_ends[..groups]) {
                let end = base + usize::from(offset);
                if !scalars::ends_well(&text[..end]) {
                    nesting.fault(end, lines);
                }
            }

            for (group, switches) in switches[..groups].iter().enumerate() {
                let start = base + group * GROUP;
                let checked = grammar.check(simd, &scratch.tokens[group], switches);
                key_starts.store(start, checked.key_starts.words());
                string_ends.store(start, checked.string_ends.words());
                let bytes = Planes { simd, transposed: &scratch.planes[group] };
                escaped_keys |= checked.keys & bytes.is(b'\\');
                if checked.faults.any() {
                    for &offset in scratch.offsets.of::<1>(&[checked.faults.words()]) {
                        nesting.fault(start + usize::from(offset), lines);
                    }
                }
            }
        }
        *has_escaped_keys = escaped_keys.any();
    }
}

#[inline(always)]
fn transpose<S: Simd>(simd: S, stripe: &[u8], planes: &mut [Transposed; GROUPS]) {
    let (groups, rest) = stripe.as_chunks::<GROUP>();
    for (planes, group) in planes.iter_mut().zip(groups) {
        planes.fill(simd, group);
    }
    if !rest.is_empty() {
        let mut padded = [b' '; GROUP];
        padded[..rest.len()].copy_from_slice(rest);
        planes[groups.len()].fill(simd, &padded);
    }
}

/// One bit for each byte of a whole text.
#[derive(Default)]
pub struct Bitmap(Vec<u8>);

impl Bitmap {
    /// How many bits of a [`Bitmap::window`] can be relied on.
    pub const WINDOW: usize = 56;

    fn resize(&mut self, bits: usize) {
        // A window may start at the last bit.
        self.0.resize(bits.next_multiple_of(GROUP) / 8 + 8, 0);
    }

    #[inline(always)]
    fn store(&mut self, start: usize, words: Words) {
        let bytes = words.map(u64::to_le_bytes);
        self.0[start / 8..][..GROUP / 8].copy_from_slice(bytes.as_flattened());
    }

    /// The bits from `start` on.
    #[inline(always)]
    pub fn window(&self, start: usize) -> u64 {
        let bytes = self.0[start / 8..start / 8 + 8].try_into().expect("eight bytes");
        u64::from_le_bytes(bytes) >> (start % 8)
    }

    /// The first set bit from `start` on, of which there must be one.
    #[inline(always)]
    pub fn next(&self, mut start: usize) -> usize {
        loop {
            match self.window(start) {
                0 => start += Bitmap::WINDOW,
                bits => return start + bits.trailing_zeros() as usize,
            }
        }
    }
}
