//! The sinks of a run: its records, to a file or a server, and its rejects.
//! No result is left half-written.

mod append_lock;
mod bulk;
mod compression;
mod destination;
mod durable;
mod http;
mod partial;
mod records;
mod rejects;
mod target;
mod throttle;

pub use destination::Destination;
pub use durable::{Unsynced, rename_durably, sync_name};
pub use http::{Address, Console, Delivery, Endpoint, Naming, Receipts, Transport};
pub use records::Records;
pub use rejects::Rejects;
pub use target::{Target, behind_links};
pub use throttle::{Rate, Throttle};
