//! Stands for `requests.rs` in a build without the feature `serve`.

use std::collections::BTreeMap;

use sareplay_core::NotBuilt;
use sareplay_engine::{Error, Options, Sinks};
use sareplay_writer::Unsynced;

use super::Opened;
use crate::Replay;

pub enum Receiver {}

pub fn open(_: &str, _: Option<String>, _: &Replay, _: &Options) -> Result<Opened, Error> {
    Err(NotBuilt { what: "the receiver", feature: "serve" }.into())
}

impl Receiver {
    pub fn unsynced(&self) -> &Unsynced {
        match *self {}
    }

    pub fn add_sinks<'a>(&'a mut self, _: &mut Sinks<'a>) {
        match *self {}
    }

    pub fn finish(self) -> BTreeMap<u16, u64> {
        match self {}
    }
}
