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
    values: HashMap<String, Entry>,
    default: Option<Constant>,
}

/// To TOML, an unquoted `1.5 = "x"` is a table under the key `1`, which would never match.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Constant")]
struct Entry(Constant);

impl TryFrom<Constant> for Entry {
    type Error = &'static str;

    fn try_from(value: Constant) -> Result<Entry, Self::Error> {
        match value.0.value().kind() {
            Kind::Object => Err("a value here cannot be a table; a key with dots needs quotes"),
            _ => Ok(Entry(value)),
        }
    }
}

impl Processor for Map {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            if let Some(value) = record.value(&self.from).filter(|value| value.kind() != Kind::Null)
                && let Some(found) =
                    self.values.get(&*key(value)).map(|entry| &entry.0).or(self.default.as_ref())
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
