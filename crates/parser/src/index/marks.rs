use super::bits::Stream;

/// The marks of a stripe, to be visited in order.
///
/// Neither adding nor visiting them branches on how many a word has: a loop for each word would be
/// mispredicted at nearly every one.
pub struct Marks {
    /// The words that have a mark. It has room to spare, so that an index needs no check.
    words: [u64; 256],
    starts: [u32; 256],
}

impl Default for Marks {
    fn default() -> Marks {
        Marks { words: [0; 256], starts: [0; 256] }
    }
}

impl Marks {
    /// The offset of each mark in `stripe`, which starts at `base` and has this many `words`.
    #[inline(always)]
    pub fn of(
        &mut self,
        base: usize,
        stripe: &Stream,
        words: usize,
    ) -> impl Iterator<Item = usize> {
        let mut len = 0_u8;
        for (index, &word) in stripe.0[..words].iter().enumerate() {
            self.words[usize::from(len)] = word;
            self.starts[usize::from(len)] = (base + index * 64) as u32;
            len += u8::from(word != 0);
        }
        let (mut index, mut word) = (0_u8, self.words[0]);
        std::iter::from_fn(move || {
            if index == len {
                return None;
            }
            let offset = (self.starts[usize::from(index)] + word.trailing_zeros()) as usize;
            let (rest, next) = (word & (word - 1), self.words[usize::from(index + 1)]);
            word = std::hint::select_unpredictable(rest == 0, next, rest);
            index += u8::from(rest == 0);
            Some(offset)
        })
    }
}
