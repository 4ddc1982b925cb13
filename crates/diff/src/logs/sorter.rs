//! Brings records of one key together, by a merge sort through a temporary file.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use sareplay_engine::Error;

use super::work::{Leftover, Provenance, Work};

/// How much is sorted in memory at a time. The tests below take little, to merge several runs.
const RUN_LEN: usize = if cfg!(test) { 1 << 10 } else { 128 << 20 };
/// The most that differing records of one key may come to, as they are held together.
const MAX_GROUP_LEN: usize = 128 << 20;

/// What is sorted on: the key, a hash of the text, the ordinal and the side. Then the rest of the
/// provenance, and the length of the text.
type Header = [u64; 7];

#[derive(Default)]
pub struct Sorter {
    /// Each with the start of its text.
    headers: Vec<(Header, usize)>,
    text: Vec<u8>,
    file_numbers: HashMap<Arc<str>, u64>,
    spill: Option<File>,
    runs: Vec<Range<u64>>,
}

fn spill_error(cause: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::write(
        format!("a temporary file in {} (TMPDIR sets the folder)", folder.display()),
        cause,
    )
}

impl Sorter {
    pub fn add(&mut self, leftover: &Leftover, work: &Work) -> Result<(), Error> {
        let Leftover { key, side, provenance: Provenance { file, line, ordinal }, text } = leftover;
        let (text, next_number) =
            (&work.leftover_text[text.clone()], self.file_numbers.len() as u64);
        let file = *self.file_numbers.entry(Arc::clone(file)).or_insert(next_number);
        let hash = FixedState::default().hash_one(text);
        self.headers.push((
            [*key, hash, *ordinal, *side as u64, file, *line, text.len() as u64],
            self.text.len(),
        ));
        self.text.extend_from_slice(text.as_bytes());
        if self.text.len() + size_of_val(&self.headers[..]) >= RUN_LEN {
            self.write_run().map_err(spill_error)?;
        }
        Ok(())
    }

    fn write_run(&mut self) -> io::Result<()> {
        self.headers.sort_unstable();
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(tempfile::tempfile()?),
        };
        let mut out = BufWriter::with_capacity(1 << 20, spill);
        for (header @ [.., len], start) in self.headers.drain(..) {
            out.write_all(header.map(u64::to_le_bytes).as_flattened())?;
            out.write_all(&self.text[start..][..len as usize])?;
        }
        self.text.clear();
        self.runs.push(self.runs.last().map_or(0, |run| run.end)..out.stream_position()?);
        Ok(())
    }

    pub fn into_merger(mut self) -> Result<Merger, Error> {
        if !self.headers.is_empty() {
            self.write_run().map_err(spill_error)?;
        }
        let mut files = Vec::from_iter(self.file_numbers);
        files.sort_by_key(|&(_, number)| number);
        let files = files.into_iter().map(|(name, _)| name).collect();
        let mut merger = Merger { runs: Vec::new(), heads: BinaryHeap::new(), files };
        if let Some(spill) = self.spill.map(Arc::new) {
            for (index, range) in self.runs.into_iter().enumerate() {
                merger.runs.push(BufReader::with_capacity(
                    128 << 10,
                    Run { spill: Arc::clone(&spill), range },
                ));
                merger.read_header(index).map_err(spill_error)?;
            }
        }
        Ok(merger)
    }
}

/// What is left of one sorted run.
struct Run {
    spill: Arc<File>,
    range: Range<u64>,
}

impl Read for Run {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.spill.seek(SeekFrom::Start(self.range.start))?;
        let len = (&*self.spill).take(self.range.end - self.range.start).read(buffer)?;
        self.range.start += len as u64;
        Ok(len)
    }
}

pub struct Merger {
    runs: Vec<BufReader<Run>>,
    heads: BinaryHeap<Reverse<(Header, usize)>>,
    files: Vec<Arc<str>>,
}

impl Merger {
    /// Makes a gap for each key, and tells `meet` of it. Returns `false` if there was none left.
    pub fn fill(&mut self, work: &mut Work, mut meet: impl FnMut(u64)) -> Result<bool, Error> {
        let has_more = !self.heads.is_empty();
        while let Some(&Reverse(([key, ..], _))) = self.heads.peek().filter(|_| !work.is_full()) {
            meet(key);
            self.gather(key, work)?;
        }
        Ok(has_more)
    }

    fn gather(&mut self, key: u64, work: &mut Work) -> Result<(), Error> {
        let (mut group, mut group_len): (Vec<(Header, Vec<u8>)>, usize) = Default::default();
        while self.heads.peek().is_some_and(|Reverse((header, _))| header[0] == key) {
            let (header @ [_, _, _, side, file, line, _], text) =
                self.next().map_err(spill_error)?;
            // Records with equal bytes are neighbours, and need no worker.
            if group
                .pop_if(|([_, _, _, other_side, ..], other)| *other_side != side && *other == text)
                .is_some()
            {
                group_len -= text.len() + size_of::<Header>();
                work.tally.records.same += 1;
                continue;
            }
            group_len += text.len() + size_of::<Header>();
            group.push((header, text));
            if group_len > MAX_GROUP_LEN {
                let why =
                    "over 128 MiB of differing records have the key of this one; add another --key";
                return Err(Error::input_at(&self.files[file as usize], line, why));
            }
        }
        for ([_, _, ordinal, side, file, line, _], text) in &group {
            let file = Arc::clone(&self.files[*file as usize]);
            work.push(*side as usize, text, Provenance { file, line: *line, ordinal: *ordinal });
        }
        if !group.is_empty() {
            work.end_gap();
        }
        Ok(())
    }

    fn next(&mut self) -> io::Result<(Header, Vec<u8>)> {
        let Reverse((header @ [.., len], run)) = self.heads.pop().expect("there is a head");
        let mut text = vec![0; len as usize];
        self.runs[run].read_exact(&mut text)?;
        self.read_header(run)?;
        Ok((header, text))
    }

    fn read_header(&mut self, run: usize) -> io::Result<()> {
        let reader = &mut self.runs[run];
        if !io::BufRead::fill_buf(reader)?.is_empty() {
            let mut words = [[0; 8]; 7];
            reader.read_exact(words.as_flattened_mut())?;
            self.heads.push(Reverse((words.map(u64::from_le_bytes), run)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_one_key_meet_across_runs_and_equal_ones_cancel() {
        let (mut sorter, mut work) = (Sorter::default(), Work::default());
        for (side, ordinal) in (0..2).flat_map(|side| (0..500).map(move |ordinal| (side, ordinal)))
        {
            let key = (ordinal * [7, 11][side]) % 500;
            work.leftover_text =
                format!("{{\"k\":{key},\"v\":{}}}", usize::from(key % 5 == 0) * side);
            let provenance = Provenance { file: ["old", "new"][side].into(), line: key, ordinal };
            let leftover = Leftover { key, side, provenance, text: 0..work.leftover_text.len() };
            sorter.add(&leftover, &work).unwrap();
        }
        assert!(sorter.runs.len() > 10);
        let mut keys = Vec::new();
        assert!(sorter.into_merger().unwrap().fill(&mut work, |key| keys.push(key)).unwrap());
        assert_eq!((keys, work.tally.records.same), (Vec::from_iter(0..500), 400));
        assert_eq!(work.gaps, Vec::from_iter((1..=100).map(|end| [end; 2])));
        assert_eq!(work.sides[1].provenances[3].origin().to_string(), "new:15");
    }
}
