use bytes::Bytes;
use fearless_simd::Level;

use crate::index::Index;
use crate::{Span, same_bytes, scan};

/// A UTF-8 text of JSON lines, with its index. One document is meant to be loaded many times.
#[derive(Default)]
pub struct Document {
    /// Always UTF-8. It may be a part of a mapped file.
    text: Bytes,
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

impl Container {
    /// A number below [`Document::containers`] that no other container has.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A key and its value.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Member {
    /// The offset of the key's opening quote.
    pub start: u32,
    /// The text of the value.
    pub value: Span,
    /// The value, if it is an object or array in the index.
    pub container: Option<Container>,
    /// Whether an earlier member has the same key.
    pub is_repeated: bool,
}

impl Document {
    /// Takes `bytes` as the text, adding a last newline if there is none, and indexes it.
    /// Gives the bytes back if they are not UTF-8.
    ///
    /// # Panics
    ///
    /// If there are 4 GiB of them.
    pub fn load(&mut self, bytes: Bytes) -> Result<(), Bytes> {
        self.load_with(Level::new(), bytes)
    }

    /// [`Document::load`] on a chosen instruction set.
    pub fn load_with(&mut self, level: Level, mut bytes: Bytes) -> Result<(), Bytes> {
        assert!(bytes.len() < u32::MAX as usize, "spans have 32 bits");
        let lacks_newline = bytes.last().is_some_and(|&last| last != b'\n');
        if lacks_newline {
            let mut owned = Vec::from(bytes);
            owned.push(b'\n');
            bytes = owned.into();
        }
        if !self.index.build(level, &bytes) {
            self.unload();
            return Err(bytes.slice(..bytes.len() - usize::from(lacks_newline)));
        }
        self.text = bytes;
        Ok(())
    }

    /// Takes a text that is known to be valid, and does not index it. It has no lines.
    pub fn hold(&mut self, text: String) {
        self.index.nesting.lines.clear();
        self.index.nesting.nodes.clear();
        self.text = text.into();
    }

    /// Empties the document, and gives its text back.
    pub fn unload(&mut self) -> Bytes {
        self.index.nesting.lines.clear();
        std::mem::take(&mut self.text)
    }

    /// The text that all spans refer to.
    #[inline(always)]
    #[expect(unsafe_code, reason = "the standard check is several times slower")]
    pub fn text(&self) -> &str {
        // SAFETY: `load_with` has checked the bytes, or `hold` has taken them from a `String`.
        unsafe { str::from_utf8_unchecked(&self.text) }
    }

    /// Every line, blank and invalid ones too.
    #[inline]
    pub fn lines(&self) -> &[Line] {
        &self.index.nesting.lines
    }

    /// How many objects and arrays there are.
    pub fn containers(&self) -> usize {
        self.index.nesting.nodes.len()
    }

    /// The text of `container`, with its brackets.
    #[inline]
    pub fn span(&self, container: Container) -> Span {
        self.index.nesting.nodes[container.0 as usize].span
    }

    /// Whether `container` is an object and not an array.
    #[inline]
    pub fn is_object(&self, container: Container) -> bool {
        self.text().as_bytes()[self.span(container).start as usize] == b'{'
    }

    /// The objects and arrays directly inside `parent`, from the last to the first.
    #[inline]
    pub fn children(&self, parent: Container) -> impl Iterator<Item = Container> {
        let first = self.index.nesting.nodes[parent.0 as usize].first_nested;
        let mut next = parent.0;
        std::iter::from_fn(move || {
            let child = (next > first).then(|| next - 1)?;
            next = self.index.nesting.nodes[child as usize].first_nested;
            Some(Container(child))
        })
    }

    /// The member of `object` named `key`. Of several, the last one counts.
    #[inline(always)]
    pub fn find(&self, object: Container, key: &str) -> Option<Member> {
        self.find_before(object, key, u32::MAX)
    }

    /// The last member of `object` named `key` that starts before the offset `limit`.
    #[inline(always)]
    pub fn find_before(&self, object: Container, key: &str, limit: u32) -> Option<Member> {
        if self.index.has_escaped_keys && self.has_backslash(object) {
            return self.find_escaped(object, key, limit);
        }
        let (start, is_repeated) = self.search(object, key.as_bytes(), limit)?;
        Some(Member { is_repeated, ..self.member(object, start, start as usize + key.len() + 2) })
    }

    /// Whether any key in the text has an escape.
    #[inline]
    pub fn has_escaped_keys(&self) -> bool {
        self.index.has_escaped_keys
    }

    /// The members of `object` in order, each with its key as it is written between the quotes.
    /// None is marked as repeated.
    #[inline(always)]
    pub fn members(&self, object: Container) -> impl Iterator<Item = (&str, Member)> {
        let (text, span) = (self.text().as_bytes(), self.span(object));
        let (key_starts, close) = (&self.index.key_starts, span.end as usize - 1);
        let mut next = key_starts.next_before(span.start as usize, close);
        // A value ends where the next key starts, so no step waits for the value before it.
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let start = Some(next).filter(|&start| start < close)?;
                let key_end = self.index.string_ends.next(start);
                let at = scan::value_start(text, key_end + 1);
                next = key_starts.next_before(start + 1, close);
                let container =
                    (text[at] | 0x20 == b'{').then(|| self.opening_at(object, at as u32));
                if let Some(child) = container {
                    next = key_starts.next_before(self.span(child).end as usize, close);
                }
                let mut end = next - usize::from(text[next - 1] == b',');
                while text[end - 1] <= b' ' || text[end - 1] == b',' {
                    end -= 1;
                }
                let member = Member {
                    start: start as u32,
                    value: Span::new(at, end),
                    container,
                    is_repeated: false,
                };
                Some((&self.text()[start + 1..key_end], member))
            },
        )
    }

    #[inline(always)]
    fn member(&self, object: Container, start: u32, key_end: usize) -> Member {
        let text = self.text().as_bytes();
        let at = scan::value_start(text, key_end);
        let (mut value, mut container) = (Span::new(at, at), None);
        value.end = match text[at] {
            b'"' => self.index.string_ends.next(at) as u32 + 1,
            b'{' | b'[' => {
                let child = self.opening_at(object, value.start);
                container = Some(child);
                self.span(child).end
            }
            _ => scan::value_end(text, at) as u32,
        };
        Member { start, value, container, is_repeated: false }
    }

    /// The value of the member `key` of `object`, if that is an object too.
    #[inline(never)]
    pub fn find_object(&self, object: Container, key: &str) -> Option<Container> {
        let search = || self.find(object, key)?.container.filter(|&value| self.is_object(value));
        self.last_object(object, key).or_else(search)
    }

    /// An object that ends its parent, as `properties` ends most records, takes no search.
    #[inline(always)]
    fn last_object(&self, object: Container, key: &str) -> Option<Container> {
        let child = self.children(object).next()?;
        let value = self.span(child);
        let ([before @ .., b'"', b':', b'{'] | [before @ .., b'"', b':', b' ', b'{']) =
            &self.text().as_bytes()[..=value.start as usize]
        else {
            return None;
        };
        let start = before.len().checked_sub(key.len() + 1)?;
        let is_last = value.end + 1 == self.span(object).end && !self.index.has_escaped_keys;
        (is_last && self.index.key_starts.has(start) && self.is_key_at(start, key.as_bytes()))
            .then_some(child)
    }

    /// Gives the start of the key, and whether an earlier member has it too.
    #[inline(never)]
    fn search(&self, object: Container, key: &[u8], limit: u32) -> Option<(u32, bool)> {
        let span = self.span(object);
        let starts = span.start as usize
            ..(span.end as usize).checked_sub(key.len() + 2)?.min(limit as usize);
        let (mut last, mut count) = (0, 0);
        // Only keys of the right length are read, and of most only the last byte.
        let (text, ending) = (self.text().as_bytes(), *key.last().unwrap_or(&b'"'));
        self.index.key_starts.for_each_pair(&self.index.string_ends, key.len() + 1, starts, |at| {
            if text[at + key.len()] == ending && self.is_own_key_at(object, at, key) {
                (last, count) = (at as u32, count + 1);
            }
        });
        (count > 0).then_some((last, count > 1))
    }

    #[cold]
    #[inline(never)]
    fn is_own_key_at(&self, object: Container, start: usize, key: &[u8]) -> bool {
        self.is_key_at(start, key) && self.child_at(object, start as u32).is_none()
    }

    /// Whether the key that opens at `start` is `key`, spelt without escapes.
    #[inline(always)]
    fn is_key_at(&self, start: usize, key: &[u8]) -> bool {
        same_bytes(&self.text().as_bytes()[start + 1..start + 1 + key.len()], key)
            && self.index.string_ends.next(start) == start + key.len() + 1
    }

    /// The child of `parent` that opens at `start`.
    #[inline(always)]
    fn opening_at(&self, parent: Container, start: u32) -> Container {
        let nodes = &self.index.nesting.nodes[..=parent.index()];
        let first = nodes[parent.index()].first_nested as usize;
        if nodes.len() - first < 16 {
            return self.child_at(parent, start).expect("a container opens there");
        }
        // Nodes are in the order of their ends, so only its own descendants come between.
        let from = first + nodes[first..].partition_point(|node| node.span.end <= start);
        let index = (from..).find(|&index| nodes[index].span.start == start);
        Container(index.expect("indexes do not run out") as u32)
    }

    /// The child of `parent` that has the byte at `offset`.
    #[inline(always)]
    fn child_at(&self, parent: Container, offset: u32) -> Option<Container> {
        let child = self.children(parent).find(|&child| self.span(child).start <= offset)?;
        (offset < self.span(child).end).then_some(child)
    }

    #[cold]
    fn has_backslash(&self, object: Container) -> bool {
        self.text()[self.span(object).range()].contains('\\')
    }

    #[cold]
    fn find_escaped(&self, object: Container, key: &str, limit: u32) -> Option<Member> {
        let member = scan::find_before(self.text(), self.span(object).start, key, limit)?;
        Some(Member { container: self.child_at(object, member.value.start), ..member })
    }
}
