//! Sorts the bytes of a group into JSON's tokens, and checks the order of those.

use fearless_simd::Simd;

use super::bits::{Bits, Words};
use super::planes::Planes;
use super::scalars::ScalarLexer;
use super::strings::{StringLexer, Strings};

/// The tokens of one group.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Tokens {
    quotes: Words,
    in_string: Words,
    spaces: Words,
    commas: Words,
    colons: Words,
    closers: Words,
    /// Opening brackets and newlines.
    openers: Words,
    value_starts: Words,
    faults: Words,
    backslashes: Words,
}

#[derive(Default)]
pub struct Lexer {
    strings: StringLexer,
    scalars: ScalarLexer,
}

impl Lexer {
    /// Also marks the `stops` of the walk: brackets, newlines and doubtful scalars.
    #[inline(always)]
    pub fn lex<S: Simd>(&mut self, bytes: Planes<'_, S>, stops: &mut Words) -> Tokens {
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
        *stops = (openers | closers | scalars.doubts).words();
        Tokens {
            quotes: quotes.words(),
            in_string: inside.words(),
            spaces: spaces.words(),
            commas: commas.words(),
            colons: colons.words(),
            closers: closers.words(),
            openers: openers.words(),
            value_starts: ((quotes & inside) | opening | scalars.starts).words(),
            faults: (faults | scalars.faults).words(),
            backslashes: bytes.is(b'\\').words(),
        }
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

pub struct Checked<S: Simd> {
    pub key_starts: Bits<S>,
    pub string_ends: Bits<S>,
    /// The backslashes in keys.
    pub key_escapes: Bits<S>,
    pub faults: Bits<S>,
}

impl Default for Grammar {
    /// The text starts as if after a newline.
    fn default() -> Grammar {
        Grammar { in_object: 0, item: 1, separator: 0, key: 0 }
    }
}

impl Grammar {
    /// `switches` marks where the innermost container starts or stops being an object.
    #[inline(always)]
    pub fn check<S: Simd>(&mut self, simd: S, tokens: &Tokens, switches: &Words) -> Checked<S> {
        let quotes = Bits::load(simd, &tokens.quotes);
        let in_string = Bits::load(simd, &tokens.in_string);
        let spaces = Bits::load(simd, &tokens.spaces);
        let commas = Bits::load(simd, &tokens.commas);
        let colons = Bits::load(simd, &tokens.colons);
        let value_starts = Bits::load(simd, &tokens.value_starts);
        let switches = Bits::load(simd, switches);

        let in_object = switches.between(&mut self.in_object) ^ switches;
        let items = next_token(Bits::load(simd, &tokens.openers) | commas, spaces, &mut self.item);
        let after_separator = next_token(commas | colons, spaces, &mut self.separator);
        let due_keys = items & in_object & !Bits::load(simd, &tokens.closers);
        let key_starts = due_keys & quotes;
        let key_run = in_string | quotes | spaces;
        let key_sum = key_starts.add(key_run, &mut self.key);

        let mut faults = Bits::load(simd, &tokens.faults);
        faults |= value_starts & !(items | after_separator);
        faults |= after_separator & !value_starts;
        faults |= items & commas;
        faults |= due_keys ^ key_starts;
        faults |= (key_sum & !key_run) ^ colons;
        let key_escapes = Bits::load(simd, &tokens.backslashes) & in_string & !key_sum;
        Checked { key_starts, string_ends: quotes & !in_string, key_escapes, faults }
    }
}

/// Marks the token that follows each of the one-byte tokens `marks`.
#[inline(always)]
fn next_token<S: Simd>(marks: Bits<S>, spaces: Bits<S>, carry: &mut u64) -> Bits<S> {
    marks.add(marks | spaces, carry) & !spaces
}
