//! The sinks of a run: its records, to a file or a server, and its rejects.
//! No result is left half-written.

mod bulk;
mod compression;
mod destination;
mod http;
mod records;
mod rejects;
mod throttle;

pub use destination::{Destination, Target};
pub use http::{Address, Console, Delivery, Endpoint, Naming, Receipts, Transport};
pub use records::Records;
pub use rejects::Rejects;
pub use throttle::{Rate, Throttle};
