use sareplay_core::{Batch, Path, Processor, Result, path};
use serde::Deserialize;

use crate::Settings;
use crate::wildcards::{Wildcards, lineage, remove_hidden};

pub const MANUAL: &str = r#"Removes `fields`.

In a path, `*` is any part of one key, and a key of `**` is any number of keys. No path leads into an array.

```toml
fields = ["properties.$ip", "properties.debug_*"]
```

```
in   {"properties":{"$ip":"192.0.2.7","debug_id":5,"n":1}}
out  {"properties":{"n":1}}
```"#;

#[derive(Clone)]
pub struct Remove {
    paths: Vec<Path>,
    /// The objects on the way to those.
    parents: Vec<Path>,
    /// One for each object in which patterns start.
    wildcards: Vec<Wildcards>,
}

/// One with wildcards is cut before the first key that has any.
#[derive(Deserialize)]
#[serde(try_from = "String")]
enum Field {
    Plain(Path),
    Wild { within: String, pattern: String },
}

impl TryFrom<String> for Field {
    type Error = String;

    fn try_from(text: String) -> Result<Field, String> {
        let keys = Vec::from_iter(path::segments(&text));
        match keys.iter().position(|key| key.replace(r"\*", "").contains('*')) {
            Some(at) => {
                Ok(Field::Wild { within: keys[..at].join("."), pattern: keys[at..].join(".") })
            }
            None => text.try_into().map(Field::Plain),
        }
    }
}

impl Remove {
    pub fn new(settings: &Settings<'_>) -> Result<Remove> {
        #[derive(Deserialize)]
        struct Written {
            fields: Vec<Field>,
        }
        let (mut paths, mut patterns) =
            (Vec::new(), std::collections::BTreeMap::<_, Vec<_>>::new());
        for field in settings.parse::<Written>()?.fields {
            match field {
                Field::Plain(path) => paths.push(path),
                Field::Wild { within, pattern } => {
                    patterns.entry(within).or_default().push(pattern)
                }
            }
        }
        let wildcards = patterns.iter().map(|(within, patterns)| Wildcards::new(within, patterns));
        let mut parents =
            Vec::from_iter(paths.iter().flat_map(|it| lineage(it).into_iter().rev().skip(1)));
        parents.sort_by(|a, b| str::cmp(a, b));
        parents.dedup();
        Ok(Remove { paths, parents, wildcards: wildcards.collect::<Result<_>>()? })
    }
}

impl Processor for Remove {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            for wildcards in &mut self.wildcards {
                wildcards.remove_matching(&mut record)?;
            }
            self.parents.iter().try_for_each(|parent| remove_hidden(&mut record, parent))?;
            for path in &self.paths {
                record.remove(path);
            }
            record.send();
        }
        Ok(())
    }
}
