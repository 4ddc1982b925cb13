/// A short text of up to this many bytes is copied as a block of that size, and then cut to length.
const BLOCK: usize = 32;

/// A text that is appended over and over, such as a key. A short one needs no call to `memcpy`.
#[derive(Clone, Debug)]
pub struct Snippet {
    /// With spaces after it.
    padded: String,
    len: usize,
}

impl Snippet {
    /// A snippet of `text`.
    pub fn new(text: &str) -> Snippet {
        Snippet { padded: text.to_owned() + &" ".repeat(BLOCK), len: text.len() }
    }

    /// The text.
    #[inline(always)]
    pub fn as_str(&self) -> &str {
        &self.padded[..self.len]
    }

    /// Appends it to `out`.
    #[inline(always)]
    pub fn push_to(&self, out: &mut String) {
        match self.padded.get(..BLOCK) {
            Some(block) if self.len <= BLOCK => {
                let end = out.len() + self.len;
                out.push_str(block);
                out.truncate(end);
            }
            _ => out.push_str(self.as_str()),
        }
    }

    /// Appends to `out` all but its first `skipped` bytes.
    #[inline(always)]
    pub fn extend(&self, skipped: usize, out: &mut Vec<u8>) {
        extend_with_first(&self.padded.as_bytes()[skipped..], self.len - skipped, out);
    }
}

/// Appends the first `len` of `bytes` to `out`. The more follow them, the quicker that is.
#[inline(always)]
pub fn extend_with_first(bytes: &[u8], len: usize, out: &mut Vec<u8>) {
    match bytes.first_chunk::<BLOCK>() {
        Some(block) if len <= BLOCK => {
            let end = out.len() + len;
            out.extend_from_slice(block);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&bytes[..len]),
    }
}
