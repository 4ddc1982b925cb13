//! Where the text of one record, or of one array of records, ends.
//!
//! Such a *unit* is a line, or an indented block that opens with a lone `{` or `[` and closes at
//! column 0. Sources cut their input between units, so the cuts never change what is read.

use memchr::{memchr, memrchr};

/// The length of the first unit of `text`, with its newline, or `None` if more text could change it.
pub fn first_unit(text: &[u8]) -> Option<usize> {
    measure(text).ok()
}

/// The length of the units that `text` holds whole.
pub fn whole_units(text: &[u8]) -> usize {
    let mut end = last_sure_start(text);
    while let Some(len) = first_unit(&text[end..]) {
        end += len;
    }
    end
}

/// The offset of the first line in `bytes` that starts a unit whatever came before them.
pub fn first_sure_start(bytes: impl Iterator<Item = u8>) -> Option<u64> {
    let (mut is_line_start, mut last_content) = (false, None);
    let mut is_start = |byte| {
        let is_sure = is_line_start && last_content.is_some_and(|last| starts_unit(byte, last));
        is_line_start = byte == b'\n';
        last_content = Some(byte).filter(|it| !it.is_ascii_whitespace()).or(last_content);
        is_sure
    };
    (0..).zip(bytes).find_map(|(offset, byte)| is_start(byte).then_some(offset))
}

/// Where the record starts in a `line` to which a logger has added a prefix. It is 0 if there is none.
pub fn start_after_prefix(line: &[u8]) -> usize {
    let Some(first) = memchr(b'{', line) else { return 0 };
    // The prefix may have braces of its own, as in `{traceId=7}`.
    let has_key = |&at: &usize| line[at + 1..].trim_ascii_start().starts_with(b"\"");
    let start = memchr::memchr_iter(b'{', line).find(has_key).unwrap_or(first);
    let is_in_array = line[..start].ends_with(b"[") && line.trim_ascii_end().ends_with(b"]");
    start - usize::from(is_in_array)
}

/// The units of a finished `text`.
pub(crate) fn units(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let len = measure(text).unwrap_or_else(|len_if_finished| len_if_finished);
        text.split_off(..len).filter(|unit| !unit.is_empty())
    })
}

/// `text` without the byte-order marks and the NULs of a hole that it starts with.
pub fn without_debris(mut text: &[u8]) -> &[u8] {
    while let [0, rest @ ..] | [0xEF, 0xBB, 0xBF, rest @ ..] = text {
        text = rest;
    }
    text
}

/// The length of the first unit or, as the error, what it is if `text` has no more to come.
fn measure(text: &[u8]) -> Result<usize, usize> {
    let line_at =
        |start: usize| memchr(b'\n', &text[start..]).map(|end| &text[start..=start + end]);
    let first = line_at(0).ok_or(text.len())?;
    let Some(mut block) = Block::opened_by(first) else { return Ok(first.len()) };
    // An array that never closes must not take with it the records that follow it.
    let (mut end, mut first_record) = (first.len(), None);
    while end < text.len() {
        let whole_line = line_at(end);
        let line = whole_line.unwrap_or(&text[end..]);
        match block.read(line) {
            Line::Closes if whole_line.is_some() => return Ok(end + line.len()),
            Line::Closes => return Err(text.len()),
            Line::IsOutside => return Ok(first_record.unwrap_or(end)),
            Line::Continues if line[0] == b'{' => first_record = first_record.or(Some(end)),
            Line::Continues => {}
        }
        end += line.len();
    }
    Err(first_record.unwrap_or(end))
}

/// The start of the last line that no block could hold. It is nearly always the last whole line.
fn last_sure_start(text: &[u8]) -> usize {
    let mut end = memrchr(b'\n', text).unwrap_or(0);
    while let Some(newline) = memrchr(b'\n', &text[..end]) {
        let before = text[..newline].trim_ascii_end();
        if starts_unit(text[newline + 1], before.last().copied().unwrap_or(b' ')) {
            return newline + 1;
        }
        // Each blank line would have the ones before it looked at again.
        end = before.len();
    }
    0
}

/// Whether no block could hold a line with this `first` byte, after text whose last byte that is no
/// space is `last`.
fn starts_unit(first: u8, last: u8) -> bool {
    match first {
        b'{' => !matches!(last, b'[' | b','),
        // JSON never has two strings in a row, and the lines of an access log do.
        b'"' => last == b'"',
        b',' | b'}' | b']' => false,
        other => !sareplay_parser::is_space(other),
    }
}

/// A unit of several lines, while it is being read.
pub struct Block {
    closer: u8,
    /// Its last byte so far that is no space.
    last: u8,
}

/// What a line is to a [`Block`].
pub enum Line {
    /// It is part of the block, which goes on.
    Continues,
    /// It is the block's last line.
    Closes,
    /// It is not part of the block, which was cut off.
    IsOutside,
}

impl Block {
    /// The block that `line` opens, if it opens one.
    pub fn opened_by(line: &[u8]) -> Option<Block> {
        match without_debris(line).trim_ascii_end() {
            b"{" => Some(Block { closer: b'}', last: b'{' }),
            b"[" => Some(Block { closer: b']', last: b'[' }),
            _ => None,
        }
    }

    /// Takes the next line, or a first piece of it that is not empty.
    pub fn read(&mut self, line: &[u8]) -> Line {
        let verdict = match line[0] {
            first if first == self.closer => Line::Closes,
            b'{' if self.closer != b']' => Line::IsOutside,
            first if starts_unit(first, self.last) => Line::IsOutside,
            _ => Line::Continues,
        };
        self.read_on(line);
        verdict
    }

    /// Takes more of a line that comes in pieces.
    pub fn read_on(&mut self, piece: &[u8]) {
        if let Some(&last) = piece.trim_ascii_end().last() {
            self.last = last;
        }
    }
}
