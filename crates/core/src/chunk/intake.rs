//! Finds the records in a chunk's lines.

use encoding_rs::UTF_8;
use sareplay_parser::{Container, Span, scan};

use super::tidy::{Tidied, Unreadable};
use super::{Chunk, Fate, Input, Rejection, Row};
use crate::edits::{Node, Version};
use crate::framing::{self, Block};
use crate::{Json, Kind, Value, reject};

const OVERSIZED: &str = "the record is over the limit of 16 MiB; \
    if it is an array of records, put one on each line (jq -c '.[]')";

/// The text has something that only [`Tidied`] can deal with.
struct Untidy;

impl Chunk {
    /// Reads the records out of what the source put in. What cannot be read is rejected.
    pub fn parse(&mut self) {
        if self.feed.oversized.is_some() {
            return self.refuse(0, Span::default(), OVERSIZED.to_owned(), None);
        }
        let mut bytes = std::mem::take(&mut self.feed.bytes);
        if self.feed.encoding == UTF_8 {
            bytes = match self.document.load(bytes).map(|()| self.take_in(None)) {
                Ok(Ok(())) => return,
                Ok(Err(Untidy)) => self.document.unload(),
                Err(not_utf8) => not_utf8,
            };
            self.keep_first(0);
        }
        let mut tidied = Tidied::new(&bytes, self.feed.encoding);
        self.feed.skipped_nuls += tidied.skipped_nuls;
        drop(bytes);
        let is_read = self.document.load(std::mem::take(&mut tidied.text).into_bytes()).is_ok()
            && self.take_in(Some(tidied)).is_ok();
        assert!(is_read, "tidied text is tidy");
    }

    fn take_in(&mut self, mut tidied: Option<Tidied>) -> Result<(), Untidy> {
        self.log.get_mut().fields.reset(&self.document);
        for index in 0..self.document.lines().len() {
            let line = self.document.lines()[index];
            let (number, unreadable) = match &mut tidied {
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
                None if tidied.is_none() && is_untidy(text().as_bytes()) => return Err(Untidy),
                None if !text().bytes().all(sareplay_parser::is_space) => {
                    let text = text().trim_end_matches('\r');
                    let span = Span { end: line.span.start + text.len() as u32, ..line.span };
                    self.refuse(number, span, why_unreadable(text), None);
                }
                None => {
                    if let Some(Unreadable { reason, raw }) = unreadable.map(|boxed| *boxed) {
                        self.refuse(number, Span::default(), reason, Some(raw));
                    }
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn admit(&mut self, line: u32, object: Container) {
        let root = Node::indexed(&self.document, self.payload(object).unwrap_or(object));
        let input = self.inputs.len() as u32;
        self.rows.push(Row { version: Version::unedited(root), input, derived_by: None });
        let outer = self.document.span(object);
        self.inputs.push(Input { line, outer, root, fate: Fate::Passed });
    }

    fn admit_elements(&mut self, line: u32, array: Container) {
        let (document, span) = (&self.document, self.document.span(array));
        let mut elements: Vec<_> = document.children(array).collect();
        elements.reverse();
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

    /// A reject nests nothing, whereas nearly every record has its `properties`.
    #[inline]
    fn is_reject(&self, object: Container) -> bool {
        let document = &self.document;
        document.children(object).next().is_none()
            && document.find(object, "reason").is_some()
            && reject::held_by(document.text()[document.span(object).range()].as_bytes()).is_some()
    }
}

fn is_untidy(line: &[u8]) -> bool {
    framing::without_debris(line).len() < line.len() || Block::opened_by(line).is_some()
}

fn why_unreadable(line: &str) -> String {
    match Json::parse(line) {
        Ok(json) => format!("the line holds {}; a record is a JSON object", json.value().kind()),
        Err(flaw) => flaw.to_string(),
    }
}
