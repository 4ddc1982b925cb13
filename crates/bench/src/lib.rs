//! Times a chain on the user's own logs, beside a plain copy and against a saved baseline.

mod baseline;
mod benchmark;
mod measurement;
mod timings;

pub use baseline::{Baseline, Comparison};
pub use benchmark::Benchmark;
pub use measurement::Measurement;
