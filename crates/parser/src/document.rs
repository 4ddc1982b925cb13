use fearless_simd::Level;

use crate::index::{Bitmap, Index};
use crate::{Span, scan};

/// A UTF-8 text of JSON lines, with its index. One document is meant to be loaded many times.
#[derive(Default)]
pub struct Document {
    text: String,
    index: Index,
}

/// One line of a [`Document`].
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// The line without its newline.
    pub span: Span,
    /// The object or array that the line holds, unless it is blank, a lone scalar or invalid.
    pub root: Option<Container>,
}

/// An object or array in a [`Document`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Container(pub(crate) u32);

/// A key and its value.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Member {
    /// The offset of the key's opening quote.
    pub start: u32,
    /// The text of the value.
    pub value: Span,
    /// The value, if it is an object or array in the index.
    pub container: Option<Container>,
}

impl Document {
    /// Takes `bytes` as the text, adding a last newline if there is none, and indexes it.
    /// Gives the bytes back if they are not UTF-8.
    ///
    /// # Panics
    ///
    /// If there are 4 GiB of them.
    pub fn load(&mut self, bytes: Vec<u8>) -> Result<(), Vec<u8>> {
        self.load_with(Level::new(), bytes)
    }

    /// [`Document::load`] on a chosen instruction set.
    pub fn load_with(&mut self, level: Level, mut bytes: Vec<u8>) -> Result<(), Vec<u8>> {
        assert!(bytes.len() < u32::MAX as usize, "spans have 32 bits");
        if simdutf8::basic::from_utf8(&bytes).is_err() {
            return Err(bytes);
        }
        if bytes.last().is_some_and(|&last| last != b'\n') {
            bytes.push(b'\n');
        }
        self.index.build(level, &bytes);
        #[expect(unsafe_code, reason = "the standard check is several times slower")]
        // SAFETY: The bytes were checked above, and only a newline has been added since.
        let text = unsafe { String::from_utf8_unchecked(bytes) };
        self.text = text;
        Ok(())
    }

    /// Empties the document and returns its buffer, with the text still in it.
    pub fn unload(&mut self) -> Vec<u8> {
        self.index.lines.clear();
        std::mem::take(&mut self.text).into_bytes()
    }

    /// The text that all spans refer to.
    #[inline]
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Every line, blank and invalid ones too.
    #[inline]
    pub fn lines(&self) -> &[Line] {
        &self.index.lines
    }

    /// The text of `container`, with its brackets.
    #[inline]
    pub fn span(&self, container: Container) -> Span {
        self.index.nodes[container.0 as usize].span
    }

    /// Whether `container` is an object and not an array.
    #[inline]
    pub fn is_object(&self, container: Container) -> bool {
        self.text.as_bytes()[self.span(container).start as usize] == b'{'
    }

    /// The objects and arrays directly inside `parent`, from the last to the first.
    #[inline]
    pub fn children(&self, parent: Container) -> impl Iterator<Item = Container> {
        let first = self.index.nodes[parent.0 as usize].first_nested;
        let mut next = parent.0;
        std::iter::from_fn(move || {
            let child = (next > first).then(|| next - 1)?;
            next = self.index.nodes[child as usize].first_nested;
            Some(Container(child))
        })
    }

    /// The member of `object` named `key`. Of several, the last one counts.
    #[inline]
    pub fn find(&self, object: Container, key: &str) -> Option<Member> {
        self.find_before(object, key, self.span(object).end)
    }

    /// The last member of `object` named `key` that starts before the offset `limit`.
    pub fn find_before(&self, object: Container, key: &str, limit: u32) -> Option<Member> {
        let span = self.span(object);
        if self.index.has_escaped_keys && self.text[span.range()].contains('\\') {
            return self.find_escaped(object, key, limit);
        }
        // The object's own keys are in the gaps between its children.
        let (mut children, mut following) = (self.children(object), None);
        let mut gap_end = span.end;
        loop {
            let child = children.next();
            let gap_start = child.map_or(span.start, |child| self.span(child).end);
            if let Some(start) = self.key_in(gap_start as usize, gap_end.min(limit) as usize, key) {
                return Some(self.member(start, start + key.len() + 2, following));
            }
            (following, gap_end) = (child, self.span(child?).start);
        }
    }

    /// Finds the last `key` from `start` to `end`, reading only keys of the right length.
    #[inline(always)]
    fn key_in(&self, start: usize, end: usize, key: &str) -> Option<usize> {
        let Index { key_starts, string_ends, .. } = &self.index;
        let mut end = end.saturating_sub(key.len() + 2);
        while end > start {
            let width = (end - start).min(Bitmap::WINDOW);
            end -= width;
            let mut candidates = key_starts.window(end)
                & string_ends.window(end + key.len() + 1)
                & ((1 << width) - 1);
            while candidates != 0 {
                let at = end + candidates.ilog2() as usize;
                let name = &self.text.as_bytes()[at + 1..][..key.len()];
                if name == key.as_bytes() && string_ends.next(at) == at + key.len() + 1 {
                    return Some(at);
                }
                candidates ^= 1 << (at - end);
            }
        }
        None
    }

    /// The member whose key spans `start..key_end`, and after which `following` is the next child.
    #[inline(always)]
    fn member(&self, start: usize, key_end: usize, following: Option<Container>) -> Member {
        let text = self.text.as_bytes();
        let at = scan::value_start(text, key_end);
        let (end, container) = match (text[at], following) {
            (b'"', _) => (self.index.string_ends.next(at) + 1, None),
            (b'{' | b'[', Some(child)) => (self.span(child).end as usize, following),
            _ => (scan::value_end(text, at), None),
        };
        Member { start: start as u32, value: Span::new(at, end), container }
    }

    #[cold]
    fn find_escaped(&self, object: Container, key: &str, limit: u32) -> Option<Member> {
        let member = scan::find_before(&self.text, self.span(object).start, key, limit)?;
        let container = self.children(object).find(|&child| self.span(child) == member.value);
        Some(Member { container, ..member })
    }
}
