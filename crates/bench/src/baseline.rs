use std::num::NonZero;
use std::path::Path;
use std::{fmt, fs, io};

use sareplay_engine::Error;
use sareplay_plan::Outcome;
use serde::{Deserialize, Serialize};

use crate::timings::Timings;

/// Saved timings. This type is the format, version 1.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Baseline {
    version: u32,
    pub(crate) records: u64,
    pub(crate) bytes: u64,
    pub(crate) threads: usize,
    pub(crate) seconds: Timings,
}

impl Baseline {
    pub(crate) fn new(outcome: &Outcome, threads: NonZero<usize>, seconds: Timings) -> Baseline {
        Baseline {
            version: 1,
            records: outcome.counts.read,
            bytes: outcome.bytes,
            threads: threads.get(),
            seconds,
        }
    }

    /// Reads the file at `path`.
    pub fn load(path: &Path) -> Result<Baseline, Error> {
        let load = || match serde_json::from_slice::<Baseline>(&fs::read(path)?) {
            Ok(Baseline { version: 2.., .. }) => Err(io::Error::other("it takes a newer sareplay")),
            Ok(baseline) if baseline.seconds.range()[0] > 0.0 => Ok(baseline),
            Ok(_) => Err(io::Error::other("it has no timings; make a baseline with --save")),
            Err(error) => Err(io::Error::other(format!("{error}; make a baseline with --save"))),
        };
        load().map_err(|cause| Error::read(path.display(), cause))
    }

    /// The content of the file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a baseline is JSON") + "\n"
    }

    /// Compares `new` timings of the same input with these. `threshold` is a share, such as 0.1.
    pub fn compare(&self, new: &Baseline, threshold: f64) -> Result<Comparison, Error> {
        let job = |of: &Baseline| {
            format!("{} records of {} bytes on {} threads", of.records, of.bytes, of.threads)
        };
        if job(self) != job(new) {
            return Err(Error::setting(format!(
                "the baseline is for {}, not {}; save a new one",
                job(self),
                job(new)
            )));
        }
        Ok(Comparison {
            slowdown: new.seconds.median() / self.seconds.median() - 1.0,
            noise: 2.0 * self.seconds.spread().hypot(new.seconds.spread()),
            threshold,
        })
    }
}

/// New timings against a baseline.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    slowdown: f64,
    noise: f64,
    threshold: f64,
}

impl Comparison {
    /// Whether they are slower by more than the threshold, and by more than the noise.
    pub fn is_regression(&self) -> bool {
        self.slowdown > self.threshold.max(self.noise)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [change, threshold, noise] =
            [self.slowdown.abs(), self.threshold, self.noise].map(|share| 100.0 * share);
        let verdict = if self.is_regression() { "regression" } else { "no regression" };
        let way = if self.slowdown > 0.0 { "more" } else { "less" };
        write!(
            out,
            "{verdict}: {change:.1}% {way} time than the baseline (threshold {threshold:.1}%, noise {noise:.1}%)"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regression_is_beyond_both_the_threshold_and_the_noise() {
        let baseline = |seconds: [f64; 5]| {
            Baseline::new(&Outcome::default(), NonZero::<usize>::MIN, Timings(seconds.into()))
        };
        let old = baseline([1.0, 1.01, 0.99, 1.0, 9.0]);
        for (new, is_regression) in [
            ([1.2, 1.21, 1.19, 1.2, 1.2], true),
            ([1.08, 1.08, 1.08, 1.08, 1.08], false),
            ([1.2, 0.9, 1.5, 1.0, 1.4], false),
            ([0.5, 0.5, 0.5, 0.5, 0.5], false),
        ] {
            assert_eq!(
                old.compare(&baseline(new), 0.1).unwrap().is_regression(),
                is_regression,
                "{new:?}"
            );
        }
    }
}
