//! The sinks that write: a run's records, to a file or a server, and its rejects.
//! No result is left half-written.

mod append_lock;
mod bulk;
mod compression;
mod destination;
mod durable;
mod file;
#[cfg(feature = "deliver")]
mod http;
mod journal;
mod partial;
mod records;
mod rejects;
mod routes;
mod table;
mod taken;
mod target;
mod throttle;
mod traffic;

pub use destination::Destination;
use durable::rename_durably;
pub use durable::{Unsynced, sync_name};
pub use file::{Extent, FileState, Keeping};
#[cfg(feature = "deliver")]
pub use http::{
    Address, Console, Delivery, Endpoint, LoadTest, Naming, OnSecond, Timetable, Transport,
};
use partial::private;
pub use records::Records;
pub use rejects::{Rejects, RejectsFile};
pub use routes::{Guard, Named, Routes, Template};
pub use table::{Table, TableFormat, Tabulation, refuse_unwritten};
pub use taken::Taken;
pub use target::{Target, behind_links};
pub use throttle::{Rate, Throttle};
pub use traffic::TrafficMeter;
