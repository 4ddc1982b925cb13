//! Rewrites unusual input as plain UTF-8 with one unit a line. Clean logs never come here.

use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr, memchr_iter};
use sareplay_parser::{explain, scan};

use crate::framing::{self, Block};
use crate::reject::{self, Held};

#[derive(Default)]
pub struct Tidied {
    pub text: String,
    /// For each line of `text`, the line that it came from and, if it is left blank, why.
    pub lines: Vec<(u32, Option<Box<Unreadable>>)>,
    pub skipped_nuls: u64,
}

pub struct Unreadable {
    pub reason: String,
    pub raw: Vec<u8>,
}

impl Tidied {
    pub fn new(bytes: &[u8], encoding: &'static Encoding) -> Tidied {
        let mut tidied = Tidied { text: String::with_capacity(bytes.len()), ..Tidied::default() };
        let mut line = 0;
        for unit in framing::units(bytes) {
            tidied.add(line, unit, encoding);
            line += memchr_iter(b'\n', unit).count() as u32;
        }
        tidied
    }

    fn add(&mut self, line: u32, unit: &[u8], encoding: &'static Encoding) {
        let content = framing::without_debris(unit);
        self.skipped_nuls += memchr_iter(0, &unit[..unit.len() - content.len()]).count() as u64;
        let content = content.strip_suffix(b"\n").unwrap_or(content);
        let content = content.strip_suffix(b"\r").unwrap_or(content);
        let written = match reject::held_by(content) {
            Some(Ok((Held::Text(text), _))) => return self.add(line, text.as_bytes(), UTF_8),
            Some(Ok((Held::Bytes(bytes), _))) => return self.add(line, &bytes, encoding),
            Some(Err(reason)) => Err(reason),
            None => self.write(content, encoding),
        };
        self.text.push('\n');
        let unreadable = |reason| Box::new(Unreadable { reason, raw: content.to_vec() });
        self.lines.push((line, written.err().map(unreadable)));
    }

    fn write(&mut self, unit: &[u8], encoding: &'static Encoding) -> Result<(), String> {
        let text = (encoding.decode_without_bom_handling_and_without_replacement(unit))
            .ok_or_else(|| why_undecodable(unit, encoding))?;
        if memchr(b'\n', unit).is_none() && Block::opened_by(unit).is_none() {
            self.text.push_str(&text);
        } else if let Some(flaw) = explain(&text) {
            return Err(flaw.to_string());
        } else {
            scan::compact(&text, &mut self.text);
        }
        Ok(())
    }
}

fn why_undecodable(unit: &[u8], encoding: &'static Encoding) -> String {
    if encoding != UTF_8 {
        return format!("the text is not valid {}; check --encoding", encoding.name());
    }
    let at = Encoding::utf8_valid_up_to(unit);
    let cure = match str::from_utf8(unit).is_err_and(|error| error.error_len().is_none()) {
        true => "the record was cut off",
        false => "if the file is in another encoding, name it, as in --encoding gbk",
    };
    format!("invalid UTF-8 at byte {}: found 0x{:02X} ({cure})", at + 1, unit[at])
}
