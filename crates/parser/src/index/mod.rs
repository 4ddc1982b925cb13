//! Builds the index of a text.
//!
//! Nearly all of JSON's grammar is checked with logic and arithmetic on streams that have one bit
//! for each byte, so the time taken hardly depends on the shape of the records. The text goes
//! through a few short passes, a stripe at a time, so that all they share stays in the L1 cache.

mod bitmap;
mod bits;
mod finder;
mod key_list;
mod marks;
mod nesting;
mod planes;
mod scalars;
mod strings;
mod tokens;
mod transpose;
mod utf8;

use std::cell::{Cell, OnceCell};

use fearless_simd::{Level, Simd, dispatch, u64x4, u64x8};

use self::bitmap::{Bitmap, Ranked};
use self::bits::{Bits, STRIPE, Stream};
pub use self::finder::{Finder, Key};
use self::key_list::KeyList;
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
    /// The opening quote of every key, and the closing one.
    pub key_starts: Bitmap,
    pub key_ends: Bitmap,
    /// Every comma and closing bracket.
    pub separators: Bitmap,
    /// Where the walk has stopped.
    stops: Ranked,
    pub has_escaped_keys: bool,
    keys: OnceCell<KeyList>,
    spare_keys: Cell<KeyList>,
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
        self.key_ends.resize(text.len());
        self.separators.resize(text.len());
        self.stops.clear();
        self.keys.take().into_iter().for_each(|keys| self.spare_keys.set(keys));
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
            if self.nesting.is_overfull() {
                self.pass_over_line(bytes);
            }
            pass!(simd, self.walk(simd, text, base, words));
            pass!(simd, self.check::<B>(simd, base, words));
        }
    }

    /// Keeps the walk from the rest of a line that is bad already, and would fill the memory.
    #[cold]
    fn pass_over_line(&mut self, stripe: &[u8]) {
        let len = stripe.iter().position(|&byte| byte == b'\n').unwrap_or(stripe.len());
        let stops = &mut self.stripe.tokens.stops.0;
        stops[..len / 64].fill(0);
        if let Some(word) = stops.get_mut(len / 64) {
            *word &= u64::MAX << (len % 64);
        }
    }

    #[inline(always)]
    fn walk<S: Simd>(&mut self, simd: S, text: &[u8], base: usize, words: usize) {
        let Stripe { marks, tokens, .. } = &mut *self.stripe;
        self.stops.extend(&tokens.stops.0[..words]);
        self.nesting.walk(text, marks.of(simd, base, &tokens.stops.0[..words]));
    }

    /// The innermost node that opens before `offset`, and does not close before it.
    #[inline(always)]
    pub fn owner(&self, offset: usize) -> u32 {
        self.nesting.owners[self.stops.before(offset)]
    }

    /// The quotes of all the keys. The list is made when it is first wanted.
    #[inline(always)]
    pub fn keys(&self) -> &KeyList {
        self.keys.get_or_init(|| KeyList::new(self, self.spare_keys.take()))
    }

    #[inline(always)]
    fn check<B: Bits>(&mut self, simd: B::Simd, base: usize, words: usize) {
        let Stripe { tokens, faults, marks, grammar, .. } = &mut *self.stripe;
        let (mut key_escapes, mut any_faults) = (B::splat(simd, 0), B::splat(simd, 0));
        let key_starts = self.key_starts.stripe_mut(base);
        let key_ends = self.key_ends.stripe_mut(base);
        let separators = self.separators.stripe_mut(base);
        let mut local = *grammar;
        for at in groups::<B>(words) {
            let checked = local.check::<B>(simd, tokens, &self.nesting.switches, at);
            checked.key_starts.store(&mut key_starts[at..]);
            checked.key_ends.store(&mut key_ends[at..]);
            checked.separators.store(&mut separators[at..]);
            checked.faults.store(&mut faults.0[at..]);
            any_faults |= checked.faults;
            key_escapes |= checked.key_escapes;
        }
        *grammar = local;
        self.has_escaped_keys |= key_escapes.any();
        if any_faults.any() {
            marks
                .of(simd, base, &faults.0[..words])
                .iter()
                .for_each(|&at| self.nesting.fault(at as usize));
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
