use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use sareplay_engine::{Error, Sinks};
use sareplay_plan::{Input, Outcome, Output, RejectsTo, Replay, Run};
use sareplay_reader::InputFile;

use crate::timings::Timings;
use crate::{Baseline, Measurement};

/// A job that is shorter than this is repeated within one timing, or it would be mostly noise.
const SHORTEST_TIMING: Duration = Duration::from_millis(50);

/// What to measure.
pub struct Benchmark {
    /// The replay. Its records go to a temporary file too.
    pub plan: Replay,
    /// How many runs are not timed.
    pub warmup: usize,
    /// How many timings are taken.
    pub runs: NonZero<usize>,
}

impl Benchmark {
    /// Replays the input to a temporary file, and copies it to one, by turns.
    pub fn measure(mut self) -> Result<Measurement, Error> {
        (self.plan.is_timed, self.plan.rejects) = (true, RejectsTo::Nowhere);
        self.plan.input = self.plan.input.ignoring_limits();
        let run = self.plan.clone().open()?;
        let (threads, files) = (run.threads(), run.finished_files().map(Vec::from));
        let files = match files {
            Some(files) => files,
            None => vec![self.record(run)?],
        };
        self.plan.on_notice = Arc::new(|_| {});

        let scratch =
            tempfile::tempdir().map_err(|cause| Error::write("a temporary folder", cause))?;
        let out = scratch.path().join("output");
        let (mut replays, mut copies, mut outcomes) =
            (Timings::default(), Timings::default(), Vec::new());
        for run in 0..self.warmup + self.runs.get() {
            let (seconds, (outcome, stored_bytes)) = time(&out, || self.replay(&out))?;
            if outcome.counts.read == 0 {
                return Err(Error::input("the input", "it has no record to time"));
            }
            let (copy_seconds, ()) = time(&out, || self.copy(&files, stored_bytes, &out))?;
            if run >= self.warmup {
                replays.0.push(seconds);
                copies.0.push(copy_seconds);
                outcomes.push(outcome);
            }
        }
        let baseline = Baseline::new(&outcomes[0], threads, replays);
        Ok(Measurement { baseline, copies, outcomes, peak_memory: peak_memory() })
    }

    /// Keeps in a log the records of an input that cannot be read again, and has the plan read that.
    fn record(&mut self, run: Run) -> Result<InputFile, Error> {
        let (log, _) =
            run.without_chain().into_log(Sinks::default()).map_err(|it| it.into_kind())?;
        let plan = &mut self.plan;
        (plan.on_notice)("the input cannot be read again, so a log of its records is timed");
        // The stop that has ended live input must not end the timings too.
        if plan.input.is_live() {
            plan.stop.store(false, Ordering::Relaxed);
        }
        (plan.input, plan.resume) = (Input::files(vec![log.clone()]), Default::default());
        (plan.limit, plan.shard) = (None, None);
        Ok(log)
    }

    /// Also gives how much of the files was read, which a limit or a shard may make less than all.
    fn replay(&self, out: &Path) -> Result<(Outcome, u64), Error> {
        let (mut plan, read) =
            (self.plan.clone().to(Output::file(out)), Arc::<AtomicU64>::default());
        let noted = Arc::clone(&read);
        plan.on_progress = Some(Arc::new(move |bytes, _| noted.store(bytes, Ordering::Relaxed)));
        let outcome = plan.run().map_err(|error| error.into_kind())?;
        Ok((outcome, read.load(Ordering::Relaxed)))
    }

    /// Does what `dd bs=256k` does. `io::copy` might have the file system share the blocks.
    fn copy(&self, files: &[InputFile], mut left: u64, out: &Path) -> Result<(), Error> {
        let failed_write = |cause| Error::write(out.display(), cause);
        let (mut file, mut buffer) = (File::create(out).map_err(failed_write)?, vec![0; 256 << 10]);
        for input in files {
            let failed_read = |cause: io::Error| Error::read(input, cause);
            let mut source = input.open().map_err(failed_read)?.take(left);
            while let len @ 1.. = source.read(&mut buffer).map_err(failed_read)? {
                if self.plan.stop.load(Ordering::Relaxed) {
                    return Err(Error::Interrupted);
                }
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
