//! The value converters of the Sensors Data Writer. Nothing here reads or writes a file.
//!
//! A list of [`Converters`] is compiled once from its JSON, and then applied to [`Value`]s.

mod chain;
pub mod date;
mod kinds;
pub mod number;
mod param;
mod reference;
mod script;
mod value;

pub use chain::{Converters, Fault, Row, Scope};
pub use reference::reference;
pub use value::Value;
