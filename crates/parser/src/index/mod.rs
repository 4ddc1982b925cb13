//! Builds the index of a text.
//!
//! Nearly all of JSON's grammar is checked with logic and arithmetic on streams that have one bit
//! for each byte, so the time taken hardly depends on the shape of the records. The text goes
//! through a few short passes, a stripe at a time, so that all they share stays in the L1 cache.

mod bitmap;
mod bits;
mod marks;
mod nesting;
mod planes;
mod scalars;
mod strings;
mod tokens;
mod transpose;
mod utf8;

use fearless_simd::{Level, Simd, dispatch, u64x4, u64x8};

pub use self::bitmap::Bitmap;
use self::bits::{Bits, STRIPE, Stream};
use self::marks::Marks;
use self::nesting::Nesting;
use self::planes::Planes;
use self::tokens::{Grammar, Lexer, Tokens};
use self::transpose::{BLOCK, Transposed};
use self::utf8::Utf8Check;
use crate::prefetch;

#[derive(Default)]
pub struct Index {
    pub nesting: Box<Nesting>,
    /// The opening quote of every key.
    pub key_starts: Bitmap,
    /// The closing quote of every string, keys included.
    pub string_ends: Bitmap,
    pub has_escaped_keys: bool,
    stripe: Box<Stripe>,
}

/// What the passes over one stripe hand each other.
#[derive(Default)]
struct Stripe {
    planes: Transposed,
    tokens: Tokens,
    faults: Stream,
    marks: Marks,
    lexer: Lexer,
    grammar: Grammar,
    utf8: Utf8Check,
}

/// Runs `$pass` on the vector instructions of `$simd`, as a function of its own: inlined into one,
/// the passes spill each other's registers.
macro_rules! pass {
    ($simd:ident, $pass:expr) => {
        apart(
            $simd,
            #[inline(always)]
            || $pass,
        )
    };
}

#[inline(never)]
fn apart<S: Simd>(simd: S, pass: impl FnOnce()) {
    simd.vectorize(pass);
}

impl Index {
    /// Indexes `text`, which ends with a newline, and says whether it is UTF-8.
    pub fn build(&mut self, level: Level, text: &[u8]) -> bool {
        self.nesting.clear();
        self.key_starts.resize(text.len());
        self.string_ends.resize(text.len());
        self.has_escaped_keys = false;
        self.stripe.lexer = Lexer::default();
        self.stripe.grammar = Grammar::default();
        self.stripe.utf8 = Utf8Check::default();
        dispatch!(level, simd => self.build_on(simd, text));
        self.stripe.utf8.has_passed() || simdutf8::basic::from_utf8(text).is_ok()
    }

    /// A vector that is wider than the core's would be spilled at every step.
    #[inline(always)]
    fn build_on<S: Simd>(&mut self, simd: S, text: &[u8]) {
        if size_of::<S::u64s>() == size_of::<u64x8<S>>() {
            self.build_with::<u64x8<S>>(simd, text);
        } else {
            self.build_with::<u64x4<S>>(simd, text);
        }
    }

    #[inline(always)]
    fn build_with<B: Bits>(&mut self, simd: B::Simd, text: &[u8]) {
        for (number, bytes) in text.chunks(STRIPE).enumerate() {
            let (base, words) = (number * STRIPE, bytes.len().next_multiple_of(BLOCK) / 64);
            let ahead = text.get(base + STRIPE..).unwrap_or_default();
            pass!(simd, transpose(simd, bytes, &mut self.stripe.planes));
            pass!(simd, self.stripe.lex::<B>(simd, words, ahead));
            let Stripe { marks, tokens, .. } = &mut *self.stripe;
            pass!(simd, self.nesting.walk(text, marks.of(base, &tokens.stops, words)));
            pass!(simd, self.check::<B>(simd, base, words));
        }
    }

    #[inline(always)]
    fn check<B: Bits>(&mut self, simd: B::Simd, base: usize, words: usize) {
        let Stripe { tokens, faults, marks, grammar, .. } = &mut *self.stripe;
        let (mut key_escapes, mut any_faults) = (B::splat(simd, 0), B::splat(simd, 0));
        let key_starts = self.key_starts.stripe_mut(base);
        let string_ends = self.string_ends.stripe_mut(base);
        let mut local = *grammar;
        for at in groups::<B>(words) {
            let checked = local.check::<B>(simd, tokens, &self.nesting.switches, at);
            checked.key_starts.store(&mut key_starts[at..]);
            checked.string_ends.store(&mut string_ends[at..]);
            checked.faults.store(&mut faults.0[at..]);
            any_faults |= checked.faults;
            key_escapes |= checked.key_escapes;
        }
        *grammar = local;
        self.has_escaped_keys |= key_escapes.any();
        if any_faults.any() {
            marks.of(base, faults, words).for_each(|at| self.nesting.fault(at));
        }
    }
}

impl Stripe {
    /// Meanwhile it asks for the bytes `ahead`, which a mapped file does not have in any cache.
    #[inline(always)]
    fn lex<B: Bits>(&mut self, simd: B::Simd, words: usize, ahead: &[u8]) {
        for at in groups::<B>(words) {
            if let Some(bytes) = ahead.get(at * 64..(at + B::WORDS) * 64) {
                bytes.iter().step_by(64).for_each(prefetch);
            }
            let bytes = Planes::<B> { simd, transposed: &self.planes, at };
            self.utf8.check(bytes);
            self.lexer.lex(bytes, &mut self.tokens);
        }
    }
}

/// The first word of each group, in a stripe of so many `words`.
#[inline(always)]
fn groups<B: Bits>(words: usize) -> impl Iterator<Item = usize> {
    (0..words.min(STRIPE / 64) / B::WORDS).map(|group| group * B::WORDS)
}

#[inline(always)]
fn transpose<S: Simd>(simd: S, stripe: &[u8], planes: &mut Transposed) {
    let (blocks, rest) = stripe.as_chunks::<BLOCK>();
    for (index, block) in blocks.iter().take(STRIPE / BLOCK).enumerate() {
        planes.fill(simd, block, index * BLOCK / 64);
    }
    if !rest.is_empty() {
        let mut padded = [b' '; BLOCK];
        padded[..rest.len()].copy_from_slice(rest);
        planes.fill(simd, &padded, blocks.len() * BLOCK / 64);
    }
}
