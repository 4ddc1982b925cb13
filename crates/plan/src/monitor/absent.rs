//! Stands for this module in a build without the feature `serve`.

use sareplay_core::NotBuilt;
use sareplay_engine::{Error, Notify};

use super::Monitor;

impl Monitor {
    pub fn serve(&self, _: &str, _: &Notify) -> Result<Box<dyn Send>, Error> {
        Err(NotBuilt { what: "--metrics", feature: "serve" }.into())
    }
}
