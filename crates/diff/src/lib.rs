//! Pairs records, and groups their differences.
//!
//! A [`Ledger`] compares what a chain was given with what it made, or what two chains made.
//! [`Logs`] compares two logs. Both look through a [`Lens`], and give the
//! [`Changes`](sareplay_report::changes::Changes).

mod ledger;
mod lens;
mod logs;
mod narrator;
mod tally;

pub use ledger::Ledger;
pub use lens::Lens;
pub use logs::{Logs, Outlets};
pub use narrator::Narrator;
