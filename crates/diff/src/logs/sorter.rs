//! Sorts leftovers: in memory while they are few, and else by merging runs from a temporary file.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::ops::Range;
use std::thread::{self, JoinHandle};

use super::leftover::Leftover;
use super::texts::read_at;

/// How many are sorted at a time. The test below takes few, to merge several runs.
const RUN_LEN: usize = if cfg!(test) { 50 } else { 1 << 18 };
/// How many are held from all the runs together.
const MERGED_LEN: usize = 1 << 17;

#[derive(Default)]
pub struct Sorter {
    unsorted: Vec<Leftover>,
    /// Sorts and writes the last run, while the next one fills.
    writer: Option<JoinHandle<io::Result<Spill>>>,
}

struct Spill {
    file: File,
    runs: Vec<Range<u64>>,
    /// The buffer of the last run, to be used again.
    spare: Vec<Leftover>,
}

impl Sorter {
    #[inline]
    pub fn add(&mut self, leftover: Leftover) -> io::Result<()> {
        self.unsorted.push(leftover);
        if self.unsorted.len() < RUN_LEN { Ok(()) } else { self.spill() }
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        let mut spill = match self.join()? {
            Some(spill) => spill,
            None => Spill { file: tempfile::tempfile()?, runs: Vec::new(), spare: Vec::new() },
        };
        std::mem::swap(&mut self.unsorted, &mut spill.spare);
        self.writer =
            Some(thread::Builder::new().name("sort".to_owned()).spawn(|| spill.write_run())?);
        Ok(())
    }

    fn join(&mut self) -> io::Result<Option<Spill>> {
        let joined = self.writer.take().map(JoinHandle::join);
        joined.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).transpose()
    }

    pub fn into_sorted(mut self) -> io::Result<Sorted> {
        sort(&mut self.unsorted);
        self.unsorted.reverse();
        let (file, ranges) = self.join()?.map(|spill| (spill.file, spill.runs)).unzip();
        let runs = ranges.into_iter().flatten().map(|range| Run { range, next: Vec::new() });
        let runs = Vec::from_iter(runs.chain([Run { range: 0..0, next: self.unsorted }]));
        let share = (MERGED_LEN / runs.len()).max(64);
        let mut sorted = Sorted { file, runs, share, heads: BinaryHeap::new() };
        for (index, run) in sorted.runs.iter_mut().enumerate() {
            sorted
                .heads
                .extend(run.pop(sorted.file.as_ref(), share)?.map(|it| Reverse((it, index))));
        }
        Ok(sorted)
    }
}

/// Keys are hashes and seldom come more than twice, so the rest of a leftover is compared apart.
fn sort(leftovers: &mut [Leftover]) {
    leftovers.sort_unstable_by_key(|leftover| leftover.key);
    leftovers.chunk_by_mut(|a, b| a.key == b.key).for_each(<[_]>::sort_unstable);
}

impl Spill {
    fn write_run(mut self) -> io::Result<Spill> {
        sort(&mut self.spare);
        let mut out = BufWriter::with_capacity(256 << 10, &self.file);
        self.spare.drain(..).try_for_each(|it| out.write_all(it.to_bytes().as_flattened()))?;
        self.runs.push(self.runs.last().map_or(0, |run| run.end)..out.stream_position()?);
        drop(out);
        Ok(self)
    }
}

/// All the leftovers, in order.
pub struct Sorted {
    file: Option<File>,
    runs: Vec<Run>,
    /// How many are read from a run at a time.
    share: usize,
    heads: BinaryHeap<Reverse<(Leftover, usize)>>,
}

struct Run {
    /// What is left of it in the file.
    range: Range<u64>,
    /// What has been read of it, from the last.
    next: Vec<Leftover>,
}

impl Sorted {
    #[inline]
    pub fn next_key(&self) -> Option<u64> {
        self.heads.peek().map(|Reverse((leftover, _))| leftover.key)
    }

    /// The next one, if it has this `key`.
    #[inline]
    pub fn next_with(&mut self, key: u64) -> io::Result<Option<Leftover>> {
        let Some(mut head) = self.heads.peek_mut().filter(|head| head.0.0.key == key) else {
            return Ok(None);
        };
        let Reverse((leftover, run)) = *head;
        match self.runs[run].pop(self.file.as_ref(), self.share)? {
            Some(next) => head.0.0 = next,
            None => _ = PeekMut::pop(head),
        }
        Ok(Some(leftover))
    }
}

impl Run {
    #[inline]
    fn pop(&mut self, file: Option<&File>, share: usize) -> io::Result<Option<Leftover>> {
        if let Some(file) = file.filter(|_| self.next.is_empty() && !self.range.is_empty()) {
            let left = (self.range.end - self.range.start) as usize / Leftover::LEN;
            let mut bytes = vec![[[0; 8]; 6]; left.min(share)];
            read_at(file, bytes.as_flattened_mut().as_flattened_mut(), self.range.start)?;
            self.range.start += size_of_val(&bytes[..]) as u64;
            self.next.extend(bytes.into_iter().rev().map(Leftover::from_bytes));
        }
        Ok(self.next.pop())
    }
}

#[cfg(test)]
mod tests {
    use super::{Leftover, Sorter};
    use crate::logs::work::Provenance;

    #[test]
    fn leftovers_come_back_whole_and_in_order_from_many_runs() {
        let leftover = |n: u64| {
            let provenance =
                Provenance { input: n as u32, line: n + 1, ordinal: n, offset: 3 * n, len: 0 };
            Leftover::new(n * 7919 % 301, (n % 2) as usize, &vec![0; n as usize % 3], &provenance)
        };
        let (mut all, mut sorter) = (Vec::from_iter((0..1234).map(leftover)), Sorter::default());
        all.iter().try_for_each(|&it| sorter.add(it)).unwrap();
        let (mut sorted, mut found) = (sorter.into_sorted().unwrap(), Vec::new());
        while let Some(key) = sorted.next_key() {
            found.extend(sorted.next_with(key).unwrap());
        }
        all.sort();
        assert_eq!(found, all);
    }
}
