//! Proves most text to be UTF-8 on the way, which spares it a pass of its own.

use super::bits::{Bits, Words};
use super::planes::Planes;

/// What one group leaves to the next.
#[derive(Default)]
pub struct Utf8Check {
    long_leads: Words,
    awaiting: Words,
    /// A bit for each byte that is wrong, or that starts a character with rules of its own.
    doubts: Words,
}

impl Utf8Check {
    #[inline(always)]
    pub fn check<B: Bits>(&mut self, bytes: Planes<'_, B>) {
        let leads = bytes.bit(7) & bytes.bit(6);
        let long_leads = leads & bytes.bit(5);
        let continuations = bytes.bit(7) ^ leads;
        let due = (leads | long_leads.advance(&mut self.long_leads)).advance(&mut self.awaiting);

        // What follows these may be overlong, a surrogate, or four bytes long.
        let mut doubts = long_leads & bytes.bit(4);
        for lead in [0xC0, 0xC1, 0xE0, 0xED] {
            doubts |= bytes.is(lead);
        }
        doubts |= (due ^ continuations) | B::load(bytes.simd, &self.doubts);
        doubts.store(&mut self.doubts);
    }

    /// Whether the text, which must end with a byte of ASCII, is surely UTF-8.
    pub fn has_passed(&self) -> bool {
        self.doubts == Words::default()
    }
}
