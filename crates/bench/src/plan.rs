use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::num::NonZero;
use std::path::Path;
use std::time::{Duration, Instant};

use encoding_rs::Encoding;
use sareplay_engine::{Chain, Error, Options, Summary, replay};
use sareplay_reader::{Input, Reader, WithAccessLogs};
use sareplay_writer::{Records, Target};

use crate::timings::Timings;
use crate::{Baseline, Measurement};

/// A job that is shorter than this is repeated within one timing, or it would be mostly noise.
const SHORTEST_TIMING: Duration = Duration::from_millis(50);

/// What to measure.
pub struct Plan<'a> {
    /// Files that can be read again and again.
    pub inputs: &'a [Input],
    /// Their encoding.
    pub encoding: &'static Encoding,
    /// The chain.
    pub chain: &'a Chain,
    /// How to run it.
    pub options: &'a Options,
    /// How many runs are not timed.
    pub warmup: usize,
    /// How many timings are taken.
    pub runs: NonZero<usize>,
}

impl Plan<'_> {
    /// Replays the inputs to a temporary file, and copies them to one, by turns.
    pub fn measure(&self) -> Result<Measurement, Error> {
        let scratch =
            tempfile::tempdir().map_err(|cause| Error::write("a temporary folder", cause))?;
        let out = scratch.path().join("output");
        let (mut replays, mut copies, mut summaries) =
            (Timings::default(), Timings::default(), Vec::new());
        for run in 0..self.warmup + self.runs.get() {
            let (seconds, (summary, stored_bytes)) = time(&out, || self.replay(&out))?;
            if summary.counts.read == 0 {
                return Err(Error::input("the input", "it has no record to time"));
            }
            let (copy_seconds, ()) = time(&out, || self.copy(stored_bytes, &out))?;
            if run >= self.warmup {
                replays.0.push(seconds);
                copies.0.push(copy_seconds);
                summaries.push(summary);
            }
        }
        let baseline = Baseline::new(&summaries[0], self.options.threads, replays);
        Ok(Measurement {
            baseline,
            copies,
            summaries,
            stages: self.chain.names(),
            peak_memory: peak_memory(),
        })
    }

    /// Also gives how much of the files was read, which a limit may make less than all.
    fn replay(&self, out: &Path) -> Result<(Summary, u64), Error> {
        let mut reader = WithAccessLogs(Reader::new(self.inputs.to_vec()).encoding(self.encoding));
        let mut records = Records::open(Target::new(out))?;
        let summary = replay(&mut reader, self.chain, &mut records, self.options)?;
        records.seal()?.finish()?;
        Ok((summary, reader.0.progress().bytes()))
    }

    /// Does what `dd bs=256k` does. `io::copy` might have the file system share the blocks.
    fn copy(&self, mut left: u64, out: &Path) -> Result<(), Error> {
        let failed_write = |cause| Error::write(out.display(), cause);
        let (mut file, mut buffer) = (File::create(out).map_err(failed_write)?, vec![0; 256 << 10]);
        for input in self.inputs {
            let failed_read = |cause: io::Error| Error::read(input, cause);
            let mut source = input.open().map_err(failed_read)?.take(left);
            while let len @ 1.. = source.read(&mut buffer).map_err(failed_read)? {
                self.options.check_stop()?;
                file.write_all(&buffer[..len]).map_err(failed_write)?;
            }
            left = source.limit();
        }
        Ok(())
    }
}

/// The seconds that `job` takes to write a new `out`, and its last result.
fn time<T>(out: &Path, mut job: impl FnMut() -> Result<T, Error>) -> Result<(f64, T), Error> {
    let (mut elapsed, mut repeats) = (Duration::ZERO, 0);
    loop {
        let started = Instant::now();
        let result = job()?;
        (elapsed, repeats) = (elapsed + started.elapsed(), repeats + 1);
        fs::remove_file(out).map_err(|cause| Error::write(out.display(), cause))?;
        if elapsed >= SHORTEST_TIMING {
            return Ok((elapsed.as_secs_f64() / f64::from(repeats), result));
        }
    }
}

/// The most bytes that this process has had resident. Only Linux tells.
fn peak_memory() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<u64>().ok()? * 1024)
}
