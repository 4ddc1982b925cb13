use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;
use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{SigId, flag, low_level};

const GRACE: Duration = Duration::from_millis(500);

/// Turns Ctrl-C into an error that ends the run, so that unfinished files are removed on the way
/// out. If the run is stuck, another Ctrl-C a second later ends the process.
#[derive(Default)]
pub struct Interrupt {
    pub stop: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
    /// What is done on SIGHUP.
    on_hangup: RefCell<Vec<SigId>>,
}

impl Interrupt {
    pub fn listen(&self) -> io::Result<()> {
        let is_stuck = Arc::new(AtomicBool::new(false));
        let register = |signal| -> io::Result<_> {
            Ok([
                flag::register_conditional_default(signal, Arc::clone(&is_stuck))?,
                flag::register_usize(signal, Arc::clone(&self.signal), signal as usize)?,
                flag::register(signal, Arc::clone(&self.stop))?,
            ])
        };
        register(SIGINT)?;
        register(SIGTERM)?;
        if let Some(signal) = hangup() {
            self.on_hangup.replace(register(signal)?.into());
        }
        // Not at once, because `timeout` and others send one signal twice.
        let stop = Arc::clone(&self.stop);
        thread::Builder::new().name("interrupt".to_owned()).spawn(move || {
            while !is_stuck.load(Ordering::Relaxed) {
                let was_stopped = stop.load(Ordering::Relaxed);
                thread::sleep(GRACE);
                is_stuck.store(was_stopped, Ordering::Relaxed);
            }
        })?;
        Ok(())
    }

    /// Has SIGHUP only set `flag`. A service must outlive its terminal and logrotate's `postrotate`.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn note_hangup_in(&self, flag: Arc<AtomicBool>) -> io::Result<()> {
        #[cfg(unix)]
        flag::register(signal_hook::consts::SIGHUP, flag)?;
        for action in self.on_hangup.take() {
            low_level::unregister(action);
        }
        Ok(())
    }

    /// What a shell reports for a process that the signal ended.
    pub fn exit_status(&self) -> u8 {
        128 + self.signal.load(Ordering::Relaxed) as u8
    }
}

/// SIGHUP, unless it is ignored, as under `nohup`. Only Linux tells that without unsafe code.
fn hangup() -> Option<i32> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    (u64::from_str_radix(ignored.trim(), 16).ok()? & 1 == 0).then_some(1)
}
