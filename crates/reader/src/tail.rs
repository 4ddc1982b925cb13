//! A file that may grow, as a store. Its text can be entered at any offset, compressed or not.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use encoding_rs::Encoding;

use crate::decode::{Text, decode, plain_encoding};
use crate::trail::{SAMPLE_LEN, Samples};

/// Up to `len` bytes of `file` from `offset` on.
pub fn read_at(mut file: &File, offset: u64, len: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len as usize);
    file.seek(SeekFrom::Start(offset))?;
    file.take(len).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The bytes of a file from some offset on. At their end, reading would block.
struct Tail {
    file: Arc<File>,
    /// Of the bytes so far.
    samples: Samples,
    is_replaced: Arc<AtomicBool>,
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Samples { offset, tail, .. } = &self.samples;
        (&*self.file).seek(SeekFrom::Start(*offset))?;
        let len = (&*self.file).read(buffer)?;
        // Looking back after the read leaves no moment in which a truncation could go unseen.
        if read_at(&self.file, offset - tail.len() as u64, tail.len() as u64)? != *tail {
            self.is_replaced.store(true, Ordering::Relaxed);
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.samples.add(&buffer[..len]);
        if len == 0 { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(len) }
    }
}

/// The text of a file, opened at some offset.
pub struct TextAt {
    /// What follows the offset, or `None` if too little has been written to tell its kind.
    pub rest: Option<Text>,
    /// What comes before it. If the text is shorter, they end where it does.
    pub samples: Samples,
    /// How many lines end before it, if that was found on the way.
    lines: Option<u64>,
    /// Set once the file is found not to have what was read from it.
    pub is_replaced: Arc<AtomicBool>,
}

impl TextAt {
    pub fn open(file: &Arc<File>, offset: u64, declared: &'static Encoding) -> io::Result<TextAt> {
        let mut at = TextAt {
            rest: None,
            samples: Samples::default(),
            lines: None,
            is_replaced: Arc::default(),
        };
        let is_replaced = Arc::clone(&at.is_replaced);
        let tail = |samples| {
            Box::new(Tail {
                file: Arc::clone(file),
                samples: Samples { checksum: None, ..samples },
                is_replaced,
            })
        };
        let len = file.metadata()?.len();
        if let Some(encoding) = plain_encoding(file, declared)?.filter(|_| len > 0) {
            let offset = offset.min(len);
            let sample_len = offset.min(SAMPLE_LEN as u64);
            at.samples = Samples {
                offset,
                head: read_at(file, 0, sample_len)?,
                tail: read_at(file, offset - sample_len, sample_len)?,
                checksum: (offset == 0).then_some(0),
            };
            at.rest = Some(Text { bytes: tail(at.samples.clone()), encoding });
            return Ok(at);
        }
        at.lines = Some(0);
        match decode(tail(Samples::default()), declared) {
            Ok(text) => at.rest = Some(text),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        at.read_on(offset)?;
        Ok(at)
    }

    /// Moves on to `offset` by reading, or as far as there is text.
    pub fn read_on(&mut self, offset: u64) -> io::Result<()> {
        let (Some(text), mut buffer) = (&mut self.rest, vec![0; 64 << 10]) else { return Ok(()) };
        while self.samples.offset < offset {
            let room = (offset - self.samples.offset).min(buffer.len() as u64) as usize;
            let len = match text.bytes.read(&mut buffer[..room]) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                other => other?,
            };
            self.samples.add(&buffer[..len]);
            self.lines = self.lines.map(|lines| lines + count_lines(&buffer[..len]));
        }
        Ok(())
    }

    /// How many lines end before the offset, if that is known without reading them.
    pub fn known_lines(&self) -> Option<u64> {
        self.lines
    }

    /// How many lines end before the offset in `file`, which is the one that was opened.
    pub fn lines(&self, file: &File) -> io::Result<u64> {
        self.lines.map_or_else(|| lines_before(file, self.samples.offset), Ok)
    }
}

/// How many lines end before `offset` in a plain file.
pub fn lines_before(mut file: &File, offset: u64) -> io::Result<u64> {
    file.rewind()?;
    let (mut before, mut lines) = (file.take(offset), 0);
    let mut buffer = vec![0; offset.min(256 << 10) as usize];
    while let len @ 1.. = before.read(&mut buffer)? {
        lines += count_lines(&buffer[..len]);
    }
    Ok(lines)
}

fn count_lines(text: &[u8]) -> u64 {
    bytecount::count(text, b'\n') as u64
}
