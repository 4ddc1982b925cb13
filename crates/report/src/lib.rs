//! What a run has found, and how that is shown.
//!
//! A [`Report`] is the [`Account`] of a run and one [`Subject`]: its [`changes`], its [`findings`],
//! its [`profile`] or its [`load`]. Each subject is plain data with a JSON format of its own. For people it is
//! laid out as *blocks* (`document.rs`), which a terminal, Markdown and HTML each draw in their way.

mod account;
pub mod changes;
mod document;
mod examples;
pub mod findings;
pub mod html;
pub mod load;
mod markdown;
pub mod profile;
mod report;
pub mod terminal;
pub mod text;

pub use account::{Account, RejectedRecord};
pub use examples::{Earliest, MAX_EXAMPLE_LEN, Place, as_text, bounded, bounded_pair};
pub use report::{Format, Report, ShardLabel, Subject};
