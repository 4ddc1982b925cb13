//! Sorts the bytes of a group into JSON's tokens, and checks the order of those.

use super::bits::{Bits, Stream};
use super::planes::Planes;
use super::scalars::ScalarLexer;
use super::strings::{StringLexer, Strings};

/// The tokens of a stripe.
#[derive(Default)]
pub struct Tokens {
    quotes: Stream,
    in_string: Stream,
    spaces: Stream,
    commas: Stream,
    colons: Stream,
    closers: Stream,
    /// Opening brackets and newlines.
    openers: Stream,
    value_starts: Stream,
    faults: Stream,
    backslashes: Stream,
    /// Where the walk stops: brackets, newlines and doubtful scalars.
    pub stops: Stream,
}

#[derive(Default)]
pub struct Lexer {
    strings: StringLexer,
    scalars: ScalarLexer,
}

impl Lexer {
    #[inline(always)]
    pub fn lex<B: Bits>(&mut self, bytes: Planes<'_, B>, tokens: &mut Tokens) {
        let Strings { quotes, inside, faults } = self.strings.lex(bytes);
        let outside = !(inside | quotes);
        let spaces = (bytes.is(b' ') | bytes.is(b'\t') | bytes.is(b'\r')) & outside;
        let commas = bytes.is(b',') & outside;
        let colons = bytes.is(b':') & outside;
        let opening = bytes.is_either_case(b'[') & outside;
        let closers = bytes.is_either_case(b']') & outside;
        let openers = opening | bytes.is(b'\n');
        let scalar_bytes = outside & !(spaces | commas | colons | openers | closers);
        let scalars = self.scalars.lex(bytes, scalar_bytes);
        let at = bytes.at;
        quotes.store(&mut tokens.quotes.0[at..]);
        inside.store(&mut tokens.in_string.0[at..]);
        spaces.store(&mut tokens.spaces.0[at..]);
        commas.store(&mut tokens.commas.0[at..]);
        colons.store(&mut tokens.colons.0[at..]);
        closers.store(&mut tokens.closers.0[at..]);
        openers.store(&mut tokens.openers.0[at..]);
        ((quotes & inside) | opening | scalars.starts).store(&mut tokens.value_starts.0[at..]);
        (faults | scalars.faults).store(&mut tokens.faults.0[at..]);
        bytes.is(b'\\').store(&mut tokens.backslashes.0[at..]);
        (openers | closers | scalars.doubts).store(&mut tokens.stops.0[at..]);
    }
}

/// What one group leaves to the next.
#[derive(Clone, Copy)]
pub struct Grammar {
    in_object: u64,
    item: u64,
    separator: u64,
    key: u64,
}

pub struct Checked<B: Bits> {
    pub key_starts: B,
    pub key_ends: B,
    pub separators: B,
    /// The backslashes in keys.
    pub key_escapes: B,
    pub faults: B,
}

impl Default for Grammar {
    /// The text starts as if after a newline.
    fn default() -> Grammar {
        Grammar { in_object: 0, item: 1, separator: 0, key: 0 }
    }
}

impl Grammar {
    /// Checks the group whose first word is `at`. `switches` marks where the innermost container
    /// starts or stops being an object.
    #[inline(always)]
    pub fn check<B: Bits>(
        &mut self,
        simd: B::Simd,
        tokens: &Tokens,
        switches: &Stream,
        at: usize,
    ) -> Checked<B> {
        let quotes = B::load(simd, &tokens.quotes.0[at..]);
        let in_string = B::load(simd, &tokens.in_string.0[at..]);
        let spaces = B::load(simd, &tokens.spaces.0[at..]);
        let commas = B::load(simd, &tokens.commas.0[at..]);
        let colons = B::load(simd, &tokens.colons.0[at..]);
        let closers = B::load(simd, &tokens.closers.0[at..]);
        let value_starts = B::load(simd, &tokens.value_starts.0[at..]);
        let switches = B::load(simd, &switches.0[at..]);

        let in_object = switches.between(&mut self.in_object) ^ switches;
        let items =
            next_token(B::load(simd, &tokens.openers.0[at..]) | commas, spaces, &mut self.item);
        let after_separator = next_token(commas | colons, spaces, &mut self.separator);
        let due_keys = items & in_object & !closers;
        let key_starts = due_keys & quotes;
        let key_run = in_string | quotes | spaces;
        let key_sum = key_starts.add(key_run, &mut self.key);

        let mut faults = B::load(simd, &tokens.faults.0[at..]);
        faults |= value_starts & !(items | after_separator);
        faults |= after_separator & !value_starts;
        faults |= items & commas;
        faults |= due_keys ^ key_starts;
        faults |= (key_sum & !key_run) ^ colons;
        let key_escapes = B::load(simd, &tokens.backslashes.0[at..]) & in_string & !key_sum;
        Checked {
            key_starts,
            key_ends: quotes & !in_string & !key_sum,
            separators: commas | closers,
            key_escapes,
            faults,
        }
    }
}

/// Marks the token that follows each of the one-byte tokens `marks`.
#[inline(always)]
fn next_token<B: Bits>(marks: B, spaces: B, carry: &mut u64) -> B {
    marks.add(marks | spaces, carry) & !spaces
}
