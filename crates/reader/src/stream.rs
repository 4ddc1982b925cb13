//! The text of one input, as it is read.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::time::Duration;

use encoding_rs::Encoding;

use crate::decode::{Bytes, Content, Text, decode, identify, plain_encoding};
use crate::pipe::Pipe;
use crate::tail::read_at;
use crate::unpack::MidMember;
use crate::{InputFile, Progress};

const TAIL_LEN: usize = 256;

pub enum Stream {
    Finished(Text),
    /// A file that may have more later. At its end, reading it would block.
    Growing {
        text: Text,
        is_cut_off: bool,
    },
    Live(Pipe),
}

impl Stream {
    pub fn growing(text: Text) -> Stream {
        Stream::Growing { text, is_cut_off: false }
    }

    pub fn encoding(&self) -> &'static Encoding {
        match self {
            Stream::Finished(text) | Stream::Growing { text, .. } => text.encoding,
            Stream::Live(pipe) => pipe.encoding,
        }
    }

    /// Like [`Read::read`], but gives `None` if live input has nothing within `wait`.
    pub fn read(&mut self, buffer: &mut [u8], wait: Duration) -> io::Result<Option<usize>> {
        match self {
            Stream::Finished(text) => text.bytes.read(buffer).map(Some),
            Stream::Growing { text, is_cut_off } => match text.bytes.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    *is_cut_off = error.get_ref().is_some_and(|it| it.is::<MidMember>());
                    Ok(None)
                }
                other => other.map(Some),
            },
            Stream::Live(pipe) => pipe.read(buffer, wait),
        }
    }
}

/// Opens an input that is not a pipe.
pub fn open_finished(
    input: &InputFile,
    encoding: &'static Encoding,
    progress: Progress,
) -> io::Result<Content> {
    let bytes: Bytes = match input {
        InputFile::Memory { bytes, .. } => {
            progress.add(bytes.len());
            Box::new(Cursor::new(bytes.clone()))
        }
        InputFile::Part(part) => {
            return open_part(input.open()?, &part.bytes, encoding, progress).map(Content::Text);
        }
        _ => {
            let mut file = input.open()?;
            let due = file.metadata()?.len().saturating_sub(file.stream_position()?);
            Box::new(Watched::new(file, Some(due), progress))
        }
    };
    identify(bytes, encoding, None)
}

/// The `range` is of the file's text.
fn open_part(
    mut file: File,
    range: &Range<u64>,
    declared: &'static Encoding,
    progress: Progress,
) -> io::Result<Text> {
    let len = range.end - range.start;
    if let Some(encoding) = plain_encoding(&file, declared)? {
        file.seek(SeekFrom::Start(range.start))?;
        return Ok(Text {
            bytes: Box::new(Watched::new(file, Some(len), progress).take(len)),
            encoding,
        });
    }
    file.rewind()?;
    let due = file.metadata()?.len();
    let Text { mut bytes, encoding } =
        decode(Box::new(Watched::new(file, Some(due), progress)), declared)?;
    io::copy(&mut bytes.by_ref().take(range.start), &mut io::sink())?;
    Ok(Text { bytes: Box::new(bytes.take(len)), encoding })
}

pub fn shrank() -> io::Error {
    io::Error::other("it shrank or was rewritten while it was being read; run on a copy")
}

/// Counts what is read from a file, and notices if it is cut short.
pub struct Watched {
    file: File,
    /// How many more bytes it had when it was opened, unless it is a pipe.
    due: Option<u64>,
    /// The last bytes that were read.
    tail: Vec<u8>,
    progress: Progress,
}

impl Watched {
    pub fn new(file: File, due: Option<u64>, progress: Progress) -> Watched {
        Watched { file, due, tail: Vec::new(), progress }
    }

    /// Whether the `tail` still comes before the `len` bytes that have just been read. A file that
    /// was truncated may have grown back already.
    fn has_tail(&mut self, len: usize) -> io::Result<bool> {
        let end = self.file.stream_position()?;
        let found =
            read_at(&self.file, end - (len + self.tail.len()) as u64, self.tail.len() as u64)?;
        self.file.seek(SeekFrom::Start(end))?;
        Ok(found == self.tail)
    }
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read(buffer)?;
        self.progress.add(len);
        let Some(due) = self.due.filter(|&due| (due > 0 || len > 0) && !buffer.is_empty()) else {
            return Ok(len);
        };
        if len == 0 || !(self.tail.is_empty() || self.has_tail(len)?) {
            return Err(shrank());
        }
        self.due = Some(due.saturating_sub(len as u64));
        // Small reads tell a file's kind, and another follows at once.
        if len >= TAIL_LEN {
            buffer[len - TAIL_LEN..len].clone_into(&mut self.tail);
        } else {
            self.tail.clear();
        }
        Ok(len)
    }
}
