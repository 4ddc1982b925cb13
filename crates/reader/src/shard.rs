//! Splits inputs by their bytes, so that machines agree on the parts without talking.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use encoding_rs::Encoding;
use sareplay_core::framing;
use sareplay_engine::Error;

use crate::{Input, decode};

/// One of several parts of the inputs.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Shard {
    number: u32,
    count: u32,
}

/// Whole units of a plain file.
#[derive(Clone, Debug)]
pub struct Part {
    pub(crate) path: PathBuf,
    pub(crate) bytes: Range<u64>,
    pub(crate) first_line: u64,
    pub(crate) encoding: &'static Encoding,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(it, of)| it.parse().ok().zip(of.parse().ok()));
        (numbers.filter(|(number, count)| (1..=*count).contains(number)))
            .map(|(number, count)| Shard { number, count })
            .ok_or("give I/N, where I is from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

impl Shard {
    /// All the shards of which it is one, in order.
    pub fn all(self) -> impl Iterator<Item = Shard> {
        (1..=self.count).map(move |number| Shard { number, ..self })
    }

    /// Its share of `inputs`. A file that cannot be entered midway goes with its first byte.
    pub fn of(self, inputs: &[Input], encoding: &'static Encoding) -> Result<Vec<Input>, Error> {
        let files = inputs.iter().map(|input| match (input, input.size()) {
            (Input::File(path), Some(len)) => Ok((path, len)),
            _ => Err(Error::Refused(format!(
                "{input} is not a file, so it cannot be split into shards"
            ))),
        });
        let files = files.collect::<Result<Vec<_>, _>>()?;
        let total: u128 = files.iter().map(|&(_, len)| u128::from(len)).sum();
        let mut cuts = [self.number - 1, self.number]
            .map(|it| (total * u128::from(it) / u128::from(self.count)) as u64);
        let mut own = Vec::new();
        for (path, len) in files {
            let [start, end] = cuts.map(|cut| cut.min(len));
            if start < end {
                own.extend(
                    part(path, start..end, len, encoding)
                        .map_err(|cause| Error::read(path.display(), cause))?,
                );
            }
            cuts = cuts.map(|cut| cut.saturating_sub(len));
        }
        Ok(own)
    }
}

fn part(
    path: &Path,
    cuts: Range<u64>,
    len: u64,
    declared: &'static Encoding,
) -> io::Result<Option<Input>> {
    let (mut file, mut head) = (File::open(path)?, Vec::new());
    (&file).take(6).read_to_end(&mut head)?;
    let encoding = Encoding::for_bom(&head).map_or(declared, |(encoding, _)| encoding);
    if cuts == (0..len) || !decode::is_plain(&head) || !encoding.is_ascii_compatible() {
        return Ok((cuts.start == 0).then(|| Input::File(path.to_owned())));
    }
    let bytes = next_unit(&file, cuts.start, len)?..next_unit(&file, cuts.end, len)?;
    file.rewind()?;
    let (mut before, mut first_line) =
        (BufReader::with_capacity(256 << 10, file.take(bytes.start)), 1);
    while let piece @ [_, ..] = before.fill_buf()? {
        first_line += bytecount::count(piece, b'\n') as u64;
        before.consume(before.buffer().len());
    }
    Ok(Some(Input::Part(Part { path: path.to_owned(), bytes, first_line, encoding })))
}

fn next_unit(mut file: &File, cut: u64, len: u64) -> io::Result<u64> {
    if cut == 0 {
        return Ok(0);
    }
    file.seek(SeekFrom::Start(cut))?;
    let mut result = Ok(());
    let bytes = BufReader::new(file.take(len - cut))
        .bytes()
        .map_while(|it| it.map_err(|why| result = Err(why)).ok());
    let found = framing::first_sure_start(bytes);
    result.map(|()| found.map_or(len, |offset| cut + offset))
}
