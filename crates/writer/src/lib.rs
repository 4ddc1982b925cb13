//! The sinks of a run: its records and its rejects. No result is left half-written.

mod bulk;
mod compression;
mod destination;
mod records;
mod rejects;

pub use destination::{Destination, Target};
pub use records::Records;
pub use rejects::Rejects;
