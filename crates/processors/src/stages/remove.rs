use sareplay_core::{Batch, Path, Processor, Result};
use serde::Deserialize;

/// Removes fields.
#[derive(Clone, Deserialize)]
pub struct Remove {
    fields: Vec<Path>,
}

impl Processor for Remove {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            for path in &self.fields {
                record.remove(path);
            }
            record.send();
        }
        Ok(())
    }
}
