//! Where the text of each leftover can be read again: in its own file, or else in a temporary one.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use sareplay_engine::Error;

use super::leftover::Leftover;
use super::work::{Input, Provenance, Side, Work};

/// Of any further files the text is set aside, since each would stay open.
const MAX_OPEN: usize = 200;
/// Reading over this many bytes costs less than another call.
const MAX_SKIPPED: u64 = 8 << 10;
const MAX_READ: u64 = 128 << 10;

#[derive(Default)]
pub struct Texts {
    inputs: Vec<Arc<Input>>,
    open: usize,
    /// For each side, the index of the last input that it had without a file, and with one.
    latest: [[Option<usize>; 2]; 2],
    aside: Option<File>,
    aside_len: u64,
}

pub fn temporary_error(cause: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::write(
        format!("a temporary file in {} (TMPDIR sets the folder)", folder.display()),
        cause,
    )
}

impl Texts {
    /// Makes the places of the leftovers of `work` ones that will outlast it.
    pub fn keep(&mut self, work: &mut Work) -> Result<(), Error> {
        let Work { sides, leftovers, leftover_text, .. } = work;
        let numbers: [Vec<_>; 2] = std::array::from_fn(|side| {
            let inputs = sides[side].inputs.iter().filter(|_| !leftovers.is_empty());
            inputs.map(|input| self.number_of(side, input)).collect()
        });
        for leftover in leftovers {
            let own = &sides[leftover.side()].inputs[leftover.input()];
            leftover.set_input(numbers[leftover.side()][leftover.input()]);
            if let Some(file) = own.file.as_ref().filter(|_| !leftover.is_aside())
                && self.inputs[leftover.input()].file.is_none()
            {
                let start = leftover_text.len();
                leftover_text.resize(start + leftover.len as usize, 0);
                read_at(file, &mut leftover_text[start..], leftover.offset)
                    .map_err(|cause| Error::read(&own.name, cause))?;
                leftover.set_aside(start as u64);
            }
            if leftover.is_aside() {
                leftover.offset += self.aside_len;
            }
        }
        self.set_aside(leftover_text).map_err(temporary_error)
    }

    fn number_of(&mut self, side: usize, input: &Input) -> u32 {
        let latest = &mut self.latest[side][usize::from(input.file.is_some())];
        if latest.is_none_or(|index| !Arc::ptr_eq(&self.inputs[index].name, &input.name)) {
            let file = input.file.clone().filter(|_| self.open < MAX_OPEN);
            self.open += usize::from(file.is_some());
            *latest = Some(self.inputs.len());
            self.inputs.push(Arc::new(Input { name: Arc::clone(&input.name), file }));
        }
        latest.unwrap_or_default() as u32
    }

    fn set_aside(&mut self, text: &[u8]) -> io::Result<()> {
        if self.aside.is_none() && !text.is_empty() {
            self.aside = Some(tempfile::tempfile()?);
        }
        self.aside_len += text.len() as u64;
        self.aside.iter().try_for_each(|mut file| file.write_all(text))
    }

    pub fn name(&self, leftover: &Leftover) -> &str {
        &self.inputs[leftover.input()].name
    }

    /// Gives `work` the lines of its leftovers.
    pub fn fetch_all(&self, work: &mut Work) -> Result<(), Error> {
        for (index, side) in work.sides.iter_mut().enumerate() {
            self.fetch(work.leftovers.iter().filter(|it| it.side() == index), side)?;
        }
        Ok(())
    }

    /// Gives `side`, which is empty, the lines of these `leftovers`.
    pub fn fetch<'a>(
        &self,
        leftovers: impl Iterator<Item = &'a Leftover>,
        side: &mut Side,
    ) -> Result<(), Error> {
        let (mut wanted, mut end) = (Vec::new(), 0);
        for leftover @ &Leftover { line, offset, len, .. } in leftovers {
            let input = side.number_of(&self.inputs[leftover.input()]);
            side.provenances.push(Provenance {
                input,
                line,
                ordinal: leftover.ordinal(),
                offset,
                len,
            });
            wanted.push((leftover, end..end + len as usize));
            end += len as usize + 1;
            side.ends.push(end);
        }
        let (bytes, mut buffer) = (&mut side.chunk.feed_mut().bytes, Vec::new());
        bytes.resize(end, b'\n');
        wanted.sort_unstable_by_key(|(leftover, _)| (leftover.store(), leftover.offset));
        let end_of = |leftover: &Leftover| leftover.offset + u64::from(leftover.len);
        let is_near = |a: &Leftover, b: &Leftover| {
            a.store() == b.store()
                && b.offset <= end_of(a) + MAX_SKIPPED
                && a.offset / MAX_READ == end_of(b) / MAX_READ
        };
        for near in wanted.chunk_by(|a, b| is_near(a.0, b.0)) {
            let (first, last) = (near[0].0, near[near.len() - 1].0);
            let Input { name, file } = &*self.inputs[first.input()];
            let file = if first.is_aside() { self.aside.as_ref() } else { file.as_deref() };
            let file = file.expect("its text was kept");
            let failed = |cause| Error::read(name, cause);
            if let [(_, room)] = near {
                read_at(file, &mut bytes[room.clone()], first.offset).map_err(failed)?;
            } else {
                let len = (end_of(last) - first.offset) as usize;
                buffer.resize(buffer.len().max(len), 0);
                read_at(file, &mut buffer[..len], first.offset).map_err(failed)?;
                for (leftover, room) in near {
                    let start = (leftover.offset - first.offset) as usize;
                    bytes[room.clone()].copy_from_slice(&buffer[start..start + room.len()]);
                }
            }
            if near.iter().any(|(it, room)| Leftover::hash_of(&bytes[room.clone()]) != it.hash) {
                return Err(failed(io::Error::other(
                    "it changed while it was being compared; run on a copy",
                )));
            }
        }
        Ok(())
    }
}

/// Fills `buffer` from `offset` on. Any number of threads may do so at once.
#[cfg(unix)]
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let len = std::os::windows::fs::FileExt::seek_read(file, buffer, offset)?;
    if len == buffer.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
