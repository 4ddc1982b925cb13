//! The value converters of the Sensors Data Writer. Nothing here reads or writes a file.
//!
//! A list of [`Converters`] is compiled once from its JSON, and then applied to [`Value`]s.

mod chain;
pub mod date;
mod kinds;
pub mod number;
mod param;
#[cfg(feature = "scripts")]
mod reference;
#[cfg(feature = "scripts")]
mod script;
mod value;

pub use chain::{Converters, Fault, Row, Scope};
#[cfg(feature = "scripts")]
pub use reference::reference;
pub use value::Value;
