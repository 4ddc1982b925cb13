//! The built-in stages, and the chain file that puts stages in order.

mod chain_file;
mod constant;
mod deliver;
mod inspection;
mod jars;
mod key;
mod person;
mod problem;
mod registry;
mod seen;
pub mod selection;
mod settings;
mod stages;
mod when;
mod wildcards;

pub use deliver::{DeliverStage, ProjectRule};
pub use inspection::inspection;
pub use jars::jars_at;
pub use person::Person;
pub use registry::Registry;
pub use settings::{Settings, read_toml};
