use sareplay_core::{Batch, Kind, Path, Processor, Result, path};
use sareplay_parser::find_any;
use sareplay_sensors::percent;
use serde::Deserialize;

use crate::Settings;

pub const MANUAL: &str = r#"Copies parameters of a URL to properties.

| Key | Meaning |
|---|---|
| `from` | The field with the URL. |
| `names` | The parameters. Of each, the first value that is not empty is decoded. One that is not UTF-8 stays encoded. |
| `prefix` | What goes before the name of each property. |
| `overwrite` | Whether to replace a property that is there. By default it is kept. |

```toml
from = "properties.$url"
names = ["utm_source", "utm_term"]
prefix = "$"
```

```
in   {"properties":{"$url":"/?utm_term=%E6%A2%A8+1kg#top"}}
out  {"properties":{"$url":"/?utm_term=%E6%A2%A8+1kg#top","$utm_term":"梨 1kg"}}
in   {"properties":{"$url":"/#/cart?utm_source=mail"}}
out  {"properties":{"$url":"/#/cart?utm_source=mail","$utm_source":"mail"}}
```"#;

#[derive(Clone)]
pub struct UrlParams {
    from: Path,
    /// Each parameter, and the path of its property.
    wanted: Vec<(String, Path)>,
    overwrites: bool,
}

impl UrlParams {
    pub fn new(settings: &Settings<'_>) -> Result<UrlParams> {
        #[derive(Deserialize)]
        struct Written {
            from: Path,
            names: Vec<String>,
            #[serde(default)]
            prefix: String,
            #[serde(default)]
            overwrite: bool,
        }
        let Written { from, names, prefix, overwrite } = settings.parse()?;
        let with_path = |name: String| {
            let path = format!("properties.{}", path::escape(&format!("{prefix}{name}")));
            (name, Path::new(path))
        };
        Ok(UrlParams {
            from,
            wanted: names.into_iter().map(with_path).collect(),
            overwrites: overwrite,
        })
    }
}

impl Processor for UrlParams {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            if let Some(url) = record.str(&self.from) {
                // A single-page app has its query in the fragment.
                let hash = find_any(url.as_bytes(), *b"#");
                let (base, fragment) = hash.map_or((url, ""), |at| (&url[..at], &url[at + 1..]));
                let queries = [base, fragment].map(|part| percent::split_query(part).1);
                for (name, path) in &self.wanted {
                    if let Some(value) =
                        queries.iter().find_map(|query| percent::parameter(query, name))
                        && (self.overwrites
                            || record.value(path).is_none_or(|own| own.kind() == Kind::Null))
                    {
                        record.set(path, value.unwrap_or_else(Into::into))?;
                    }
                }
            }
            record.send();
        }
        Ok(())
    }
}
