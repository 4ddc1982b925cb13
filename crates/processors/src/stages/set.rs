use sareplay_core::{Batch, Processor, Result};
use serde::Deserialize;

use crate::constant::{Constant, Fields};

/// Sets fields to constants.
#[derive(Clone, Deserialize)]
pub struct Set {
    fields: Fields<Constant>,
}

impl Processor for Set {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            for (path, value) in &self.fields.0 {
                record.set(path, &value.0)?;
            }
            record.send();
        }
        Ok(())
    }
}
