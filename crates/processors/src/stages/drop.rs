use sareplay_core::{Batch, Processor, Result};

/// Sends nothing. The stage's `when` says which records it is given.
#[derive(Clone)]
pub struct Drop;

impl Processor for Drop {
    fn process(&mut self, _: Batch<'_>) -> Result {
        Ok(())
    }
}
