//! Finds the records in a chunk's lines.

use std::sync::Arc;

use encoding_rs::UTF_8;
use sareplay_parser::{Container, Span, scan};

use super::tidy::{Blank, OVERSIZED, Tidied};
use super::{Chunk, Fate, Input, Rejection, Row, Unreadable};
use crate::edits::{Node, Version};
use crate::framing::{self, Block};
use crate::{Json, Kind, MAX_MEMBERS, Request, Value, reject};

const TOO_MANY_MEMBERS: &str =
    "the record is over the limit of 50,000 members; keep so much data in a string, or split it";
const TOO_MANY_CONTAINERS: &str = "the line is over the limit of 524,288 objects and arrays; \
    if it is an array of records, put one on each line (jq -c '.[]')";

/// The text has something that only [`Tidied`] can deal with.
struct Untidy;

impl Chunk {
    /// Reads the records out of what the source put in. What cannot be read is rejected.
    pub fn parse(&mut self) {
        let (mut bytes, was_oversized) = (self.feed.take_text(), self.feed.oversized.is_some());
        if let Some(spooled) = &self.feed.oversized {
            let Some(reject) = reject::read_long(spooled) else {
                return self.refuse(0, Span::default(), OVERSIZED.to_owned(), None);
            };
            (bytes, self.feed.oversized) = (reject.into(), None);
        } else if self.feed.encoding == UTF_8 {
            bytes = match self.document.load(bytes).map(|()| self.take_in(None)) {
                Ok(Ok(())) => {
                    self.feed.lines = self.document.lines().len() as u64;
                    return;
                }
                Ok(Err(Untidy)) => self.document.unload(),
                Err(not_utf8) => not_utf8,
            };
            self.keep_first(0);
        }
        if !was_oversized {
            self.feed.lines = memchr::memchr_iter(b'\n', &bytes).count() as u64;
        }
        let mut tidied = Tidied::new(&bytes, &self.feed);
        drop(bytes);
        self.feed.skipped_nuls += tidied.skipped_nuls;
        self.add_requests(std::mem::take(&mut tidied.requests));
        let is_read = self.document.load(std::mem::take(&mut tidied.text).into()).is_ok()
            && self.take_in(Some(tidied)).is_ok();
        assert!(is_read, "tidied text is tidy");
    }

    /// Each of these `requests` is for its line alone. The others keep the one that they had.
    fn add_requests(&mut self, requests: Vec<(u32, Arc<Request>)>) {
        let usual = self.feed.requests.last().map(|(_, it)| Arc::clone(it)).unwrap_or_default();
        for (line, request) in requests {
            self.feed.requests.extend([(line, request), (line + 1, Arc::clone(&usual))]);
        }
    }

    fn take_in(&mut self, mut tidied: Option<Tidied>) -> Result<(), Untidy> {
        for index in 0..self.document.lines().len() {
            let line = self.document.lines()[index];
            let (number, blank) = match &mut tidied {
                Some(tidied) => (tidied.lines[index].0, tidied.lines[index].1.take()),
                None => (index as u32, None),
            };
            let text = || &self.document.text()[line.span.range()];
            match line.root {
                Some(root) if self.document.is_object(root) => {
                    if tidied.is_none() && self.is_reject(root) {
                        return Err(Untidy);
                    }
                    self.admit(number, root);
                }
                Some(array) => self.admit_elements(number, array),
                None if tidied.is_none() && self.is_untidy(text().as_bytes()) => {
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

    fn is_untidy(&self, line: &[u8]) -> bool {
        framing::without_debris(line).len() < line.len()
            || Block::opened_by(line).is_some()
            || self.feed.wrapper.is_some_and(|wrapper| (wrapper.wraps)(line))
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
        Err(flaw) => flaw.to_string(),
    }
}
