use serde::{Deserialize, Serialize};

/// The seconds that one job took, each time that it was run.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Timings(pub Vec<f64>);

impl Timings {
    pub fn median(&self) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
    }

    /// The standard deviation as a share of the median. It is estimated from the median deviation,
    /// so that one disturbed run does not hide a regression.
    pub fn spread(&self) -> f64 {
        let median = self.median();
        1.4826 * Timings(self.0.iter().map(|seconds| (seconds - median).abs()).collect()).median()
            / median
    }

    pub fn range(&self) -> [f64; 2] {
        [f64::min, f64::max].map(|pick| self.0.iter().copied().reduce(pick).unwrap_or_default())
    }
}
