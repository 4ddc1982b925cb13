//! Writes a large file in the way that costs the kernel least.

use std::fs::File;
use std::io::{self, IoSlice, Write};

/// A write that starts and ends on such a boundary fills one large page of the cache, where any
/// other fills a dozen small ones.
pub const BLOCK: usize = 128 << 10;
const MAX_RESERVATION: u64 = 32 << 20;
const WRITE_BACK: u64 = 8 << 20;

/// Holds back the tail of each write, so it is only for files that nobody reads meanwhile.
pub struct Bulk {
    tail: Vec<u8>,
    written: u64,
    reservation: Reservation,
    /// If the file will be synced, how much of it is on its way to the disk.
    written_back: Option<u64>,
}

struct Writer<'a>(&'a mut Bulk, &'a File);

impl Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(self.1, bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Bulk {
    pub fn new(will_be_synced: bool) -> Bulk {
        Bulk {
            tail: Vec::new(),
            written: 0,
            reservation: Reservation::default(),
            written_back: will_be_synced.then_some(0),
        }
    }

    pub fn to<'a>(&'a mut self, file: &'a File) -> impl Write {
        Writer(self, file)
    }

    fn write(&mut self, file: &File, bytes: &[u8]) -> io::Result<()> {
        let aligned = (self.tail.len() + bytes.len()) / BLOCK * BLOCK;
        let (now, later) = bytes.split_at(aligned.saturating_sub(self.tail.len()));
        if aligned > 0 {
            self.written += aligned as u64;
            self.reservation.cover(file, self.written);
            write_both(file, &self.tail, now)?;
            self.tail.clear();
            if let Some(start) =
                self.written_back.filter(|start| self.written - start >= WRITE_BACK)
            {
                start_write_back(file, start);
                self.written_back = Some(self.written);
            }
        }
        self.tail.extend_from_slice(later);
        Ok(())
    }

    /// Writes the tail, and gives back the space that was not needed.
    pub fn flush(&mut self, mut file: &File) -> io::Result<()> {
        file.write_all(&self.tail)?;
        self.written += self.tail.len() as u64;
        self.tail.clear();
        file.set_len(self.written)
    }
}

/// Writes two slices in one call.
pub fn write_both(mut file: &File, first: &[u8], second: &[u8]) -> io::Result<()> {
    let mut slices = &mut [IoSlice::new(first), IoSlice::new(second)][..];
    IoSlice::advance_slices(&mut slices, 0);
    while !slices.is_empty() {
        match file.write_vectored(slices)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            len => IoSlice::advance_slices(&mut slices, len),
        }
    }
    Ok(())
}

/// The space that a file has been given ahead of its writes. Setting its length gives back the rest.
#[derive(Default)]
pub struct Reservation {
    pub end: u64,
}

impl Reservation {
    /// Makes it reach beyond `len`.
    pub fn cover(&mut self, file: &File, len: u64) {
        if len > self.end {
            let end = len + len.min(MAX_RESERVATION);
            reserve(file, self.end, end);
            self.end = end;
        }
    }
}

/// Saves ext4 from booking each block as it is written. Elsewhere it can cost, as on btrfs, where
/// it turns compression off. If there is no room, the write that needs it will say so.
#[cfg(target_os = "linux")]
fn reserve(file: &File, start: u64, end: u64) {
    use rustix::fs::{FallocateFlags, fallocate, fstatfs};
    const EXT4: rustix::fs::FsWord = 0xEF53;
    if fstatfs(file).is_ok_and(|system| system.f_type == EXT4) {
        let _ = fallocate(file, FallocateFlags::KEEP_SIZE, start, end - start);
    }
}

#[cfg(not(target_os = "linux"))]
fn reserve(_: &File, _: u64, _: u64) {}

/// Has the disk work while we do, so that the last sync finds little left. Linux answers this
/// advice by starting to write the dirty pages, and keeps them in the cache.
#[cfg(target_os = "linux")]
fn start_write_back(file: &File, start: u64) {
    let _ = rustix::fs::fadvise(file, start, None, rustix::fs::Advice::DontNeed);
}

#[cfg(not(target_os = "linux"))]
fn start_write_back(_: &File, _: u64) {}
