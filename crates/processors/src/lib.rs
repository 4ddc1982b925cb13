//! The built-in stages, and the chain file that puts stages in order.

mod chain_file;
mod constant;
mod deliver;
mod inspection;
mod jars;
mod key;
mod problem;
mod registry;
mod seen;
mod settings;
mod stages;
mod time_range;
mod when;

pub use deliver::{DeliverStage, ProjectRule};
pub use inspection::inspection;
pub use jars::jars_at;
pub use registry::Registry;
pub use settings::{Settings, read_toml};
pub use time_range::time_range;
