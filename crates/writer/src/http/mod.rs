//! Sends records to a Sensors Data server.

mod body;
mod connections;
mod console;
mod delivery;
mod endpoint;
mod lanes;
mod load;
mod receipts;
mod resolver;
mod transport;

pub use console::{Console, Naming};
pub use delivery::Delivery;
pub use endpoint::Endpoint;
pub use load::{LoadTest, OnSecond, Timetable};
pub use transport::{Address, Transport};
