//! Maps a region of a file, and survives if the file is cut short meanwhile.
//!
//! Reading a mapped page that the file no longer has raises SIGBUS, which would end the process. So
//! each region is listed in a table, and a handler puts zeros in the place of one that faults. The
//! reader goes on over the zeros, and what it makes of them is thrown away: the region's owner is
//! told, and turns that into an error before any result is kept.
//!
//! All the `unsafe` that mapping needs is in this module.

#![expect(unsafe_code, reason = "a map and a signal handler have no safe interface")]

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use bytes::Bytes;
use memmap2::{Mmap, MmapOptions};

use crate::stream::shrank;
use crate::tail::read_at;

/// Several runs in one process share these. A region that finds none free is read.
static SLOTS: [Slot; 256] = [const { Slot::new() }; 256];

/// What the handler knows of one region. It may neither lock nor allocate, hence the atomics.
struct Slot {
    is_taken: AtomicBool,
    /// Its address, or 0 while the other fields are not to be trusted.
    start: AtomicUsize,
    len: AtomicUsize,
    has_lost_pages: AtomicBool,
}

impl Slot {
    const fn new() -> Slot {
        Slot {
            is_taken: AtomicBool::new(false),
            start: AtomicUsize::new(0),
            len: AtomicUsize::new(0),
            has_lost_pages: AtomicBool::new(false),
        }
    }
}

/// Some megabytes of a file.
pub struct Region(Held);

enum Held {
    Mapped(Mmap, &'static Slot),
    /// Not every file system can map.
    Read(Vec<u8>),
}

impl Region {
    /// The `len` bytes of `file` from `offset` on.
    pub fn map(file: &File, offset: u64, len: usize) -> io::Result<Arc<Region>> {
        #[cfg(unix)]
        handler::install()?;
        // SAFETY: Rust takes these bytes for unchanging, which no program can promise of a file.
        // Logs are appended to, which changes nothing here, or cut short, which the handler deals
        // with. A file that is overwritten in place during a run gives a wrong result however it
        // is read.
        let mapped = unsafe { MmapOptions::new().offset(offset).len(len).map(file) };
        let free_slot = || SLOTS.iter().find(|slot| !slot.is_taken.swap(true, Ordering::SeqCst));
        let Some((map, slot)) = mapped.ok().and_then(|map| Some((map, free_slot()?))) else {
            let bytes = read_at(file, offset, len as u64)?;
            return if bytes.len() == len {
                Ok(Arc::new(Region(Held::Read(bytes))))
            } else {
                Err(shrank())
            };
        };
        slot.len.store(len, Ordering::SeqCst);
        slot.has_lost_pages.store(false, Ordering::SeqCst);
        slot.start.store(map.as_ptr() as usize, Ordering::SeqCst);
        Ok(Arc::new(Region(Held::Mapped(map, slot))))
    }

    /// Its bytes, which keep it alive.
    pub fn bytes(self: &Arc<Region>) -> Bytes {
        Bytes::from_owner(Shared(Arc::clone(self)))
    }

    /// Whether any of its bytes have turned to zeros.
    pub fn has_lost_pages(&self) -> bool {
        matches!(&self.0, Held::Mapped(_, slot) if slot.has_lost_pages.load(Ordering::SeqCst))
    }
}

/// The slot is emptied before the map goes, so it never names an address that another may get.
impl Drop for Region {
    fn drop(&mut self) {
        if let Held::Mapped(_, slot) = &self.0 {
            slot.start.store(0, Ordering::SeqCst);
            slot.is_taken.store(false, Ordering::SeqCst);
        }
    }
}

struct Shared(Arc<Region>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        match &self.0.0 {
            Held::Mapped(map, _) => map,
            Held::Read(bytes) => bytes,
        }
    }
}

/// Windows needs none, since it lets nobody cut a mapped file short.
#[cfg(unix)]
mod handler {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;
    use std::sync::atomic::Ordering;
    use std::{io, mem, ptr};

    use super::SLOTS;

    /// The action that ours has replaced, and the size of a page.
    static PREVIOUS: OnceLock<(libc::sigaction, usize)> = OnceLock::new();

    pub fn install() -> io::Result<()> {
        static ERROR_CODE: OnceLock<Option<i32>> = OnceLock::new();
        let code = ERROR_CODE.get_or_init(|| {
            // SAFETY: Zeros are a valid `sigaction`, the pointers are to live values, and
            // `on_bus_error` has the signature that SA_SIGINFO asks for.
            let status = unsafe {
                let (mut previous, mut ours): (_, libc::sigaction) = (mem::zeroed(), mem::zeroed());
                libc::sigaction(libc::SIGBUS, ptr::null(), &mut previous);
                PREVIOUS.get_or_init(|| (previous, libc::sysconf(libc::_SC_PAGESIZE) as usize));
                ours.sa_sigaction = on_bus_error as *const () as usize;
                ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                libc::sigaction(libc::SIGBUS, &ours, ptr::null_mut())
            };
            io::Error::last_os_error().raw_os_error().filter(|_| status != 0)
        });
        code.map_or(Ok(()), |code| Err(io::Error::from_raw_os_error(code)))
    }

    extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
        type Plain = extern "C" fn(c_int);
        type WithInfo = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
        let Some((previous, page)) = PREVIOUS.get() else { return };
        // SAFETY: The kernel passes a valid `info`, which for SIGBUS has an address.
        if put_zeros_around(unsafe { (*info).si_addr() } as usize, *page) {
            return;
        }
        // SAFETY: `previous` is what the kernel gave us, and its flags say which type it has.
        unsafe {
            match previous.sa_sigaction {
                // The fault comes again on return, and then ends the process.
                libc::SIG_DFL | libc::SIG_IGN => {
                    _ = libc::sigaction(signal, previous, ptr::null_mut())
                }
                handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                    mem::transmute::<usize, WithInfo>(handler)(signal, info, context);
                }
                handler => mem::transmute::<usize, Plain>(handler)(signal),
            }
        }
    }

    /// Says whether `address` is in a region, whose pages from there on are now zeros.
    fn put_zeros_around(address: usize, page: usize) -> bool {
        for slot in &SLOTS {
            let (start, len) = (slot.start.load(Ordering::SeqCst), slot.len.load(Ordering::SeqCst));
            let is_settled = start != 0 && slot.start.load(Ordering::SeqCst) == start;
            if !is_settled || !(start..start + len).contains(&address) {
                continue;
            }
            let (first, flags) = (address / page * page, libc::MAP_PRIVATE | libc::MAP_ANON);
            let (at, len) = (first as *mut c_void, start + len - first);
            slot.has_lost_pages.store(true, Ordering::SeqCst);
            // SAFETY: The thread that faulted is reading this region, so it is alive. The new pages
            // replace only its own, and are unmapped with it.
            return unsafe {
                libc::mmap(at, len, libc::PROT_READ, flags | libc::MAP_FIXED, -1, 0) == at
            };
        }
        false
    }
}
