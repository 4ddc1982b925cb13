//! Splits inputs by their bytes, so that machines agree on the parts without talking.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use encoding_rs::Encoding;
use sareplay_core::{Feed, MAX_RECORD_LEN, framing};
use sareplay_engine::{BatchWait, Error};

use crate::cutter::{CHUNK_SIZE, Cutter};
use crate::decode::{Text, plain_encoding};
use crate::stream::Stream;
use crate::tail::{lines_before, read_at};
use crate::trail::Samples;
use crate::window::Buffered;
use crate::wrappers::container;
use crate::{Framing, InputFile, Part};

/// One of several parts of an input. As text it is `2/8`.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let parse = || {
            let (number, count) = text.split_once('/')?;
            Shard::new(number.parse().ok()?, count.parse().ok()?)
        };
        parse().ok_or("give I/N, where I is from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

impl Shard {
    /// Part `number` of `count`, if that is from 1 to `count`.
    pub fn new(number: u32, count: u32) -> Option<Shard> {
        (1..=count).contains(&number).then_some(Shard { number, count })
    }

    /// All the shards of which it is one, in order.
    pub fn all(self) -> impl Iterator<Item = Shard> {
        (1..=self.count).map(move |number| Shard { number, ..self })
    }

    /// Its share of the numbers below `total`.
    pub fn share(self, total: u64) -> Range<u64> {
        let cut =
            |number: u32| (u128::from(total) * u128::from(number) / u128::from(self.count)) as u64;
        cut(self.number - 1)..cut(self.number)
    }

    /// Its share of the bytes of each of the files that have these `sizes`.
    #[doc(hidden)]
    pub fn cuts(self, sizes: &[u64]) -> impl Iterator<Item = Range<u64>> {
        let mut share = self.share(sizes.iter().sum());
        sizes.iter().map(move |&size| {
            let cuts = share.start.min(size)..share.end.min(size);
            share = share.start.saturating_sub(size)..share.end.saturating_sub(size);
            cuts
        })
    }

    /// Its share of these logs.
    #[doc(hidden)]
    pub fn of_logs(
        self,
        logs: &[InputFile],
        encoding: &'static Encoding,
    ) -> Result<Vec<InputFile>, Error> {
        let parts = self.of(&Vec::from_iter(logs.iter().map(|log| (log, encoding))), None)?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// Its share of each of the `inputs`, which are logs unless they have `rows`. A file that cannot
    /// be entered midway goes with its first byte, and a pipe counts as empty.
    #[doc(hidden)]
    pub fn of(
        self,
        inputs: &[(&InputFile, &'static Encoding)],
        rows: Option<&Arc<dyn Framing>>,
    ) -> Result<Vec<Option<InputFile>>, Error> {
        let sizes = Vec::from_iter(inputs.iter().map(|(input, _)| input.size().unwrap_or(0)));
        let mut own = Vec::new();
        for ((&(input, encoding), &size), cuts) in inputs.iter().zip(&sizes).zip(self.cuts(&sizes))
        {
            let part = part(input, cuts, size, encoding, rows);
            own.push(part.map_err(|cause| Error::read(input, cause))?);
        }
        Ok(own)
    }
}

fn part(
    input: &InputFile,
    cuts: Range<u64>,
    size: u64,
    encoding: &'static Encoding,
    rows: Option<&Arc<dyn Framing>>,
) -> io::Result<Option<InputFile>> {
    if cuts.is_empty() {
        return Ok(None);
    }
    let whole = (cuts.start == 0).then(|| input.clone());
    if cuts == (0..size) || matches!(input, InputFile::Memory { .. }) {
        return Ok(whole);
    }
    let file = input.open()?;
    if plain_encoding(&file, encoding)?.is_none() {
        return Ok(whole);
    }
    let (of, all) = match input {
        InputFile::Part(part) => (part.of.clone(), part.bytes.clone()),
        other => (Box::new(other.clone()), 0..size),
    };
    let [start, end] = [cuts.start, cuts.end].map(|cut| all.start + cut);
    let (bytes, first_line) = match rows {
        Some(framing) => {
            let (start, first_line) = last_row_before(input, start, encoding, framing)?;
            let is_last = end == all.end;
            let end = if is_last { end } else { last_row_before(input, end, encoding, framing)?.0 };
            (start..end, first_line)
        }
        None => {
            let start = if start == all.start { start } else { next_unit(&file, start, all.end)? };
            (start..next_unit(&file, end, all.end)?, lines_before(&file, start)? + 1)
        }
    };
    Ok(Some(InputFile::Part(Part { of, size: bytes.end - bytes.start, bytes, first_line })))
}

/// The offset and the line of the row that `cut` is in. A quoted field can hold anything, so only
/// reading from the start tells.
fn last_row_before(
    input: &InputFile,
    cut: u64,
    encoding: &'static Encoding,
    framing: &Arc<dyn Framing>,
) -> io::Result<(u64, u64)> {
    let bytes = Box::new(input.open()?.take(cut).chain(MoreToCome));
    let window = Box::new(Buffered::new(Stream::growing(Text { bytes, encoding })));
    let mut cutter =
        Cutter::new(window, Arc::clone(framing), CHUNK_SIZE, 1).with_samples(Samples::default());
    let (mut feed, mut start) = (Feed::default(), (0, 1));
    loop {
        feed = Feed { bytes: feed.bytes, ..Feed::default() };
        cutter.fill(&mut feed, BatchWait::NONE)?;
        if feed.is_empty() {
            return Ok(start);
        }
        start = (cutter.samples().offset, cutter.next_line());
    }
}

/// Keeps the cutter from taking the cut for the end of a row.
struct MoreToCome;

impl Read for MoreToCome {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::WouldBlock.into())
    }
}

/// The first offset after `cut` at which a record surely starts, or else `len`.
fn next_unit(mut file: &File, cut: u64, len: u64) -> io::Result<u64> {
    file.seek(SeekFrom::Start(cut))?;
    let mut result = Ok(());
    let bytes = BufReader::new(file.take(len - cut))
        .bytes()
        .map_while(|it| it.map_err(|why| result = Err(why)).ok());
    let found = framing::first_sure_start(bytes);
    let start = result.map(|()| found.map_or(len, |offset| cut + offset))?;
    let mut ahead = 64 << 10;
    loop {
        let text = read_at(file, start, ahead.min(len - start))?;
        match container::first_sure_start(&text) {
            Some(offset) => return Ok(start + offset as u64),
            None if start + ahead >= len || ahead > MAX_RECORD_LEN as u64 => return Ok(len),
            None => ahead *= 4,
        }
    }
}
