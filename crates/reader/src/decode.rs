//! Undoes compression, and turns text that does not agree with ASCII into UTF-8.

use std::fs::File;
use std::io::{self, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};

use crate::tail::read_at;
use crate::unpack::Packing;
use crate::utf16::Utf16;

pub type Bytes = Box<dyn Read + Send>;

/// Text in an encoding in which a newline is the byte that it is in ASCII. The workers decode it
/// further, so that a line which is not in that encoding keeps its bytes for the rejects.
pub struct Text {
    pub bytes: Bytes,
    pub encoding: &'static Encoding,
}

const UNSUPPORTED: [(&[u8], &str); 4] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet"),
    (b"\xFD7zXZ", "xz data"),
    (b"7z\xBC\xAF", "a 7-Zip archive"),
    (b"\x04\x22\x4D\x18", "LZ4 data"),
];

/// The encoding with this name, as the web, Java or Python spells it.
pub fn encoding_named(name: &str) -> Result<&'static Encoding, &'static str> {
    let name = name.trim().to_ascii_lowercase().replace('_', "-");
    let label = match &*name {
        "utf-8-sig" => "utf-8",
        "cp936" | "ms936" => "gbk",
        "cp950" => "big5",
        "latin-1" => "latin1",
        "utf16" | "utf-16-le" => "utf-16le",
        "utf-16-be" => "utf-16be",
        other => other,
    };
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("no encoding has this name; try utf-8, gbk, gb18030, big5 or utf-16le")
}

/// The encoding of `file`, if its bytes are its text and so can be read from any line on.
pub fn plain_encoding(
    file: &File,
    declared: &'static Encoding,
) -> io::Result<Option<&'static Encoding>> {
    let head = read_at(file, 0, 6)?;
    let encoding = Encoding::for_bom(&head).map_or(declared, |(encoding, _)| encoding);
    let is_plain = Packing::of(&head).is_none()
        && !UNSUPPORTED.iter().any(|(magic, _)| head.starts_with(magic))
        && encoding.is_ascii_compatible();
    Ok(is_plain.then_some(encoding))
}

pub fn decode(bytes: Bytes, declared: &'static Encoding) -> io::Result<Text> {
    let (head, bytes) = peek(bytes)?;
    let (head, bytes) = match Packing::of(&head) {
        Some(packing) => peek(packing.unpack(bytes)?)?,
        None => (head, bytes),
    };
    if let Some((_, what)) = UNSUPPORTED.iter().find(|(magic, _)| head.starts_with(magic)) {
        let why = format!("it is {what}; unpack it, or use gzip or zstd");
        return Err(io::Error::new(io::ErrorKind::Unsupported, why));
    }
    let encoding = Encoding::for_bom(&head).map_or(declared, |(encoding, _)| encoding);
    if encoding.is_ascii_compatible() {
        return Ok(Text { bytes, encoding });
    }
    Ok(Text { bytes: Box::new(Utf16::new(bytes, encoding)), encoding: UTF_8 })
}

/// The first few bytes, and a reader that still has them. It does not wait beyond a whole line.
fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let (mut head, mut len) = (vec![0; 6], 0);
    while len < head.len() && !head[..len].contains(&b'\n') {
        match bytes.read(&mut head[len..])? {
            0 => break,
            more => len += more,
        }
    }
    head.truncate(len);
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}
