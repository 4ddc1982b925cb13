//! Finds the records in a chunk's lines.

use std::mem;
use std::sync::Arc;

use bytes::Bytes;
use encoding_rs::UTF_8;
use sareplay_parser::{Container, Span, scan};

use super::tidy::{Blank, OVERSIZED, Tidied};
use super::{Chunk, Fate, Feed, Input, Rejection, Row, Unreadable, hints};
use crate::edits::{Node, Version};
use crate::framing::{self, Block};
use crate::{Json, Kind, MAX_MEMBERS, Request, Value, reject};

const TOO_MANY_MEMBERS: &str =
    "the record is over the limit of 50,000 members; keep so much data in a string, or split it";
const TOO_MANY_CONTAINERS: &str = "the line is over the limit of 524,288 objects and arrays; \
    if it is an array of records, put one on each line (jq -c '.[]')";

/// The text must be unwrapped, or has something that only [`Tidied`] can deal with.
struct Untidy;

/// What is known of the text that is being taken in.
enum Text {
    /// Nothing.
    AsRead,
    /// No line of it is to be unwrapped.
    Bare,
    Tidied(Tidied),
}

impl Chunk {
    /// Reads the records out of what the source put in. What cannot be read is rejected.
    pub fn parse(&mut self) {
        if let Some(spooled) = &self.feed.oversized {
            let Some(reject) = reject::read_long(spooled) else {
                return self.refuse(0, Span::default(), OVERSIZED.to_owned(), None);
            };
            self.feed.oversized = None;
            return self.take_in_tidied(reject.into());
        }
        let mut bytes = self.feed.take_text();
        let first_line = &bytes[..memchr::memchr(b'\n', &bytes).unwrap_or(bytes.len())];
        if !self.is_wrapped(first_line) {
            let Err(returned) = self.try_take_in(bytes, Text::AsRead) else { return };
            bytes = returned;
        }
        if bytes.split(|&byte| byte == b'\n').any(|line| self.is_wrapped(line)) {
            let unwrapped = self.unwrap(bytes);
            let Err(returned) = self.try_take_in(unwrapped, Text::Bare) else { return };
            bytes = returned;
        }
        self.feed.lines = memchr::memchr_iter(b'\n', &bytes).count() as u64;
        self.take_in_tidied(bytes);
    }

    /// Gives `bytes` back if they are not ready to be taken in.
    fn try_take_in(&mut self, bytes: Bytes, text: Text) -> Result<(), Bytes> {
        if self.feed.encoding != UTF_8 {
            return Err(bytes);
        }
        self.document.load(bytes)?;
        if self.take_in(text).is_err() {
            self.keep_first(0);
            return Err(self.document.unload());
        }
        self.feed.lines = self.document.lines().len() as u64;
        Ok(())
    }

    fn is_wrapped(&self, line: &[u8]) -> bool {
        self.feed.wrapper.as_ref().is_some_and(|wrapper| wrapper.wraps(line))
    }

    fn unwrap(&mut self, bytes: Bytes) -> Bytes {
        let Feed { wrapper, unreadable, bytes: unused, .. } = &mut self.feed;
        // The feed still has its buffer if its text is mapped.
        let mut out = mem::take(if unused.capacity() > 0 { unused } else { &mut self.spare });
        out.clear();
        if let Some(wrapper) = wrapper {
            wrapper.unwrap(&bytes, &mut self.document, &mut out, unreadable);
        }
        if let Ok(own) = bytes.try_into_mut() {
            self.spare = own.into();
        }
        out.into()
    }

    fn take_in_tidied(&mut self, bytes: Bytes) {
        let mut tidied = Tidied::new(&bytes, &self.feed);
        drop(bytes);
        self.feed.skipped_nuls += tidied.skipped_nuls;
        self.add_requests(mem::take(&mut tidied.requests));
        let is_read = self.document.load(mem::take(&mut tidied.text).into()).is_ok()
            && self.take_in(Text::Tidied(tidied)).is_ok();
        assert!(is_read, "tidied text is tidy");
    }

    /// Each of these `requests` is for its line alone. The others keep the one that they had.
    fn add_requests(&mut self, requests: Vec<(u32, Arc<Request>)>) {
        let usual = self.feed.requests.last().map(|(_, it)| Arc::clone(it)).unwrap_or_default();
        for (line, request) in requests {
            self.feed.requests.extend([(line, request), (line + 1, Arc::clone(&usual))]);
        }
    }

    fn take_in(&mut self, mut known: Text) -> Result<(), Untidy> {
        let may_be_wrapped = matches!(known, Text::AsRead);
        let may_be_untidy = !matches!(known, Text::Tidied(_));
        for index in 0..self.document.lines().len() {
            let line = self.document.lines()[index];
            let (number, blank) = match &mut known {
                Text::Tidied(tidied) => (tidied.lines[index].0, tidied.lines[index].1.take()),
                Text::AsRead | Text::Bare => (index as u32, None),
            };
            let text = || &self.document.text()[line.span.range()];
            let is_wrapped = || may_be_wrapped && self.is_wrapped(text().as_bytes());
            match line.root {
                Some(root) if self.has_properties(root) => self.admit(number, root),
                Some(root) if self.document.is_object(root) => {
                    if is_wrapped() || (may_be_untidy && self.is_reject(root)) {
                        return Err(Untidy);
                    }
                    match hints::of_object(text()) {
                        Some(hint) => self.refuse(number, self.document.span(root), hint, None),
                        None => self.admit(number, root),
                    }
                }
                Some(array) => self.admit_elements(number, array),
                None if is_wrapped() || (may_be_untidy && self.is_untidy(text().as_bytes())) => {
                    return Err(Untidy);
                }
                None if !text().bytes().all(sareplay_parser::is_space) => {
                    let text = text().trim_end_matches('\r');
                    let span = Span { end: line.span.start + text.len() as u32, ..line.span };
                    self.refuse(number, span, why_unreadable(text), None);
                }
                None => match blank.map(|boxed| *boxed).or_else(|| self.left_blank(number)) {
                    Some(Blank::Unreadable(Unreadable { reason, raw })) => {
                        self.refuse(number, Span::default(), reason, Some(raw));
                    }
                    Some(Blank::Filtered) => self.filter_out(number),
                    None => {}
                },
            }
        }
        self.fill_grid();
        Ok(())
    }

    /// A glance that tells nearly all records from what only wraps one.
    #[inline(always)]
    pub(super) fn has_properties(&self, root: Container) -> bool {
        let (document, text) = (&self.document, self.document.text().as_bytes());
        document.is_object(root)
            && document.children(root).any(|child| {
                let before = &text[..document.span(child).start as usize];
                before.ends_with(br#"rties":"#) || before.ends_with(br#"rties": "#)
            })
    }

    fn is_untidy(&self, line: &[u8]) -> bool {
        framing::without_debris(line).len() < line.len()
            || Block::opened_by(line).is_some()
            || self.feed.request_lines.is_some_and(|request_lines| (request_lines.wraps)(line))
    }

    /// Why the source has left this `line` blank, if it has.
    fn left_blank(&self, line: u32) -> Option<Blank> {
        let found = self.feed.unreadable.binary_search_by_key(&line, |&(line, _)| line).ok()?;
        Some(Blank::Unreadable(self.feed.unreadable[found].1.clone()))
    }

    pub(super) fn filter_out(&mut self, line: u32) {
        let (outer, root) = (Span::default(), Node::default());
        self.inputs.push(Input { line, outer, root, fate: Fate::Filtered });
    }

    #[inline(always)]
    pub(super) fn admit(&mut self, line: u32, object: Container) {
        let outer = self.document.span(object);
        // A member takes at least five bytes.
        if outer.range().len() > 5 * MAX_MEMBERS
            && self.document.key_starts(object).len() > MAX_MEMBERS
        {
            return self.refuse(line, outer, TOO_MANY_MEMBERS.to_owned(), None);
        }
        let root = Node::indexed(&self.document, self.payload(object).unwrap_or(object));
        let input = self.inputs.len() as u32;
        self.rows.push(Row { version: Version::unedited(root), input, derived_by: None });
        self.inputs.push(Input { line, outer, root, fate: Fate::Passed });
    }

    fn admit_elements(&mut self, line: u32, array: Container) {
        let (document, span) = (&self.document, self.document.span(array));
        let elements = Vec::from_iter(document.children(array));
        let (mut end, text) = (span.start as usize + 1, document.text().as_bytes());
        let are_objects = elements.iter().all(|&element| {
            let start = scan::next_item(text, end);
            end = document.span(element).end as usize;
            document.is_object(element) && start == Some(document.span(element).start as usize)
        });
        if are_objects && scan::next_item(text, end).is_none() {
            let first = elements.first().map(|&it| &document.text()[document.span(it).range()]);
            if first.is_some_and(|first| hints::of_object(first).is_some()) {
                let cure = "the array holds wrapped records; put each on a line (jq -c '.[]')";
                return self.refuse(line, span, cure.to_owned(), None);
            }
            return elements.into_iter().for_each(|object| self.admit(line, object));
        }
        let kinds = Value::new(&document.text()[span.range()]).elements().map(Value::kind);
        let (place, kind) = (1..).zip(kinds).find(|&(_, kind)| kind != Kind::Object).expect("seen");
        let reason = format!("element {place} of the array is {kind}; a record is a JSON object");
        self.refuse(line, span, reason, None);
    }

    pub(super) fn refuse(&mut self, line: u32, outer: Span, reason: String, raw: Option<Vec<u8>>) {
        let input = self.inputs.len() as u32;
        self.rejections.push(Rejection { input, stage: None, reason, raw });
        self.inputs.push(Input { line, outer, root: Node::default(), fate: Fate::Rejected(None) });
    }

    /// The record inside the vendor's envelope: an object with an object `payload` and no `type`.
    #[inline]
    fn payload(&self, object: Container) -> Option<Container> {
        let document = &self.document;
        // A glance at the keys of the few nested objects spares most records a search.
        let may_be_payload = |child| {
            let before = &document.text().as_bytes()[..document.span(child).start as usize];
            match before {
                [.., last, b'"', b':'] | [.., last, b'"', b':', b' '] => *last == b'd',
                _ => true,
            }
        };
        if !document.children(object).any(may_be_payload) {
            return None;
        }
        let payload = document.find(object, "payload")?.container?;
        (document.is_object(payload) && document.find(object, "type").is_none()).then_some(payload)
    }

    /// The first two tests only spare records the last, which decides.
    #[inline]
    fn is_reject(&self, object: Container) -> bool {
        let document = &self.document;
        document.children(object).next().is_none()
            && document.find(object, "reason").is_some()
            && reject::held_by(document.text()[document.span(object).range()].as_bytes()).is_some()
    }
}

fn why_unreadable(line: &str) -> String {
    match Json::parse(line) {
        Ok(json) if matches!(json.value().kind(), Kind::Array | Kind::Object) => {
            TOO_MANY_CONTAINERS.to_owned()
        }
        Ok(json) => format!("the line holds {}; a record is a JSON object", json.value().kind()),
        Err(flaw) => hints::of_text(line).unwrap_or_else(|| flaw.to_string()),
    }
}
