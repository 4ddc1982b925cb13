//! Times a chain on the user's own logs, beside a plain copy and against a saved baseline.

mod baseline;
mod measurement;
mod plan;
mod timings;

pub use baseline::{Baseline, Comparison};
pub use measurement::Measurement;
pub use plan::Plan;
