use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use sareplay_converters::Value;
use sareplay_core::{Batch, Kind, Path, Processor, Result, path};
use sareplay_tables::{CsvSpelling, CsvTable};
use serde::Deserialize;

use crate::Settings;
use crate::constant::{ByPath, Constant};
use crate::key::text_of;

pub const MANUAL: &str = r#"Joins a CSV file by key.

| Key | Meaning |
|---|---|
| `file`, `encoding` | The file, which is held in memory. It is read as `import` reads one. |
| `from`, `column` | The field to look up, and the column to find it in. No key may be there twice. |
| `fields` | What to copy, as `{ path = column }`. By default each other column becomes a property. Empty cells are not copied. |
| `text` | The columns to keep as text. The others are numbers, booleans or dates if all their cells are. |
| `decimal_mark`, `date_format`, `backslash_escapes` | Say what `1,200`, `01/03/2024` and `\"` mean. A table that needs one is refused without it. |
| `set` | Constants to set on a match, as for a list of IDs. |
| `on_miss` | `"keep"` the record as it is (the default), `"drop"` it or `"reject"` it. |

```toml
file = "products.csv"
from = "properties.sku"
column = "sku"
```

```csv
sku,brand,grams
0071,示例,500
72,Sample,
```

```
in   {"properties":{"sku":"0071"}}
out  {"properties":{"sku":"0071","brand":"示例","grams":500}}
in   {"properties":{"sku":72}}
out  {"properties":{"sku":72,"brand":"Sample"}}
in   {"properties":{"sku":71}}
out  {"properties":{"sku":71}}
```"#;

#[derive(Deserialize)]
struct Written {
    file: PathBuf,
    encoding: Option<String>,
    decimal_mark: Option<char>,
    date_format: Option<String>,
    backslash_escapes: Option<bool>,
    from: Path,
    column: String,
    fields: Option<ByPath<String>>,
    #[serde(default)]
    text: Vec<String>,
    #[serde(default)]
    set: ByPath<Constant>,
    #[serde(default)]
    on_miss: OnMiss,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OnMiss {
    #[default]
    Keep,
    Drop,
    Reject,
}

#[derive(Clone)]
pub struct Lookup(Arc<Table>);

struct Table {
    written: Written,
    rows: HashMap<String, usize>,
    /// Each path, and its value for each row.
    fields: Vec<(Path, Vec<Value<'static>>)>,
}

impl Lookup {
    pub fn new(settings: &Settings<'_>) -> Result<Lookup> {
        let written: Written = settings.parse()?;
        let (file, encoding) =
            (settings.resolve(&written.file), written.encoding.as_deref().unwrap_or("utf-8"));
        let listed = written.fields.iter().flat_map(|fields| &fields.0);
        let wanted =
            listed.clone().map(|(_, column)| column).chain(&written.text).chain([&written.column]);
        if written.decimal_mark.is_some_and(|mark| !matches!(mark, '.' | ',')) {
            return Err(r#"`decimal_mark` is "." or ",""#.into());
        }
        let spelling = CsvSpelling {
            encoding: sareplay_reader::encoding_named(encoding)?,
            backslash_escapes: written.backslash_escapes,
            decimal_mark: written.decimal_mark,
            date_format: written.date_format.as_deref(),
        };
        let csv = CsvTable::read(&file, spelling, &Vec::from_iter(wanted.map(String::as_str)))?;
        let place = |name: &String| match Vec::from_iter(
            (0..csv.columns.len()).filter(|&at| csv.columns[at] == *name),
        )[..]
        {
            [only] => Ok(only),
            _ => Err(format!("{} has two columns called `{name}`", file.display())),
        };

        let (keys, mut rows) =
            (Vec::from_iter(csv.keys(place(&written.column)?)), HashMap::default());
        for (index, (line, key)) in keys.iter().enumerate() {
            if let Some(earlier) = key.as_ref().and_then(|key| rows.insert(key.to_string(), index))
            {
                let (file, earlier) = (file.display(), keys[earlier].0);
                return Err(format!(
                    "{file}: lines {earlier} and {line} have the same key; remove one"
                )
                .into());
            }
        }
        let others = csv.columns.iter().filter(|name| **name != written.column && !name.is_empty());
        let others = others.map(|name| (format!("properties.{}", path::escape(name)), name));
        let listed = listed.map(|(path, column)| (path.to_string(), column));
        let fields = listed.chain(others.filter(|_| written.fields.is_none()));
        let fields = fields.map(|(path, name)| {
            let values = csv.values(place(name)?, written.text.contains(name));
            Ok((Path::new(path), values.map_err(|why| format!("{}, {why}", file.display()))?))
        });
        Ok(Lookup(Arc::new(Table { fields: fields.collect::<Result<_>>()?, rows, written })))
    }
}

impl Processor for Lookup {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let Table { written: Written { from, set, on_miss, file, .. }, rows, fields } = &*self.0;
        for mut record in batch {
            let key = record.value(from).filter(|key| key.kind() != Kind::Null);
            let row_of =
                |key: Cow<'_, str>| rows.get(&*key).or_else(|| rows.get(&*CsvTable::key(&key)));
            match (key.map(text_of).and_then(row_of), on_miss) {
                (Some(&row), _) => {
                    for (path, values) in fields {
                        if values[row] != Value::Null {
                            record.set(path, values[row].in_zone(record.clock().zone()))?;
                        }
                    }
                    set.0.iter().try_for_each(|(path, value)| record.set(path, &value.0))?;
                    record.send();
                }
                (None, OnMiss::Keep) => record.send(),
                (None, OnMiss::Drop) => {}
                (None, OnMiss::Reject) => {
                    record.reject(format_args!("{} is not in {}", &**from, file.display()))
                }
            }
        }
        Ok(())
    }
}
