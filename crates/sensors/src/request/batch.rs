//! From the JSON of a request to its records. A bad one does not harm the others.

use std::cell::RefCell;
use std::sync::LazyLock;

use sareplay_core::{Chunk, Clock, MAX_RECORD_LEN, StageId, Unreadable, Unwrapped};
use sareplay_parser::{Stops, explain, scan};

use super::Refusal;
use crate::{Limits, arrival};

/// A request with more bad elements than this is no batch of records.
const MAX_UNREADABLE: usize = 10_000;
/// Records are read so many at a time, so that a large request is not held twice.
const PIECE_BYTES: usize = 256 << 10;
const PIECE_RECORDS: u64 = 1000;

/// Adds the object that `json` is, or each element of that array, until they are over `most` bytes.
pub fn add_records(
    json: &[u8],
    limits: &Limits,
    most: usize,
    out: &mut Unwrapped,
) -> Result<(), Refusal> {
    thread_local!(static CHUNK: RefCell<Chunk> = RefCell::default());
    let json = json.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(json).trim_ascii();
    if !matches!(json.first(), Some(b'{' | b'[')) {
        let reason = "the data is not a JSON object or an array of them";
        return Err(Refusal::new(400, "INVALID_JSON", reason));
    }
    let mut elements = elements(json).peekable();
    while elements.peek().is_some() {
        CHUNK.with_borrow_mut(|chunk| add_piece(&mut elements, limits, chunk, out));
        if out.unreadable.len() > MAX_UNREADABLE {
            let reason = format!("over {MAX_UNREADABLE} elements of the data are not records");
            return Err(Refusal::new(400, "INVALID_JSON", reason));
        } else if out.records.len() > most {
            return Err(Refusal::too_large("the records come to over 64 MB"));
        }
    }
    Ok(())
}

fn add_piece<'a>(
    elements: &mut impl Iterator<Item = &'a [u8]>,
    limits: &Limits,
    chunk: &mut Chunk,
    out: &mut Unwrapped,
) {
    static CLOCK: LazyLock<Clock> = LazyLock::new(Clock::default);
    let feed = chunk.refill();
    feed.bytes.clear();
    feed.requests.extend(out.request.clone().map(|request| (0, request)));
    for element in elements {
        if let Err(reason) = push_line(element, &mut feed.bytes) {
            out.unreadable.push(Unreadable { reason, raw: element.to_vec() });
        }
        feed.lines += 1;
        if feed.lines == PIECE_RECORDS || feed.bytes.len() >= PIECE_BYTES {
            break;
        }
    }
    let is_large = feed.bytes.len() > 4 * PIECE_BYTES;
    chunk.parse();
    chunk.edit_each(StageId(0), &CLOCK, |record| {
        // These fail on `properties` that are no object, which the server refuses in any case.
        let _ = arrival::fill_from_request(record);
        let _ = arrival::settle_time(record, limits);
    });
    chunk.write(&mut out.records);
    out.unreadable.extend(chunk.rejects().map(|reject| Unreadable {
        reason: reject.reason.to_owned(),
        raw: reject.raw().unwrap_or_default().to_vec(),
    }));
    if is_large {
        *chunk = Chunk::default();
    }
}

/// Appends `element` as one line that no other line can be mistaken for a part of.
fn push_line(element: &[u8], lines: &mut Vec<u8>) -> Result<(), String> {
    if element.len() > MAX_RECORD_LEN {
        return Err("the record is over the limit of 16 MiB".to_owned());
    }
    if matches!(element, [b'{', _, ..]) && memchr::memchr(b'\n', element).is_none() {
        lines.extend_from_slice(element);
    } else {
        let text = str::from_utf8(element).map_err(|_| "the record is not UTF-8")?;
        if let Some(flaw) = explain(text) {
            return Err(flaw.to_string());
        } else if !text.starts_with('{') {
            return Err("a record must be a JSON object".to_owned());
        }
        let mut compact = String::new();
        scan::compact(text, &mut compact);
        lines.extend_from_slice(compact.as_bytes());
    }
    lines.push(b'\n');
    Ok(())
}

/// The elements of an array, or else the whole text. Only strings and brackets need be in order:
/// from where they are not, the rest is one element.
fn elements(json: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (is_array, mut rest) = match json {
        [b'[', inside @ .., b']'] | [b'[', inside @ ..] => (true, inside),
        whole => (false, whole),
    };
    let pieces = std::iter::from_fn(move || {
        let len = if is_array { first_comma(rest) } else { rest.len() };
        let element = rest.split_off(..len)?;
        (rest.split_off_first().is_some() || !element.is_empty()).then_some(element)
    });
    pieces.map(<[u8]>::trim_ascii).filter(|element| !element.is_empty())
}

/// The first comma that is outside all strings and brackets, or the end.
fn first_comma(text: &[u8]) -> usize {
    let mut stops = Stops::new(text, *b"\"\\{}[],");
    let (mut depth, mut is_in_string, mut escaped) = (0_usize, false, None);
    loop {
        let at = stops.next_or_end();
        match text.get(at) {
            None => return at,
            _ if escaped == Some(at) => {}
            Some(b'"') => is_in_string = !is_in_string,
            Some(b'\\') => escaped = Some(at + 1),
            _ if is_in_string => {}
            Some(b'{' | b'[') => depth += 1,
            Some(b'}' | b']') => depth = depth.saturating_sub(1),
            Some(_) if depth == 0 => return at,
            Some(_) => {}
        }
    }
}
