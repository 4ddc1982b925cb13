//! The places in a record that may have an ID or a copy of one. Most of a record has none, and a
//! few sweeps over its text are much quicker than a look at each member.
//!
//! A place too many only costs time. A place too few would be a leak.

use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd, dispatch, mask8x64, u8x64};
use sareplay_parser::{Container, Document, Span};

use super::fields::KeySieve;
use super::parameters;

const LANES: usize = 64;
/// A sweep compares bytes that are fewer than this many apart.
const REACH: usize = 16;

pub struct Suspects {
    /// Offsets in the document.
    places: Vec<u32>,
    is_everywhere: bool,
    level: Level,
}

impl Suspects {
    pub fn new() -> Suspects {
        Suspects { places: Vec::new(), is_everywhere: false, level: Level::new() }
    }

    /// Starts on a record, with the keys of masked fields, the names of parameters, and all text
    /// that has escapes, which could spell anything.
    pub fn start(&mut self, document: &Document, record: Container, sieve: &KeySieve) {
        let (text, span) = (document.text().as_bytes(), document.span(record));
        self.places.clear();
        self.is_everywhere = span.range().len() < LANES + REACH;
        if self.is_everywhere {
            return;
        }
        let keys = document.key_starts(record);
        self.places.resize(keys.len(), 0);
        let mut len = 0;
        for &start in keys {
            self.places[len] = start;
            len += usize::from(sieve.may_be_masked(&text[start as usize..]));
        }
        self.places.truncate(len);
        dispatch!(self.level, simd => sweep(
            text,
            span,
            0,
            #[inline(always)]
            |bytes| {
                let bytes = u8x64::from_slice(simd, &bytes[..LANES]);
                (bytes.simd_eq(b'=') | bytes.simd_eq(b'%') | bytes.simd_eq(b'\\') | bytes.simd_eq(b'+')).to_bitmask()
            },
            #[inline(always)]
            |at| {
                if text[at] != b'=' || parameters::ends_with_name(&text[..at]) {
                    self.places.push(at as u32);
                }
            },
        ));
        self.places.sort_unstable();
    }

    /// Adds the places in `record` where `id` may be written in either letter case, apart from
    /// those that are `seen`.
    pub fn add_copies(&mut self, text: &[u8], record: Span, id: &[u8], seen: impl Fn(u32) -> bool) {
        if self.is_everywhere {
            return;
        }
        let last = id.len().min(REACH) - 1;
        let middle = last / 2;
        dispatch!(self.level, simd => {
            sweep(
                text,
                record,
                last,
                #[inline(always)]
                |bytes| {
                    let first = has_in_any_case(simd, bytes, id[0]);
                    let second = has_in_any_case(simd, &bytes[middle..], id[middle]);
                    (first & second & has_in_any_case(simd, &bytes[last..], id[last])).to_bitmask()
                },
                #[inline(always)]
                |at| {
                    if !seen(at as u32) && text[at..=at + last].eq_ignore_ascii_case(&id[..=last]) {
                        self.places.push(at as u32);
                    }
                },
            );
        });
    }

    /// Adds the numbers in `record` that have an exponent, and so stand for digits that they lack.
    pub fn add_exponents(&mut self, text: &[u8], record: Span) {
        if self.is_everywhere {
            return;
        }
        dispatch!(self.level, simd => sweep(
            text,
            record,
            1,
            #[inline(always)]
            |bytes| {
                let first = u8x64::from_slice(simd, &bytes[..LANES]);
                let second = u8x64::from_slice(simd, &bytes[1..=LANES]);
                ((first - b'0').simd_lt(10) & (second | 0x20).simd_eq(b'e')).to_bitmask()
            },
            #[inline(always)]
            |at| {
                let before = text[..at].iter().rfind(|byte| !matches!(byte, b'0'..=b'9' | b'.' | b'-'));
                if let Some(b':' | b',' | b'[' | ..=b' ') = before {
                    self.places.push(at as u32);
                }
            },
        ));
    }

    pub fn add_all(&mut self) {
        self.is_everywhere = true;
    }

    /// A number that grows whenever a place is added.
    pub fn count(&self) -> usize {
        if self.is_everywhere { usize::MAX } else { self.places.len() }
    }

    /// Must follow any additions.
    pub fn sort(&mut self) {
        self.places.sort_unstable();
    }

    /// The first place from `offset` on. `passed` counts the places before it, and only grows.
    #[inline(always)]
    pub fn next(&self, offset: u32, passed: &mut usize) -> Option<u32> {
        if self.is_everywhere {
            return Some(offset);
        }
        while *self.places.get(*passed)? < offset {
            *passed += 1;
        }
        Some(self.places[*passed])
    }
}

/// Which of the first `bytes` may be `wanted`, in either letter case. It is no closure, which the
/// compiler might keep apart and so build without the vector instructions.
#[inline(always)]
fn has_in_any_case<S: Simd>(simd: S, bytes: &[u8], wanted: u8) -> mask8x64<S> {
    (u8x64::from_slice(simd, &bytes[..LANES]) | 0x20).simd_eq(wanted | 0x20)
}

/// Visits each offset in `span` whose bit `test` sets. That is given the bytes from one offset on:
/// as many as it has lanes, and `reach` more.
#[inline(always)]
fn sweep(
    text: &[u8],
    span: Span,
    reach: usize,
    test: impl Fn(&[u8]) -> u64,
    mut visit: impl FnMut(usize),
) {
    let (mut next, last) = (span.start as usize, span.end as usize - LANES - reach);
    while next < last + LANES {
        // The last vector overlaps the one before it.
        let start = next.min(last);
        let mut hits = test(&text[start..start + LANES + reach]) >> (next - start);
        while hits != 0 {
            visit(next + hits.trailing_zeros() as usize);
            hits &= hits - 1;
        }
        next += LANES;
    }
}
