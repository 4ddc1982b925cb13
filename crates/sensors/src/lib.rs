//! What the records and requests of Sensors Data mean: the server's rules, times, IDs, and the
//! form in which the SDKs send. Nothing here knows of files, sockets or threads.

pub mod arrival;
pub mod log_escapes;
mod people;
pub mod percent;
pub mod request;
mod rules;
mod time;

pub use people::People;
pub use rules::{
    Effect, Finding, Judge, Limits, Property, PropertyId, PropertyType, RepeatKey, Rule,
    TrackingPlan, Verdict, has_reserved_prefix, is_datetime, is_event, is_project_name,
    is_usable_name, preset_type,
};
pub use time::{epoch_milliseconds, is_seconds};
