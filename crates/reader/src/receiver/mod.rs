//! The endpoints that the SDKs of Sensors Data send to, as a source of records.

mod allowance;
mod endpoints;
mod inbox;
mod replies;
mod server;
mod status;

pub use inbox::Inbox;
pub use replies::{Replies, SyncFiles};
pub use server::{Listener, Server, Settings};
pub use status::Metrics;
