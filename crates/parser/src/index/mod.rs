//! Builds the index of a text.
//!
//! Nearly all of JSON's grammar is checked with logic and arithmetic on streams that have one bit
//! for each byte, so the time taken hardly depends on the shape of the records. The text goes
//! through a few short passes, a stripe at a time, so that all they share stays in the L1 cache.

mod bitmap;
mod bits;
mod nesting;
mod planes;
mod scalars;
mod strings;
mod tokens;

use fearless_simd::{Level, Simd, dispatch};

pub use self::bitmap::Bitmap;
use self::bits::{Bits, GROUP, Marks, Words};
use self::nesting::Nesting;
use self::planes::{Planes, Transposed};
use self::tokens::{Grammar, Lexer, Tokens};

const GROUPS: usize = 16;
const STRIPE: usize = GROUPS * GROUP;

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
    planes: [Transposed; GROUPS],
    tokens: [Tokens; GROUPS],
    stops: [Words; GROUPS],
    marks: Marks,
    lexer: Lexer,
    grammar: Grammar,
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
    /// Indexes `text`, which ends with a newline.
    pub fn build(&mut self, level: Level, text: &[u8]) {
        self.nesting.clear();
        self.key_starts.resize(text.len());
        self.string_ends.resize(text.len());
        self.has_escaped_keys = false;
        (self.stripe.lexer, self.stripe.grammar) = Default::default();
        dispatch!(level, simd => self.build_with(simd, text));
    }

    #[inline(always)]
    fn build_with<S: Simd>(&mut self, simd: S, text: &[u8]) {
        for (number, bytes) in text.chunks(STRIPE).enumerate() {
            let (base, groups) = (number * STRIPE, bytes.len().div_ceil(GROUP));
            pass!(simd, transpose(simd, bytes, &mut self.stripe.planes));
            pass!(simd, self.stripe.lex(simd, groups));
            let Stripe { marks, stops, .. } = &mut *self.stripe;
            pass!(simd, self.nesting.walk(text, marks.of(base, &stops[..groups])));
            pass!(simd, self.check(simd, base, groups));
        }
    }

    #[inline(always)]
    fn check<S: Simd>(&mut self, simd: S, base: usize, groups: usize) {
        let Stripe { tokens, stops: faults, marks, grammar, .. } = &mut *self.stripe;
        let (mut key_escapes, mut any_faults) = (Bits::splat(simd, 0), Bits::splat(simd, 0));
        let outputs = self.key_starts.groups_from(base).zip(self.string_ends.groups_from(base));
        let mut local = *grammar;
        for (group, (key_starts, string_ends)) in (0..groups.min(GROUPS)).zip(outputs) {
            let checked = local.check(simd, &tokens[group], &self.nesting.switches[group]);
            (*key_starts, *string_ends) = (checked.key_starts.words(), checked.string_ends.words());
            faults[group] = checked.faults.words();
            any_faults |= checked.faults;
            key_escapes |= checked.key_escapes;
        }
        *grammar = local;
        self.has_escaped_keys |= key_escapes.any();
        if any_faults.any() {
            marks.of(base, &faults[..groups]).for_each(|at| self.nesting.fault(at));
        }
    }
}

impl Stripe {
    #[inline(always)]
    fn lex<S: Simd>(&mut self, simd: S, groups: usize) {
        for group in 0..groups.min(GROUPS) {
            let bytes = Planes { simd, transposed: &self.planes[group] };
            self.tokens[group] = self.lexer.lex(bytes, &mut self.stops[group]);
        }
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
