//! The logs of containers: Docker's json-file, and the CRI format of containerd and CRI-O.
//!
//! ```text
//! {"log":"TEXT\n","stream":"stdout","time":"2025-01-01T00:00:00.123456789Z"}
//! 2025-01-01T00:00:00.123456789Z stdout F TEXT
//! ```
//!
//! Both split a long line into *pieces*. Docker's have no `\n` but for the last, and CRI's have `P`
//! for `F`. The lines of the other stream may come between two pieces.

use memchr::{memchr, memrchr};
use sareplay_core::framing::without_debris;
use sareplay_core::{MAX_RECORD_LEN, Unreadable};
use sareplay_parser::unescape_line;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::lines;

/// A piece goes on in the next line of its stream, if that is among so many. The limit lets a log be
/// cut, and sharded, by a look at a few lines.
const REACH: usize = 16;
const SPLIT_CHARACTER: &str = "Docker split this line within a character, and has lost that \
    character; mend it where it has U+FFFD";

#[derive(Clone, Copy)]
struct Piece<'a> {
    /// 0 for standard output, and 1 for standard error.
    stream: usize,
    text: &'a [u8],
    /// Whether `text` is the inside of a JSON string.
    is_escaped: bool,
    is_last: bool,
}

impl<'a> Piece<'a> {
    #[inline]
    fn of(line: &'a [u8]) -> Option<Piece<'a>> {
        let line = without_debris(line);
        match line {
            [b'{', .., b'"', b'}'] | [b'{', .., b'"', b'}', b'\r'] => {
                let (stream, text) = compact_docker_line(line).or_else(|| docker_line(line))?;
                let before = text.strip_suffix(br"\n");
                let is_newline = |before: &&[u8]| {
                    before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
                };
                let before = before.filter(is_newline);
                let (text, is_last) = (before.unwrap_or(text), before.is_some());
                Some(Piece { stream, text, is_escaped: true, is_last })
            }
            [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] => Piece::of_cri(line),
            _ => None,
        }
    }

    fn of_cri(line: &'a [u8]) -> Option<Piece<'a>> {
        let rest = &line[memchr(b' ', line)? + 1..];
        let (name, rest) = rest.split_at_checked("stdout".len())?;
        let [b' ', tag @ (b'F' | b'P'), rest @ ..] = rest else { return None };
        let text = match rest {
            [] | [b'\r'] => &[][..],
            [b' ', text @ ..] => text,
            // More tags may follow.
            [b':', more @ ..] => &more[memchr(b' ', more)? + 1..],
            _ => return None,
        };
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        Some(Piece { stream: stream(name)?, text, is_escaped: false, is_last: *tag == b'F' })
    }

    #[inline]
    fn write(self, out: &mut Vec<u8>) -> Option<()> {
        if self.is_escaped {
            return unescape_line(self.text, out);
        }
        out.extend_from_slice(self.text);
        Some(())
    }

    /// Whether the record that it belongs to may go on, in a further piece or an indented line.
    fn leaves_record_open(self) -> bool {
        !self.is_last || matches!(self.text, b"{" | b"[") || self.text.starts_with(b" ")
    }
}

fn stream(name: &[u8]) -> Option<usize> {
    [b"stdout", b"stderr"].iter().position(|it| *it == name)
}

/// Reads a line just as Docker writes it.
#[inline]
fn compact_docker_line(line: &[u8]) -> Option<(usize, &[u8])> {
    let rest = line.strip_prefix(br#"{"log":""#)?.strip_suffix(br#""}"#)?;
    let rest = rest[..memrchr(b'"', rest)?].strip_suffix(br#"","time":"#)?;
    let (rest, name) = rest.split_last_chunk::<6>()?;
    Some((stream(name)?, rest.strip_suffix(br#"","stream":""#)?))
}

/// Reads one that has labels, or that another program has written again.
#[inline(never)]
fn docker_line(line: &[u8]) -> Option<(usize, &[u8])> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Line<'a> {
        #[serde(borrow)]
        log: &'a RawValue,
        stream: &'a str,
        #[serde(rename = "time")]
        _time: &'a str,
        #[serde(rename = "attrs")]
        _attrs: Option<IgnoredAny>,
    }
    let first_key = line[1..].trim_ascii_start();
    [&br#""log""#[..], br#""stream""#, br#""time""#, br#""attrs""#]
        .iter()
        .find(|key| first_key.starts_with(key))?;
    let Line { log, stream: name, .. } = serde_json::from_slice(line).ok()?;
    let text = log.get().strip_prefix('"')?.strip_suffix('"')?;
    Some((stream(name.as_bytes())?, text.as_bytes()))
}

#[inline]
pub fn is_line(line: &[u8]) -> bool {
    Piece::of(line).is_some()
}

/// Appends a line for each of `text`. A split line stands where its first piece did, and blank lines
/// where the others did.
pub fn unwrap(text: &[u8], out: &mut Vec<u8>, unreadable: &mut Vec<(u32, Unreadable)>) {
    // For each stream, the first line that has not been joined to an earlier one.
    let (mut rest, mut number, mut unjoined) = (lines(text), 0, [0; 2]);
    while let Some(line) = rest.next() {
        let start = out.len();
        let is_unwrapped = match Piece::of(line) {
            Some(piece) if number < unjoined[piece.stream] => true,
            Some(piece) if piece.write(out).is_none() => false,
            Some(piece) if !piece.is_last => {
                let (taken, is_intact) = join(piece, rest.clone(), out);
                unjoined[piece.stream] = number + 1 + taken;
                if !is_intact {
                    let (reason, raw) = (SPLIT_CHARACTER.to_owned(), out.split_off(start));
                    unreadable.push((number as u32, Unreadable { reason, raw }));
                }
                true
            }
            piece => piece.is_some(),
        };
        if !is_unwrapped {
            out.extend_from_slice(line);
        }
        out.push(b'\n');
        number += 1;
    }
}

/// Appends the pieces that follow `first`. Says over how many lines they lie, and whether no
/// character was lost between two of them.
fn join<'a>(
    first: Piece<'a>,
    following: impl Iterator<Item = &'a [u8]>,
    out: &mut Vec<u8>,
) -> (usize, bool) {
    const REPLACEMENT: &[u8] = "\u{FFFD}".as_bytes();
    let (mut taken, mut is_intact) = (0, true);
    for (count, line) in (1..).zip(following) {
        if count - taken > REACH {
            break;
        }
        let piece = match Piece::of(line) {
            Some(piece) if piece.stream == first.stream => piece,
            None if !line.trim_ascii().is_empty() => break,
            _ => continue,
        };
        let seam = out.len();
        if piece.write(out).is_none() {
            break;
        }
        is_intact &= !(out[..seam].ends_with(REPLACEMENT) && out[seam..].starts_with(REPLACEMENT));
        taken = count;
        if piece.is_last {
            break;
        }
    }
    (taken, is_intact)
}

/// The length of as much of `text`, which ends with a line, as leaves no record open.
pub fn whole(text: &[u8]) -> usize {
    let mut end = text.len();
    while end > 0 && !is_between_records(&text[..end]) {
        end = memrchr(b'\n', &text[..end - 1]).map_or(0, |newline| newline + 1);
    }
    // A record that long is rejected, a piece at a time.
    if end == 0 && text.len() > MAX_RECORD_LEN - (1 << 20) { text.len() } else { end }
}

/// Whether no record is open after `text`, which ends with a line.
fn is_between_records(mut text: &[u8]) -> bool {
    let mut is_closed = [false; 2];
    for _ in 0..REACH {
        let Some(before) = text.strip_suffix(b"\n") else { break };
        let start = memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        match Piece::of(&before[start..]) {
            Some(piece) if is_closed[piece.stream] => {}
            Some(piece) if piece.leaves_record_open() => return false,
            Some(piece) => is_closed[piece.stream] = true,
            None if !before[start..].trim_ascii().is_empty() => break,
            None => {}
        }
        text = &text[..start];
    }
    true
}

/// How much of `text`, which starts at any line of a log, to pass over to be sure that no record is
/// open. Gives `None` if `text` is too short to tell.
pub fn first_sure_start(text: &[u8]) -> Option<usize> {
    let mut ends = memchr::memchr_iter(b'\n', text).map(|newline| newline + 1).peekable();
    if !is_line(&text[..ends.peek()? - 1]) {
        return Some(0);
    }
    ends.skip(REACH - 1).find(|&end| is_between_records(&text[..end]))
}
