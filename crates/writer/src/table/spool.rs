//! Reads the spool of a table, a range on each worker.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use sareplay_core::Chunk;
use sareplay_engine::Error;
use sareplay_reader::SharedFile;
use sareplay_scheduler::{Flow, Pipeline, Supply};

use crate::{Target, behind_links};

/// As much as a chunk of a run has.
const CHUNK_LEN: u64 = 256 << 10;

/// A finished file of records, each on a line.
pub struct Spool<'a> {
    file: SharedFile,
    len: u64,
    /// The table that it is for.
    pub target: &'a Target,
    threads: NonZero<usize>,
    stop: &'a AtomicBool,
}

/// A file with no name, on the disk that `target` will be on.
pub fn file_beside(target: &Target) -> io::Result<File> {
    let Target::File(path) = target else { return tempfile::tempfile() };
    tempfile::tempfile_in(behind_links(path)?.parent().unwrap_or(path))
}

impl<'a> Spool<'a> {
    pub fn new(
        file: File,
        target: &'a Target,
        threads: NonZero<usize>,
        stop: &'a AtomicBool,
    ) -> Result<Spool<'a>, Error> {
        let file = SharedFile::new(file);
        let len = file.size().map_err(|cause| Error::write(target, cause))?;
        Ok(Spool { file, len, target, threads, stop })
    }

    pub fn failure(&self, cause: io::Error) -> Error {
        Error::write(self.target, cause)
    }

    /// Splits it between lines into ranges of about `len` bytes.
    pub fn ranges(&self, len: u64) -> Result<Vec<Range<u64>>, Error> {
        let (mut ranges, mut start) = (Vec::new(), 0);
        while start < self.len {
            let end = self.end_of_line(start + len).map_err(|cause| self.failure(cause))?;
            ranges.push(std::mem::replace(&mut start, end)..end);
        }
        Ok(ranges)
    }

    fn end_of_line(&self, offset: u64) -> io::Result<u64> {
        let rest = BufReader::with_capacity(2048, self.file.at(offset)).skip_until(b'\n')?;
        Ok((offset + rest as u64).min(self.len))
    }

    /// Fills `chunk` with the first records of `range`, and takes them off it. Says whether there
    /// were any. Where a chunk ends depends only on where it starts.
    pub fn read(&self, range: &mut Range<u64>, chunk: &mut Chunk) -> Result<bool, Error> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        } else if range.is_empty() {
            return Ok(false);
        }
        let failed = |cause| self.failure(cause);
        let end = self.end_of_line(range.start + CHUNK_LEN).map_err(failed)?.min(range.end);
        let bytes = &mut chunk.refill().bytes;
        bytes.resize((end - range.start) as usize, 0);
        self.file.at(range.start).read_exact(bytes).map_err(failed)?;
        range.start = end;
        chunk.parse();
        match chunk.rejects().next() {
            None => Ok(true),
            Some(it) => {
                Err(failed(io::Error::other(format!("a record has no row: {}", it.reason))))
            }
        }
    }

    /// Has each worker make a state `S` of its own, in which it does `work` on some of the `tasks`.
    /// `commit` takes the results in order.
    pub fn for_each<T: Sync, S: Default, R: Send>(
        &self,
        tasks: &[T],
        work: impl Fn(&mut S, &T) -> Result<R, Error> + Sync,
        mut commit: impl FnMut(&T, R) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let (mut indexes, work) = (0..tasks.len(), &work);
        Pipeline::new(|(index, _): &mut (usize, Option<R>)| {
            Ok(indexes.next().map_or(Supply::End, |next| {
                *index = next;
                Supply::Item(1)
            }))
        })
        .parallel(|| {
            let mut state = S::default();
            move |(index, result): &mut (usize, Option<R>)| {
                *result = Some(work(&mut state, &tasks[*index])?);
                Ok(())
            }
        })
        .ordered(|(index, result)| {
            commit(&tasks[*index], result.take().expect("it has one")).map(|()| Flow::Continue)
        })
        .run(self.threads.min(NonZero::new(tasks.len()).unwrap_or(NonZero::<usize>::MIN)))
    }
}
