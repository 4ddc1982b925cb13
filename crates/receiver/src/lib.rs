//! The endpoints that the SDKs of Sensors Data send to, as a source of records, and the access log
//! in which the vendor's receiver keeps such requests.

mod access_log;
mod allowance;
mod batch;
mod decode;
mod endpoints;
mod forwarded;
mod inbox;
mod refusal;
mod replies;
mod server;

pub use access_log::WithAccessLogs;
#[doc(hidden)]
pub use decode::Fields;
pub use inbox::Inbox;
pub use refusal::Refusal;
pub use replies::{Replies, SyncFiles};
pub use server::{Listener, Server, Settings};
