//! Unpacks compressed files on threads of their own, so that several are unpacked at once, and none
//! in the step that takes one chunk at a time.

use std::io::{self, Cursor, Read};
use std::thread;

use crossbeam_channel::Receiver;

use crate::decode::Bytes;

const PIECE_LEN: usize = 256 << 10;
/// Enough to keep a thread busy.
pub const FEW_PIECES: usize = 4;
/// What all the files together may have waiting.
const MAX_WAITING: usize = 32 << 20;

/// How many files are unpacked at once in a run on so many `threads`. On two cores, the workers'
/// own unpacking keeps both busy.
pub fn files_at_once(threads: usize) -> usize {
    if threads > 2 { (threads / 2).clamp(2, 8) } else { 0 }
}

/// Starts to read `bytes`, as one of so many `files`.
pub fn read(mut bytes: Bytes, files: usize) -> io::Result<Bytes> {
    spawn(MAX_WAITING / PIECE_LEN / files, move |send| send(&mut bytes))
}

/// Sends all that a reader has.
type Forward<'a> = &'a dyn Fn(&mut dyn Read) -> io::Result<()>;

/// Runs `work` on a thread, and gives the bytes that it sends. So many pieces may be `waiting`.
pub fn spawn(
    waiting: usize,
    work: impl FnOnce(Forward<'_>) -> io::Result<()> + Send + 'static,
) -> io::Result<Bytes> {
    let (sender, pieces) = crossbeam_channel::bounded(waiting);
    thread::Builder::new().name("unpack".to_owned()).spawn(move || {
        let ending = work(&|bytes| loop {
            let mut piece = Vec::with_capacity(PIECE_LEN);
            let result = bytes.take(PIECE_LEN as u64).read_to_end(&mut piece);
            // If nobody listens, the run has ended.
            if (!piece.is_empty() && sender.send(Ok(piece)).is_err()) || result? == 0 {
                return Ok(());
            }
        });
        let _ = sender.send(ending.map(|()| Vec::new()));
    })?;
    Ok(Box::new(Ahead { pieces, current: Cursor::default(), has_ended: false }))
}

struct Ahead {
    /// An empty one is the end.
    pieces: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl Read for Ahead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 && !self.has_ended {
            let piece =
                self.pieces.recv().map_err(|_| io::Error::other("unpacking it has failed"))??;
            (self.has_ended, self.current) = (piece.is_empty(), Cursor::new(piece));
        }
        self.current.read(buffer)
    }
}
