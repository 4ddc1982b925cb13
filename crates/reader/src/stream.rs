//! The text of one input.
//!
//! Files are read and not mapped: into a buffer that is still in the cache that is as fast, and a
//! file that shrinks is then an error and not a signal.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use encoding_rs::Encoding;

use crate::decode::{Text, decode};
use crate::{Input, Part, Progress};

pub enum Stream {
    Finished(Text),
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
    pub fn open(
        input: &Input,
        encoding: &'static Encoding,
        progress: Progress,
    ) -> io::Result<Stream> {
        if let Input::Part(Part { bytes, encoding, .. }) = input {
            let (mut file, due) = (input.open()?, bytes.end - bytes.start);
            file.seek(SeekFrom::Start(bytes.start))?;
            let bytes = Box::new(Watched { file, due, progress }.take(due));
            return Ok(Stream::Finished(Text { bytes, encoding }));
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
            Stream::Finished(text) => text.encoding,
            Stream::Live { current, .. } => current.encoding,
        }
    }

    /// Like [`Read::read`], but gives `None` if live input has nothing within `wait`.
    pub fn read(&mut self, buffer: &mut [u8], wait: Duration) -> io::Result<Option<usize>> {
        match self {
            Stream::Finished(text) => text.bytes.read(buffer).map(Some),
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

fn pump(
    input: &Input,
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
            return Err(io::Error::other("it shrank while it was being read; run on a copy"));
        }
        self.due = self.due.saturating_sub(len as u64);
        self.progress.add(len);
        Ok(len)
    }
}
