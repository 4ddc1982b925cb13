//! Walks an old object, which has an index, beside a text that may be a new one.

use sareplay_parser::{
    Container, Document, Member, Span, common_prefix, find_special, is_space, same_bytes,
};

use crate::Value;

/// The new text may be any bytes. A method that gives `None` has found it to be no plain JSON.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub document: &'a Document,
    pub new: &'a [u8],
    /// How many objects are open.
    pub depth: usize,
    object: Container,
    span: Span,
    /// Each is at the quote of a key, or else at its closing brace.
    old_at: u32,
    new_at: usize,
}

/// What is found where a shared stretch ends.
pub enum Stop<'a> {
    /// Both objects have ended, the new one just before this offset.
    End(usize),
    /// They share this last member, whose new value ends at this offset.
    Shared(Member, usize),
    /// They may differ in this old member, or the old object has no more.
    Parted(Option<(&'a str, Member)>),
}

impl<'a> Cursor<'a> {
    /// The new object must open at `open`, and neither may be empty.
    #[inline(always)]
    pub fn new(
        document: &'a Document,
        object: Container,
        new: &'a [u8],
        open: usize,
        depth: usize,
    ) -> Option<Cursor<'a>> {
        let span = document.span(object);
        let (old_at, new_at) =
            (document.next_key(span.start, span.end - 1), skip_space(new, open + 1));
        let has_members = old_at < span.end - 1 && new.get(new_at) == Some(&b'"');
        (has_members && new[open] == b'{').then_some(Cursor {
            document,
            new,
            depth,
            object,
            span,
            old_at,
            new_at,
        })
    }

    /// Goes on to the member in which the two texts part.
    #[inline(always)]
    pub fn pass_shared(&mut self) -> Stop<'a> {
        let document = self.document;
        match (self.old_at < self.close(), self.new[self.new_at] == b'"') {
            (false, false) => return Stop::End(self.new_at + 1),
            (false, true) => return Stop::Parted(None),
            (true, false) => return Stop::Parted(Some(document.member_at(self.old_at))),
            (true, true) => {}
        }
        let rest = &document.text().as_bytes()[self.old_at as usize..self.span.end as usize];
        let same = common_prefix(rest, &self.new[self.new_at..]);
        if same == rest.len() {
            return Stop::End(self.new_at + same);
        }
        // Both have a quote here, so the byte before the first that differs is in a member.
        let shared_end = self.old_at + same as u32;
        let start = document.member_around(self.object, shared_end - 1);
        (self.old_at, self.new_at) = (start, self.new_at + (start - self.old_at) as usize);

        let (key, member) = document.member_at(start);
        let end = self.new_at + (member.value.end - start) as usize;
        // The new value may be a longer number that starts as the old one.
        if member.value.end <= shared_end && matches!(self.new.get(end), Some(b',' | b'}')) {
            Stop::Shared(member, end)
        } else {
            Stop::Parted(Some((key, member)))
        }
    }

    /// Goes past the old `member` that it is at.
    #[inline(always)]
    pub fn pass_old(&mut self, member: Member) {
        self.old_at = self.document.next_key(member.value.end, self.close());
    }

    /// Goes past the new member whose value ends at `end`.
    #[inline(always)]
    pub fn pass_new(&mut self, end: usize) -> Option<()> {
        self.new_at = skip_space(self.new, end);
        match self.new.get(self.new_at)? {
            b'}' => Some(()),
            b',' => {
                self.new_at = skip_space(self.new, self.new_at + 1);
                (self.new.get(self.new_at) == Some(&b'"')).then_some(())
            }
            _ => None,
        }
    }

    /// The key of the new member and where its value starts, unless the new object has no more.
    #[inline(always)]
    pub fn new_key(&self) -> Option<Option<(&'a [u8], usize)>> {
        let (text, open) = (self.new, self.new_at);
        if text[open] == b'}' {
            return Some(None);
        }
        let close = open + 1 + find_special(&text[open + 1..])?;
        let colon = skip_space(text, close + 1);
        let start = skip_space(text, colon + 1);
        let is_valid = start < text.len() && text[close] == b'"' && text[colon] == b':';
        is_valid.then(|| Some((&text[open + 1..close], start)))
    }

    /// A new `key` as text, if the old object lacks it. It is at that object's member `before`.
    #[inline(always)]
    pub fn unknown_key(&self, key: &'a [u8], before: Option<(&str, Member)>) -> Option<&'a str> {
        // After a removal it is the next old key, which spares the search.
        if let Some((_, member)) = before
            && let [b',', b'"', next @ ..] =
                &self.document.text().as_bytes()[member.value.end as usize..]
            && let Some([name @ .., b'"']) = next.get(..=key.len())
            && same_bytes(name, key)
        {
            return None;
        }
        let key = str::from_utf8(key).ok()?;
        (!self.document.has_key_in(self.object, key, self.span.start..self.close())).then_some(key)
    }

    /// Whether an old member that has been passed has this `key`.
    #[inline(always)]
    pub fn has_key_behind(&self, key: &str) -> bool {
        self.document.has_key_in(self.object, key, self.span.start..self.old_at)
    }

    /// Whether one that has not been passed has it.
    #[inline(always)]
    pub fn has_key_ahead(&self, key: &str) -> bool {
        self.document.has_key_in(self.object, key, self.old_at..self.close())
    }

    #[inline(always)]
    pub fn old_value(&self, member: Member) -> Value<'a> {
        Value::new(&self.document.text()[member.value.range()])
    }

    #[inline(always)]
    fn close(&self) -> u32 {
        self.span.end - 1
    }
}

#[inline(always)]
fn skip_space(text: &[u8], mut at: usize) -> usize {
    while text.get(at).is_some_and(|&byte| byte <= b' ' && is_space(byte)) {
        at += 1;
    }
    at
}
