//! Undoes compression, and turns text that does not agree with ASCII into UTF-8.

use std::fs::File;
use std::io::{self, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};

use crate::archive::ArchiveStream;
use crate::signature::HEAD_LEN;
use crate::tail::read_at;
use crate::unpack::Packing;
use crate::utf16::Utf16;
use crate::{Expansion, Signature};

pub type Bytes = Box<dyn Read + Send>;

/// Text in an encoding in which a newline is the byte that it is in ASCII. The workers decode it
/// further, so that a line which is not in that encoding keeps its bytes for the rejects.
pub struct Text {
    pub bytes: Bytes,
    pub encoding: &'static Encoding,
}

/// What a file holds, once its compression is undone.
pub enum Content {
    Text(Text),
    Archive(ArchiveStream),
}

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
    Ok(plain_encoding_of(&read_at(file, 0, HEAD_LEN as u64)?, declared))
}

/// The same for the bytes that start with `head`.
pub fn plain_encoding_of(head: &[u8], declared: &'static Encoding) -> Option<&'static Encoding> {
    let encoding = Encoding::for_bom(head).map_or(declared, |(encoding, _)| encoding);
    let is_plain = Signature::of(head).is_none() && encoding.is_ascii_compatible();
    is_plain.then_some(encoding)
}

/// The text in `bytes`, which may not be an archive.
pub fn decode(bytes: Bytes, declared: &'static Encoding) -> io::Result<Text> {
    match identify(bytes, declared, None)? {
        Content::Text(text) => Ok(text),
        Content::Archive(archive) => Err(archive.signature.refusal()),
    }
}

/// `outer` is the expansion of the archive that `bytes` are a member of.
pub fn identify(
    bytes: Bytes,
    declared: &'static Encoding,
    outer: Option<&Expansion>,
) -> io::Result<Content> {
    let expansion = outer.cloned().unwrap_or_default();
    let (mut head, mut bytes) = peek(bytes)?;
    if outer.is_none() && Signature::of(&head).is_some() {
        bytes = expansion.counting(bytes);
    }
    if let Some(Signature::Packed(packing)) = Signature::of(&head) {
        (head, bytes) = peek(packing.unpack(bytes)?)?;
        // A log with the hole that copytruncate leaves is packed that tightly, and is only read.
        if outer.is_some() || packing == Packing::Xz || Signature::of(&head).is_some() {
            bytes = expansion.limiting(bytes);
        }
    }
    match Signature::of(&head) {
        Some(signature @ (Signature::Tar | Signature::Zip)) => {
            return Ok(Content::Archive(ArchiveStream { signature, bytes, expansion }));
        }
        Some(other) => return Err(other.refusal()),
        None => {}
    }
    let encoding = Encoding::for_bom(&head).map_or(declared, |(encoding, _)| encoding);
    Ok(Content::Text(if encoding.is_ascii_compatible() {
        Text { bytes, encoding }
    } else {
        Text { bytes: Box::new(Utf16::new(bytes, encoding)), encoding: UTF_8 }
    }))
}

/// The first bytes, and a reader that still has them.
fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let head = read_head(&mut bytes)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

/// Takes the first bytes, which tell what the rest is. It does not wait beyond a whole line.
pub fn read_head(bytes: &mut dyn Read) -> io::Result<Vec<u8>> {
    const LONGEST_MAGIC: usize = 6;
    let (mut head, mut len) = (vec![0; HEAD_LEN], 0);
    while len < head.len() && !head[..len].contains(&b'\n') {
        match bytes.read(&mut head[len..]) {
            Ok(0) => break,
            Ok(more) => len += more,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock && len >= LONGEST_MAGIC => {
                break;
            }
            Err(error) => return Err(error),
        }
    }
    head.truncate(len);
    Ok(head)
}
