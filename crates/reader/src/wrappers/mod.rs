//! What other programs put around the lines of a log, from the outside in: the format of a
//! container's log, the prefix of a logger, and the object of a log shipper.

pub mod container;
mod field;

use bytes::Bytes;
use memchr::memchr;
use sareplay_core::framing::{start_after_prefix, without_debris};
use sareplay_core::reject::{self, Held, Rejected};
use sareplay_core::{Path, Unreadable, Wrapper};
use sareplay_parser::Document;

/// The wrappers that the user has named. A container's is known by its content.
#[derive(Clone, Default)]
pub struct Wrappers {
    /// The record is what this field holds.
    pub field: Option<Path>,
    /// The record starts at the line's first `{`.
    pub strips_prefix: bool,
}

impl Wrappers {
    /// Whether the user has named any.
    pub fn are_named(&self) -> bool {
        self.field.is_some() || self.strips_prefix
    }
}

impl Wrapper for Wrappers {
    fn wraps(&self, line: &[u8]) -> bool {
        self.are_named() || container::is_line(line)
    }

    fn unwrap(
        &self,
        text: &Bytes,
        document: &mut Document,
        out: &mut Vec<u8>,
        unreadable: &mut Vec<(u32, Unreadable)>,
    ) {
        if !self.are_named() {
            return container::unwrap(text, out, unreadable);
        }
        let mut text = text.clone();
        if lines(&text).any(container::is_line) {
            text = layer(&text, |out| container::unwrap(&text, out, unreadable));
        }
        let Some(path) = &self.field else { return strip_prefixes(&text, out) };
        if self.strips_prefix {
            text = layer(&text, |out| strip_prefixes(&text, out));
        }
        field::unwrap(text, path, document, out, unreadable);
        // The shipper may have read a container's log, or a logger's.
        if lines(out).any(container::is_line) {
            container::unwrap(&std::mem::take(out), out, unreadable);
        }
        if self.strips_prefix {
            strip_prefixes(&std::mem::take(out), out);
        }
        unreadable.sort_by_key(|&(line, _)| line);
    }
}

/// What `write` makes of `text`.
fn layer(text: &[u8], write: impl FnOnce(&mut Vec<u8>)) -> Bytes {
    let mut out = Vec::with_capacity(text.len());
    write(&mut out);
    out.into()
}

fn strip_prefixes(text: &[u8], out: &mut Vec<u8>) {
    for line in lines(text) {
        match line {
            _ if let Some(held) = unread_in_reject(line) => {
                out.extend_from_slice(&held[start_after_prefix(&held)..]);
            }
            // A line of an indented record has no prefix.
            _ if line.trim_ascii_start().starts_with(b"\"") => out.extend_from_slice(line),
            _ => out.extend_from_slice(&line[start_after_prefix(line)..]),
        }
        out.push(b'\n');
    }
}

/// If `line` is the reject of a line that could not be read, that line. It may still be wrapped.
fn unread_in_reject(line: &[u8]) -> Option<Vec<u8>> {
    if !without_debris(line).starts_with(br#"{"version""#) {
        return None;
    }
    match reject::held_by(without_debris(line))? {
        Ok(Rejected { held: Held::Text(text), was_record: false, request: None, .. })
            if !text.contains('\n') =>
        {
            Some(text.into_bytes())
        }
        _ => None,
    }
}

/// The lines of `text`, without their line feeds.
fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || {
        let len = memchr(b'\n', text).map_or(text.len(), |end| end + 1);
        let line = text.split_off(..len).filter(|line| !line.is_empty())?;
        Some(line.strip_suffix(b"\n").unwrap_or(line))
    })
}
