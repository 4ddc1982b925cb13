//! Reports what a Sensors Data server would reject, cut or drop. The rules are in `sareplay-core`;
//! this applies them to a run, and adds those that take more than one record.

mod checker;
mod columns;
mod groups;
mod repeats;
mod report;

pub use checker::Checker;
pub use report::{Records, Report};
