//! Rewrites unusual input as plain UTF-8 with one unit a line. Clean logs never come here.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr, memchr_iter};
use sareplay_parser::{explain, scan};

use super::{Feed, RequestLines, Unreadable, Unwrapped};
use crate::framing::{self, Block};
use crate::reject::{self, Held, Rejected};
use crate::{MAX_RECORD_LEN, Request};

pub const OVERSIZED: &str = "the record is over the limit of 16 MiB; \
    if it is an array of records, put one on each line (jq -c '.[]')";

#[derive(Default)]
pub struct Tidied {
    pub text: Vec<u8>,
    /// For each line of `text`, the line that it came from and, if it is left blank, why.
    pub lines: Vec<(u32, Option<Box<Blank>>)>,
    pub skipped_nuls: u64,
    /// The requests that wrapped lines have named, by line.
    pub requests: Vec<(u32, Arc<Request>)>,
    request_lines: Option<RequestLines>,
    /// The request of the other lines.
    usual: Arc<Request>,
}

/// Why a line that was not blank has been left so.
pub enum Blank {
    Unreadable(Unreadable),
    /// It wraps no record.
    Filtered,
}

impl Tidied {
    pub fn new(bytes: &[u8], feed: &Feed) -> Tidied {
        let text = Vec::with_capacity(bytes.len());
        let usual = feed.requests.last().map(|(_, it)| Arc::clone(it)).unwrap_or_default();
        let mut tidied =
            Tidied { text, usual, request_lines: feed.request_lines, ..Tidied::default() };
        let mut line = 0;
        for unit in framing::units(bytes) {
            tidied.add(line, unit, feed.encoding);
            line += memchr_iter(b'\n', unit).count() as u32;
        }
        tidied
    }

    fn add(&mut self, line: u32, unit: &[u8], encoding: &'static Encoding) {
        let content = framing::without_debris(unit);
        self.skipped_nuls += memchr_iter(0, &unit[..unit.len() - content.len()]).count() as u64;
        let content = content.strip_suffix(b"\n").unwrap_or(content);
        let content = content.strip_suffix(b"\r").unwrap_or(content);
        if let Some(request_lines) =
            self.request_lines.filter(|request_lines| (request_lines.wraps)(content))
        {
            return self.add_unwrapped(line, (request_lines.unwrap)(content));
        }
        let written = match reject::held_by(content) {
            Some(Ok(rejected)) => return self.add_rejected(line, rejected, encoding),
            Some(Err(reason)) => Err(reason),
            None => self.write(content, encoding),
        };
        let unreadable = |reason| Blank::Unreadable(Unreadable { reason, raw: content.to_vec() });
        self.end_line(line, written.err().map(unreadable));
    }

    fn add_rejected(&mut self, line: u32, rejected: Rejected, encoding: &'static Encoding) {
        let (bytes, encoding) = match rejected.held {
            Held::Text(text) => (text.into_bytes(), UTF_8),
            Held::Bytes(bytes) => (bytes, encoding),
        };
        match (rejected.request, self.request_lines) {
            (Some(request), Some(request_lines)) if !(request_lines.wraps)(&bytes) => {
                let (token, cookie) = (self.usual.token.clone(), self.usual.cookie.clone());
                let request = Arc::new(Request { token, cookie, ..request });
                self.add_unwrapped(line, (request_lines.receive)(&bytes, request));
            }
            _ => self.add(line, &bytes, encoding),
        }
    }

    fn add_unwrapped(&mut self, line: u32, unwrapped: Unwrapped) {
        let Unwrapped { records, unreadable, request } = unwrapped;
        self.requests.extend(request.map(|request| (line, request)));
        if records.is_empty() && unreadable.is_empty() {
            self.end_line(line, Some(Blank::Filtered));
        }
        self.lines.extend(memchr_iter(b'\n', &records).map(|_| (line, None)));
        self.text.extend(records);
        for unreadable in unreadable {
            self.end_line(line, Some(Blank::Unreadable(unreadable)));
        }
    }

    fn end_line(&mut self, line: u32, blank: Option<Blank>) {
        self.text.push(b'\n');
        self.lines.push((line, blank.map(Box::new)));
    }

    fn write(&mut self, unit: &[u8], encoding: &'static Encoding) -> Result<(), String> {
        let text = (encoding.decode_without_bom_handling_and_without_replacement(unit))
            .ok_or_else(|| why_undecodable(unit, encoding))?;
        if text.len() > MAX_RECORD_LEN {
            return Err(OVERSIZED.to_owned());
        }
        if memchr(b'\n', unit).is_none() && Block::opened_by(unit).is_none() {
            self.text.extend_from_slice(text.as_bytes());
        } else if let Some(flaw) = explain(&text) {
            return Err(flaw.to_string());
        } else {
            let mut compact = String::new();
            scan::compact(&text, &mut compact);
            self.text.extend_from_slice(compact.as_bytes());
        }
        Ok(())
    }
}

fn why_undecodable(unit: &[u8], encoding: &'static Encoding) -> String {
    if encoding != UTF_8 {
        return format!("the text is not valid {}; check --encoding", encoding.name());
    }
    let at = Encoding::utf8_valid_up_to(unit);
    let cure = if str::from_utf8(unit).is_err_and(|error| error.error_len().is_none()) {
        "the record was cut off"
    } else {
        "if the file is in another encoding, name it, as in --encoding gbk"
    };
    format!("invalid UTF-8 at byte {}: found 0x{:02X} ({cure})", at + 1, unit[at])
}
