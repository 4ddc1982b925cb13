use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use fearless_simd::Level;

use crate::index::Index;
use crate::{Span, same_bytes, scan, string};

/// A UTF-8 text of JSON lines, with its index. One document is meant to be loaded many times.
#[derive(Default)]
pub struct Document {
    /// Always UTF-8. It may be a part of a mapped file.
    text: Bytes,
    pub(crate) index: Index,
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
    /// A number that no other container has.
    #[inline]
    pub(crate) fn index(self) -> usize {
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

    /// The opening quotes of the keys in `container`, at any depth.
    #[inline]
    pub fn key_starts(&self, container: Container) -> &[u32] {
        let (keys, span) = (self.index.keys(), self.span(container));
        &keys.starts[keys.before(span.start)..keys.before(span.end - 1)]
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

    /// The objects and arrays directly inside `parent`.
    #[inline]
    pub fn children(&self, parent: Container) -> impl Iterator<Item = Container> {
        let nodes = &self.index.nesting.nodes;
        let (mut next, end) = (parent.0 + 1, nodes[parent.index()].after);
        std::iter::from_fn(move || {
            let child = (next < end).then_some(Container(next))?;
            next = nodes[child.index()].after;
            Some(child)
        })
    }

    /// The object or array that opens at `start`.
    #[inline(always)]
    pub fn container_at(&self, start: u32) -> Container {
        Container(self.index.owner(start as usize + 1))
    }

    /// The text of the value that starts at `start`, inside an object or array.
    #[inline(always)]
    pub fn value_at(&self, start: u32) -> Span {
        let text = &self.text[..];
        if text[start as usize] | 0x20 == b'{' {
            return self.span(self.container_at(start));
        }
        let mut end = self.index.separators.next(start as usize);
        while text[end - 1] <= b' ' {
            end -= 1;
        }
        Span { start, end: end as u32 }
    }

    /// The member of `object` named `key`. Of several, the last one counts.
    #[inline(always)]
    pub fn find(&self, object: Container, key: &str) -> Option<Member> {
        if self.index.has_escaped_keys && self.has_backslash(object) {
            return self.find_escaped(object, key);
        }
        let (start, is_repeated) = self.search(object, key.as_bytes())?;
        Some(Member { is_repeated, ..self.member(start, start as usize + key.len() + 2) })
    }

    /// Whether `object` has a member whose key is written as `key`, and lies within `range`.
    #[inline(always)]
    pub fn has_key_in(&self, object: Container, key: &str, range: Range<u32>) -> bool {
        let (start, end) = (range.start as usize, range.end as usize);
        let mut is_found = false;
        self.for_each_key(
            key.as_bytes(),
            start..end,
            #[inline(always)]
            |at| {
                is_found |= self.is_own_key_at(object, at, key.as_bytes());
            },
        );
        is_found
    }

    /// The start of the first key at `offset` or after it, at any depth, or else `end`.
    #[inline(always)]
    pub fn next_key(&self, offset: u32, end: u32) -> u32 {
        self.index.key_starts.next_before(offset as usize, end as usize) as u32
    }

    /// The start of the last member of `object` that starts at `offset` or before. There must be one.
    #[inline(always)]
    pub fn member_around(&self, object: Container, offset: u32) -> u32 {
        let start = self.index.key_starts.previous(offset as usize);
        let (mut inner, mut child_start) = (self.index.owner(start), start);
        while inner != object.0 {
            child_start = self.span(Container(inner)).start as usize;
            inner = self.index.owner(child_start);
        }
        self.index.key_starts.previous(child_start) as u32
    }

    /// The member whose key opens at `start`, and that key as it is written between the quotes.
    #[inline(always)]
    pub fn member_at(&self, start: u32) -> (&str, Member) {
        let key_end = self.index.key_ends.next(start as usize);
        (&self.text()[start as usize + 1..key_end], self.member(start, key_end + 1))
    }

    /// The text that the key of `member` stands for, which is `written` so between its quotes.
    #[inline(always)]
    pub fn name_of<'a>(&'a self, written: &'a str, member: Member) -> Cow<'a, str> {
        if !self.index.has_escaped_keys {
            return written.into();
        }
        string::decode(&self.text()[member.start as usize..][..written.len() + 2])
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
        let (keys, span, text) = (self.index.keys(), self.span(object), &self.text[..]);
        let (mut index, close) = (keys.before(span.start), span.end - 1);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let start = Some(keys.starts[index]).filter(|&start| start < close)?;
                let key_end = self.index.key_ends.next(start as usize);
                let at = scan::value_start(text, key_end + 1);
                let mut member =
                    Member { start, value: Span::new(at, at), container: None, is_repeated: false };
                if text[at] | 0x20 == b'{' {
                    let child = self.container_at(at as u32);
                    (member.value, member.container) = (self.span(child), Some(child));
                    index = keys.before(member.value.end);
                } else {
                    // A value ends where the next key starts, but for a comma and spaces.
                    index += 1;
                    let next = keys.starts[index];
                    let mut end = if next < close { next - 1 } else { close };
                    while matches!(text[end as usize - 1], b',' | ..=b' ') {
                        end -= 1;
                    }
                    member.value.end = end;
                }
                Some((&self.text()[start as usize + 1..key_end], member))
            },
        )
    }

    #[inline(always)]
    fn member(&self, start: u32, key_end: usize) -> Member {
        let at = scan::value_start(&self.text, key_end);
        if self.text[at] | 0x20 == b'{' {
            let child = self.container_at(at as u32);
            Member { start, value: self.span(child), container: Some(child), is_repeated: false }
        } else {
            Member { start, value: self.value_at(at as u32), container: None, is_repeated: false }
        }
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
        let child = Container(self.index.owner(self.span(object).end as usize - 2));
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

    /// Gives the start of the last member with this `key`, and whether an earlier one has it too.
    #[inline(never)]
    fn search(&self, object: Container, key: &[u8]) -> Option<(u32, bool)> {
        let (mut last, mut count) = (0, 0);
        self.for_each_key(key, self.span(object).range(), |at| {
            if self.is_own_key_at(object, at, key) {
                (last, count) = (at as u32, count + 1);
            }
        });
        (count > 0).then_some((last, count > 1))
    }

    /// Visits the start of each key in `range` that has the length of `key`, and its last byte.
    #[inline(always)]
    fn for_each_key(&self, key: &[u8], range: Range<usize>, mut visit: impl FnMut(usize)) {
        let starts = range.start..range.end.saturating_sub(key.len() + 1);
        let (text, ending) = (self.text().as_bytes(), *key.last().unwrap_or(&b'"'));
        self.index.key_starts.for_each_pair(
            &self.index.key_ends,
            key.len() + 1,
            starts,
            #[inline(always)]
            |at| {
                if text[at + key.len()] == ending {
                    visit(at);
                }
            },
        );
    }

    #[inline(never)]
    fn is_own_key_at(&self, object: Container, start: usize, key: &[u8]) -> bool {
        self.is_key_at(start, key) && self.index.owner(start) == object.0
    }

    /// Whether the key that opens at `start` is `key`, spelt without escapes.
    #[inline(always)]
    fn is_key_at(&self, start: usize, key: &[u8]) -> bool {
        same_bytes(&self.text().as_bytes()[start + 1..start + 1 + key.len()], key)
            && self.index.key_ends.next(start) == start + key.len() + 1
    }

    #[cold]
    fn has_backslash(&self, object: Container) -> bool {
        self.text()[self.span(object).range()].contains('\\')
    }

    #[cold]
    fn find_escaped(&self, object: Container, key: &str) -> Option<Member> {
        let member = scan::find(self.text(), self.span(object).start, key)?;
        let is_container = self.text[member.value.start as usize] | 0x20 == b'{';
        Some(Member {
            container: is_container.then(|| self.container_at(member.value.start)),
            ..member
        })
    }
}
