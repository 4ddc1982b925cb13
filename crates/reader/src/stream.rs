//! The text of one input, as it is read.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use encoding_rs::Encoding;

use crate::decode::{Text, decode, plain_encoding};
use crate::unpack::MidMember;
use crate::{InputFile, Progress};

pub enum Stream {
    Finished(Text),
    /// A file that may have more later. At its end, reading it would block.
    Growing {
        text: Text,
        is_cut_off: bool,
    },
    /// A pipe or a terminal. A thread of its own reads it, so that waiting can have a limit.
    Live {
        pieces: Receiver<io::Result<Piece>>,
        current: Piece,
    },
}

pub struct Piece {
    bytes: Cursor<Vec<u8>>,
    encoding: &'static Encoding,
}

impl Stream {
    pub fn growing(text: Text) -> Stream {
        Stream::Growing { text, is_cut_off: false }
    }

    pub fn open(
        input: &InputFile,
        encoding: &'static Encoding,
        progress: &Progress,
    ) -> io::Result<Stream> {
        let progress = progress.clone();
        if let InputFile::Memory { bytes, .. } = input {
            progress.add(bytes.len());
            return decode(Box::new(Cursor::new(bytes.clone())), encoding).map(Stream::Finished);
        }
        if let InputFile::Part(part) = input {
            return open_part(input.open()?, &part.bytes, encoding, progress).map(Stream::Finished);
        }
        if let Some(size) = input.size() {
            let mut file = input.open()?;
            let due = size.saturating_sub(file.stream_position()?);
            return decode(Box::new(Watched { file, due, progress }), encoding)
                .map(Stream::Finished);
        }
        let ((sender, pieces), input) = (crossbeam_channel::bounded(16), input.clone());
        thread::Builder::new().name("pipe".to_owned()).spawn(move || {
            if let Err(error) = pump(&input, encoding, progress, &sender) {
                // If nobody listens, the run has already ended.
                let _ = sender.send(Err(error));
            }
        })?;
        Ok(Stream::Live { pieces, current: Piece { bytes: Cursor::default(), encoding } })
    }

    pub fn encoding(&self) -> &'static Encoding {
        match self {
            Stream::Finished(text) | Stream::Growing { text, .. } => text.encoding,
            Stream::Live { current, .. } => current.encoding,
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
            Stream::Live { pieces, current } => loop {
                if let len @ 1.. = current.bytes.read(buffer)? {
                    return Ok(Some(len));
                }
                match pieces.recv_timeout(wait) {
                    Ok(piece) => *current = piece?,
                    Err(RecvTimeoutError::Timeout) => return Ok(None),
                    Err(RecvTimeoutError::Disconnected) => return Ok(Some(0)),
                }
            },
        }
    }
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
            bytes: Box::new(Watched { file, due: len, progress }.take(len)),
            encoding,
        });
    }
    file.rewind()?;
    let due = file.metadata()?.len();
    let Text { mut bytes, encoding } = decode(Box::new(Watched { file, due, progress }), declared)?;
    io::copy(&mut bytes.by_ref().take(range.start), &mut io::sink())?;
    Ok(Text { bytes: Box::new(bytes.take(len)), encoding })
}

pub fn shrank() -> io::Error {
    io::Error::other("it shrank while it was being read; run on a copy")
}

fn pump(
    input: &InputFile,
    encoding: &'static Encoding,
    progress: Progress,
    pieces: &Sender<io::Result<Piece>>,
) -> io::Result<()> {
    let file = Watched { file: input.open()?, due: 0, progress };
    let Text { mut bytes, encoding } = decode(Box::new(file), encoding)?;
    let mut buffer = vec![0; 64 << 10];
    while let len @ 1.. = bytes.read(&mut buffer)? {
        let piece = Piece { bytes: Cursor::new(buffer[..len].to_vec()), encoding };
        if pieces.send(Ok(piece)).is_err() {
            break;
        }
    }
    Ok(())
}

/// Counts what is read from a file, and notices if it ends early.
struct Watched {
    file: File,
    due: u64,
    progress: Progress,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read(buffer)?;
        if len == 0 && self.due > 0 && !buffer.is_empty() {
            return Err(shrank());
        }
        self.due = self.due.saturating_sub(len as u64);
        self.progress.add(len);
        Ok(len)
    }
}
