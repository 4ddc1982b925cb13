//! Stands for this module in a build without the feature `deliver`.

use sareplay_core::NotBuilt;
use sareplay_engine::{Chain, Error, Sinks};
use sareplay_report::load::Traffic;
use sareplay_writer::{Keeping, Taken, Unsynced};

use crate::source::{Facts, Opened};
use crate::{Outcome, Replay};

/// No servers.
#[derive(Default)]
pub struct Servers(());

impl Servers {
    pub fn new(plan: &Replay, _: &Facts, _: &mut Chain) -> Result<Servers, Error> {
        if plan.outputs.iter().any(|output| output.url().is_some()) {
            return Err(NotBuilt { what: "delivery to servers", feature: "deliver" }.into());
        }
        Ok(Servers(()))
    }

    pub fn names(&self) -> Vec<String> {
        Vec::new()
    }

    pub fn connect(
        &mut self,
        _: &Replay,
        _: &Facts,
        _: impl Fn(usize) -> Option<Keeping>,
    ) -> Result<(), Error> {
        Ok(())
    }

    pub fn loop_input(&self, opened: Opened, _: &Replay) -> Result<Opened, Error> {
        Ok(opened)
    }

    pub fn start_forwarding(&mut self, _: &Replay, _: Option<&Unsynced>) -> Result<(), Error> {
        Ok(())
    }

    pub fn traffic(&self) -> Option<Traffic> {
        None
    }

    pub fn conclude(&mut self, _: &mut Outcome) -> Result<(), Error> {
        Ok(())
    }

    pub fn add_sinks<'a>(&'a mut self, _: &mut Sinks<'a>) {}

    pub fn land(&mut self) -> Result<(), Error> {
        Ok(())
    }

    pub fn taken(&self) -> Vec<(String, &Taken)> {
        Vec::new()
    }

    pub fn finish(self) -> Result<(), Error> {
        Ok(())
    }
}
