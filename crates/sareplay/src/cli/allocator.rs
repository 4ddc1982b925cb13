//! Keeps the allocator from holding on to large buffers.

/// Once glibc has seen a large buffer freed, it keeps up to 64 MiB of such buffers for each thread.
/// Fixed thresholds have it give them back to the system.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub fn tune() {
    // SAFETY: `mallopt` takes two integers, and locks the allocator while it stores them.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 20);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn tune() {}
