//! Refuses packed data that expands beyond reason, before it has filled a disk.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::decode::Bytes;

/// Logs pack to between a fifth and a fiftieth. Zeros pack to a thousandth, and less.
const MAX_RATIO: u64 = 500;
/// What any file may expand to.
const ALWAYS_ALLOWED: u64 = 256 << 20;

/// How many bytes have been read from one file, and how many have come out of those at all depths.
/// Clones share the counts.
#[derive(Clone, Default)]
pub struct Expansion {
    packed: Arc<AtomicU64>,
    unpacked: Arc<AtomicU64>,
}

impl Expansion {
    /// For a file of `len` bytes.
    pub fn of(len: u64) -> Expansion {
        Expansion { packed: Arc::new(len.into()), ..Expansion::default() }
    }

    /// Counts `len` more bytes that come out, and fails if they are too many.
    pub fn add(&self, len: u64) -> io::Result<()> {
        let unpacked = self.unpacked.fetch_add(len, Ordering::Relaxed).saturating_add(len);
        let allowed = self.packed.load(Ordering::Relaxed).saturating_mul(MAX_RATIO);
        if unpacked <= allowed.max(ALWAYS_ALLOWED) {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "it expands to over {MAX_RATIO} times its size; if that is meant, unpack it first"
        )))
    }

    /// The bytes of the file itself, counted as they are read.
    pub(crate) fn counting(&self, bytes: Bytes) -> Bytes {
        let packed = Arc::clone(&self.packed);
        Box::new(Observed(bytes, move |len| {
            packed.fetch_add(len, Ordering::Relaxed);
            Ok(())
        }))
    }

    /// Bytes that come out of it, which fail once they are too many.
    pub(crate) fn limiting(&self, bytes: Bytes) -> Bytes {
        let expansion = self.clone();
        Box::new(Observed(bytes, move |len| expansion.add(len)))
    }
}

struct Observed<F>(Bytes, F);

impl<F: FnMut(u64) -> io::Result<()>> Read for Observed<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        (self.1)(len as u64).map(|()| len)
    }
}
