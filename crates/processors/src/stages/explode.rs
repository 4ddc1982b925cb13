use sareplay_core::{Batch, Kind, Path, Processor, Record, Result, Value, path};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

pub const MANUAL: &str = r#"Sends a record for each element of the array at `field`, in the place of the one that has them all.

The members of an object join the properties, over any of the same name, and the array goes. Any other element takes the array's
place. A record whose array is empty or absent passes unchanged. The records that come of one may have 32 MiB together.

Each gets a `_track_id` of its own. That derives from its source's, so the server still knows a record that was sent twice.

```toml
field = "properties.items"
```

```
in   {"_track_id":7,"properties":{"order":1,"items":[{"sku":"a"},{"sku":"b","gift":true}]}}
out  {"_track_id":-1205697022,"properties":{"order":1,"sku":"a"}}
out  {"_track_id":1883573245,"properties":{"order":1,"sku":"b","gift":true}}
in   {"_track_id":8,"properties":{"items":["new"]}}
out  {"_track_id":1798065139,"properties":{"items":"new"}}
in   {"_track_id":9,"properties":{"items":[]}}
out  {"_track_id":9,"properties":{"items":[]}}
```"#;

const MAX_TOTAL_LEN: usize = 32 << 20;

#[derive(Clone, Deserialize)]
pub struct Explode {
    field: Path,
    /// Room for the path of a property.
    #[serde(skip)]
    path: String,
}

impl Processor for Explode {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for record in batch {
            match record.value(&self.field).map(|value| (value.kind(), value)) {
                Some((Kind::Array, list)) if list.elements().next().is_some() => {
                    self.explode(&record, list)?;
                }
                None | Some((Kind::Null | Kind::Array, _)) => record.send(),
                Some((other, _)) => {
                    let field = &*self.field;
                    return Err(format!("{field} is {other}, where an array is needed").into());
                }
            }
        }
        Ok(())
    }
}

impl Explode {
    fn explode(&mut self, source: &Record<'_>, list: Value<'_>) -> Result {
        let rest_len = source.original().json().len() - list.json().len();
        if list.elements().count().saturating_mul(rest_len) > MAX_TOTAL_LEN {
            let field = &*self.field;
            return Err(format!("{field} would make over 32 MiB of records").into());
        }
        // An odd step meets no number twice, and so not the source's either.
        let (mut track_id, step) =
            match source.value("_track_id").filter(|it| it.kind() != Kind::Null) {
                Some(id) => {
                    let number =
                        id.as_str().unwrap_or(id.json().into()).parse::<i64>().unwrap_or(0);
                    (number as i32, xxh3_64(id.json().as_bytes()) as i32 | 1)
                }
                None => (0, source.seed() as i32 | 1),
            };
        for element in list.elements() {
            let mut record = source.clone();
            track_id = track_id.wrapping_add(step);
            record.set("_track_id", track_id)?;
            if element.kind() != Kind::Object {
                record.set(&self.field, element)?;
            } else {
                record.remove(&self.field);
            }
            for (key, value) in element.members() {
                "properties".clone_into(&mut self.path);
                path::push(&mut self.path, &key);
                record.set(&self.path, value)?;
            }
            record.send();
        }
        Ok(())
    }
}
