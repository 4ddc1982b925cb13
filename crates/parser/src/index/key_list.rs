//! The keys of a text in order, for walking over many members.

use fearless_simd::{Level, dispatch};

use super::Index;
use super::bitmap::Ranked;
use super::bits::STRIPE;
use super::marks::Marks;

#[derive(Default)]
pub struct KeyList {
    /// The opening quote of each key, and then an offset past any text.
    pub starts: Vec<u32>,
    ranks: Ranked,
}

impl KeyList {
    /// It takes the memory of `spare`.
    #[inline(never)]
    pub fn new(index: &Index, spare: KeyList) -> KeyList {
        let (mut list, mut marks) = (spare, Marks::default());
        list.starts.clear();
        list.ranks.clear();
        dispatch!(Level::new(), simd => {
            for (number, starts) in index.key_starts.stripes().iter().enumerate() {
                list.starts.extend_from_slice(marks.of(simd, number * STRIPE, starts));
                list.ranks.extend(starts);
            }
        });
        list.starts.push(u32::MAX);
        list
    }

    /// How many keys start before `offset`.
    #[inline(always)]
    pub fn before(&self, offset: u32) -> usize {
        self.ranks.before(offset as usize)
    }
}
