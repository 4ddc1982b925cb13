use std::borrow::Cow;

use foldhash::HashMap;
use sareplay_core::{Batch, Kind, Path, Processor, Result, Value};
use serde::Deserialize;

use crate::constant::Constant;

/// Looks one field up in a table, and sets another to what is found.
#[derive(Clone, Deserialize)]
pub struct Map {
    from: Path,
    to: Path,
    values: HashMap<String, Constant>,
    default: Option<Constant>,
}

impl Processor for Map {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            if let Some(value) = record.value(&self.from).filter(|value| value.kind() != Kind::Null)
                && let Some(found) = self.values.get(&*key(value)).or(self.default.as_ref())
            {
                record.set(&self.to, &found.0)?;
            }
            record.send();
        }
        Ok(())
    }
}

/// TOML's keys are text, so a number or a boolean is looked up as it is written, and `1.0` as `1`.
#[inline]
fn key(value: Value<'_>) -> Cow<'_, str> {
    value.as_str().unwrap_or_else(|| match value.json().contains(['.', 'e', 'E']) {
        true => value.to::<i128>().map_or(value.json().into(), |whole| whole.to_string().into()),
        false => value.json().into(),
    })
}
