//! Sorts items of a fixed size: in memory while they are few, and else by merging runs from a temporary file.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::ops::Range;
use std::thread::{self, JoinHandle};

use super::texts::read_at;

/// How many bytes are sorted at a time. The test below takes few, to merge several runs.
const RUN_BYTES: usize = if cfg!(test) { 2400 } else { 8 << 20 };
/// How many are held from all the runs together.
const MERGED_BYTES: usize = 4 << 20;

pub trait Item: Copy + Default + Ord + Send + 'static {
    /// Its length as bytes.
    const LEN: usize;

    fn write(self, out: &mut impl Write) -> io::Result<()>;

    fn read(bytes: &[u8]) -> Self;

    fn sort(items: &mut [Self]) {
        items.sort_unstable();
    }
}

impl Item for u64 {
    const LEN: usize = 8;

    #[inline]
    fn write(self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&self.to_ne_bytes())
    }

    #[inline]
    fn read(bytes: &[u8]) -> u64 {
        u64::from_ne_bytes(bytes.try_into().expect("it has that length"))
    }
}

#[derive(Default)]
pub struct Sorter<T> {
    unsorted: Vec<T>,
    /// Sorts and writes the last run, while the next one fills.
    writer: Option<JoinHandle<io::Result<Spill<T>>>>,
}

struct Spill<T> {
    file: File,
    runs: Vec<Range<u64>>,
    /// The buffer of the last run, to be used again.
    spare: Vec<T>,
}

impl<T: Item> Sorter<T> {
    #[inline]
    pub fn add(&mut self, item: T) -> io::Result<()> {
        self.unsorted.push(item);
        if self.unsorted.len() < RUN_BYTES / T::LEN { Ok(()) } else { self.spill() }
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

    fn join(&mut self) -> io::Result<Option<Spill<T>>> {
        let joined = self.writer.take().map(JoinHandle::join);
        joined.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).transpose()
    }

    pub fn into_sorted(mut self) -> io::Result<Sorted<T>> {
        T::sort(&mut self.unsorted);
        self.unsorted.reverse();
        let (file, ranges) = self.join()?.map(|spill| (spill.file, spill.runs)).unzip();
        let runs = ranges.into_iter().flatten().map(|range| Run { range, next: Vec::new() });
        let runs = Vec::from_iter(runs.chain([Run { range: 0..0, next: self.unsorted }]));
        let share = (MERGED_BYTES / T::LEN / runs.len()).max(64);
        let mut sorted = Sorted { file, runs, share, heads: BinaryHeap::new() };
        for (index, run) in sorted.runs.iter_mut().enumerate() {
            sorted
                .heads
                .extend(run.pop(sorted.file.as_ref(), share)?.map(|it| Reverse((it, index))));
        }
        Ok(sorted)
    }
}

impl<T: Item> Spill<T> {
    fn write_run(mut self) -> io::Result<Spill<T>> {
        T::sort(&mut self.spare);
        let mut out = BufWriter::with_capacity(256 << 10, &self.file);
        self.spare.drain(..).try_for_each(|it| it.write(&mut out))?;
        self.runs.push(self.runs.last().map_or(0, |run| run.end)..out.stream_position()?);
        drop(out);
        Ok(self)
    }
}

/// All the items, in order.
pub struct Sorted<T> {
    file: Option<File>,
    runs: Vec<Run<T>>,
    /// How many are read from a run at a time.
    share: usize,
    heads: BinaryHeap<Reverse<(T, usize)>>,
}

struct Run<T> {
    /// What is left of it in the file.
    range: Range<u64>,
    /// What has been read of it, from the last.
    next: Vec<T>,
}

impl<T: Item> Sorted<T> {
    #[inline]
    pub fn peek(&self) -> Option<&T> {
        self.heads.peek().map(|Reverse((item, _))| item)
    }

    /// The next one, if it `is_wanted`.
    #[inline]
    pub fn next_if(&mut self, is_wanted: impl FnOnce(&T) -> bool) -> io::Result<Option<T>> {
        let Some(mut head) = self.heads.peek_mut().filter(|head| is_wanted(&head.0.0)) else {
            return Ok(None);
        };
        let Reverse((item, run)) = *head;
        match self.runs[run].pop(self.file.as_ref(), self.share)? {
            Some(next) => head.0.0 = next,
            None => _ = PeekMut::pop(head),
        }
        Ok(Some(item))
    }
}

impl<T: Item> Run<T> {
    #[inline]
    fn pop(&mut self, file: Option<&File>, share: usize) -> io::Result<Option<T>> {
        if let Some(file) = file.filter(|_| self.next.is_empty() && !self.range.is_empty()) {
            let left = (self.range.end - self.range.start) as usize / T::LEN;
            let mut bytes = vec![0; left.min(share) * T::LEN];
            read_at(file, &mut bytes, self.range.start)?;
            self.range.start += bytes.len() as u64;
            self.next.extend(bytes.chunks_exact(T::LEN).rev().map(T::read));
        }
        Ok(self.next.pop())
    }
}

#[cfg(test)]
mod tests {
    use super::Sorter;
    use crate::logs::leftover::Leftover;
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
        while let Some(next) = sorted.next_if(|_| true).unwrap() {
            found.push(next);
        }
        all.sort();
        assert_eq!(found, all);
    }
}
