//! The requests that the SDKs send, as they arrive or as an access log has kept them.

pub mod access_log;
mod batch;
mod decode;
mod forwarded;
mod refusal;

pub use decode::{Form, MAX_INFLATED, NO_DATA};
pub use forwarded::client_address;
pub use refusal::Refusal;
