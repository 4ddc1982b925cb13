//! What a file is, by its first bytes.

use std::fs::File;
use std::io;

use crate::tail::read_at;
use crate::unpack::Packing;

/// The mark of a tar comes after the name of its first member.
pub const HEAD_LEN: usize = 265;

/// A kind of file that is not text.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Signature {
    /// Compressed data.
    Packed(Packing),
    /// A tar archive.
    Tar,
    /// A zip archive, which an XLSX file is too.
    Zip,
    /// A Parquet table.
    Parquet,
    /// Something that we do not read, with what to say of it.
    Other(&'static str),
}

impl Signature {
    /// That of `file`, unless it is text.
    pub fn of_file(file: &File) -> io::Result<Option<Signature>> {
        Ok(Signature::of(&read_at(file, 0, HEAD_LEN as u64)?))
    }

    pub(crate) fn of(head: &[u8]) -> Option<Signature> {
        if let Some(b"ustar\0" | b"ustar ") = head.get(257..263)
            && head[..257].contains(&0)
            && Packing::of(head).is_none()
            && !head.starts_with(b"PK\x03\x04")
        {
            return Some(Signature::Tar);
        }
        Some(match head {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Signature::Zip,
            // A page or the footer follows, whose first byte no name of a column has.
            [b'P', b'A', b'R', b'1', 0x15 | 0x16 | 0, ..] => Signature::Parquet,
            [b'7', b'z', 0xBC, 0xAF, ..] => Signature::Other("it is a 7-Zip archive; unpack it"),
            [b'R', b'a', b'r', b'!', 0x1A, ..] => {
                Signature::Other("it is a RAR archive; unpack it")
            }
            [0x02, 0x21, 0x4C, 0x18, ..] => {
                Signature::Other("it is in LZ4's legacy format; unpack it with `lz4 -d`")
            }
            [0xD0, 0xCF, 0x11, 0xE0, ..] => Signature::Other(
                "it is an .xls file, or a spreadsheet with a password; save it as .xlsx with none",
            ),
            _ => Signature::Packed(Packing::of(head)?),
        })
    }

    /// The error for such a file where text is wanted.
    pub(crate) fn refusal(self) -> io::Error {
        let why = match self {
            Signature::Packed(_) => "it is compressed twice; unpack it",
            Signature::Tar | Signature::Zip => "it is an archive, which is only read whole",
            Signature::Parquet => {
                "it is a Parquet table; read it with `import exported` or another import, \
                 as in --import 'exported -f FILE'"
            }
            Signature::Other(why) => why,
        };
        io::Error::new(io::ErrorKind::Unsupported, why)
    }
}
