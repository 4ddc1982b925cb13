//! Finds what is in a log, how that has drifted, and the tracking plan that it keeps.
//!
//! A [`Profiler`] is a sink. On any core it sorts the values of a chunk into `columns`, and boils
//! each down to a few `notes`. In input order, it adds those to its [`Totals`].
//!
//! Totals depend only on which records there are, and not on how they were cut into chunks or
//! shards. The one exception is which names get a place when there are too many.

mod columns;
mod distinct;
mod drift;
mod field;
mod hints;
mod histogram;
mod notes;
mod plan_file;
mod profiler;
mod range;
mod sample;
mod spelling;
mod summing_up;
mod timeline;
mod totals;
mod trouble;
mod values;

pub use drift::find_drift;
pub use plan_file::tracking_plan;
pub use profiler::Profiler;
pub use totals::Totals;
