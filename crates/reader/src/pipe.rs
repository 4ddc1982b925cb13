//! Reads a pipe or a terminal, with a limit on each wait.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use encoding_rs::Encoding;

use crate::Progress;
use crate::archive::ArchiveStream;
use crate::decode::{Bytes, Content, Text, identify, plain_encoding_of, read_head};
use crate::stream::Watched;

pub struct Pipe {
    /// What has been read, and not yet taken.
    waiting: Cursor<Vec<u8>>,
    supply: Supply,
    pub encoding: &'static Encoding,
}

enum Supply {
    /// Plain text is read straight into its chunk, once the system says that there is some.
    Polled(File, Progress),
    /// A decoder may need more than has come, so it waits on a thread of its own.
    Pumped(Receiver<io::Result<Vec<u8>>>),
}

pub enum Piped {
    Text(Pipe),
    Archive(ArchiveStream),
}

/// Waits for the first bytes of `file`.
pub fn open(mut file: File, declared: &'static Encoding, progress: Progress) -> io::Result<Piped> {
    widen_pipe(&file);
    let head = read_head(&mut file)?;
    progress.add(head.len());
    if let Some(encoding) = plain_encoding_of(&head, declared).filter(|_| CAN_POLL) {
        let supply = Supply::Polled(file, progress);
        return Ok(Piped::Text(Pipe { waiting: Cursor::new(head), supply, encoding }));
    }
    let bytes = Cursor::new(head).chain(Watched::new(file, None, progress));
    let Text { bytes, encoding } = match identify(Box::new(bytes), declared, None)? {
        Content::Text(text) => text,
        Content::Archive(archive) => return Ok(Piped::Archive(archive)),
    };
    let (sender, pieces) = crossbeam_channel::bounded(16);
    thread::Builder::new().name("pipe".to_owned()).spawn(move || {
        if let Err(error) = pump(bytes, &sender) {
            // If nobody listens, the run has already ended.
            let _ = sender.send(Err(error));
        }
    })?;
    Ok(Piped::Text(Pipe { waiting: Cursor::default(), supply: Supply::Pumped(pieces), encoding }))
}

impl Pipe {
    /// Like [`Read::read`], but gives `None` if nothing comes within `wait`.
    pub fn read(&mut self, buffer: &mut [u8], wait: Duration) -> io::Result<Option<usize>> {
        if let len @ 1.. = self.waiting.read(buffer)? {
            return Ok(Some(len));
        }
        match &mut self.supply {
            Supply::Polled(file, _) if !is_readable(file, wait)? => Ok(None),
            Supply::Polled(file, progress) => {
                let len = file.read(buffer)?;
                progress.add(len);
                Ok(Some(len))
            }
            Supply::Pumped(pieces) => match pieces.recv_timeout(wait) {
                Ok(piece) => {
                    self.waiting = Cursor::new(piece?);
                    self.waiting.read(buffer).map(Some)
                }
                Err(RecvTimeoutError::Timeout) => Ok(None),
                Err(RecvTimeoutError::Disconnected) => Ok(Some(0)),
            },
        }
    }
}

fn pump(mut bytes: Bytes, pieces: &Sender<io::Result<Vec<u8>>>) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let len @ 1.. = bytes.read(&mut buffer)? {
        if pieces.send(Ok(buffer[..len].to_vec())).is_err() {
            break;
        }
    }
    Ok(())
}

/// macOS cannot poll a terminal, nor Windows a pipe.
const CAN_POLL: bool = cfg!(target_os = "linux");

#[cfg(target_os = "linux")]
fn is_readable(file: &File, wait: Duration) -> io::Result<bool> {
    use rustix::event::{PollFd, PollFlags, poll};
    match poll(&mut [PollFd::new(file, PollFlags::IN)], wait.try_into().ok().as_ref()) {
        Err(rustix::io::Errno::INTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}

#[cfg(not(target_os = "linux"))]
fn is_readable(_: &File, _: Duration) -> io::Result<bool> {
    Err(io::ErrorKind::Unsupported.into())
}

/// If `file` is a pipe, lets it hold a whole chunk, so that its two ends take turns less often. With
/// more room than that, both would miss the cache.
#[cfg(target_os = "linux")]
pub fn widen_pipe(file: &File) {
    use rustix::pipe::{fcntl_getpipe_size, fcntl_setpipe_size};
    const LEN: usize = 256 << 10;
    if fcntl_getpipe_size(file).is_ok_and(|len| len < LEN) {
        // Over the user's limit, it stays as it is.
        let _ = fcntl_setpipe_size(file, LEN);
    }
}

/// Only Linux lets a pipe grow.
#[cfg(not(target_os = "linux"))]
pub fn widen_pipe(_: &File) {}
