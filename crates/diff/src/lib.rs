//! Groups the differences between records, and reports them.

mod json;
mod ledger;
mod report;
mod tally;
pub mod terminal;
mod text;

pub use ledger::Ledger;
pub use report::{Example, Group, Records, Report};
