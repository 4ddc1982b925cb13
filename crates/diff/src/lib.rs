//! Pairs records, groups their differences, and reports them.
//!
//! A [`Ledger`] compares what a chain was given with what it made, or what two chains made.
//! [`Logs`] compares two logs. Both look through a [`Lens`], and give a [`Report`].

mod html;
mod json;
mod leaves;
mod ledger;
mod lens;
mod logs;
mod narrator;
mod report;
mod tally;
mod text;

pub use leaves::for_each_leaf;
pub use ledger::Ledger;
pub use lens::Lens;
pub use logs::{Logs, Outlets};
pub use narrator::Narrator;
pub use report::{Example, Group, Records, Refusal, Report, Share};
