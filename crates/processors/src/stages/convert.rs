use std::sync::Arc;

use regex::Regex;
use sareplay_converters::{Converters, Fault, Row, Scope, Value};
use sareplay_core::{Batch, Clock, Fatal, Json, Path, Processor, Record, Result};
use sareplay_engine::{Concurrency, Stage};
use serde::Deserialize;

use crate::Settings;
use crate::constant::{ByPath, Constant};

pub const MANUAL: &str = r#"Passes `fields` through the [converters](converters.md) of a Writer job, in the order written.

An empty result removes the field. A date becomes text, or milliseconds in `time`. Other columns are named by path. With a
script the stage is ordered, and has no state that a checkpoint can save.

```toml
fields."properties.price" = [{ type = "Str2BigDecimal" }]
fields.time = [{ type = "Str2Date", param = { pattern = "yyyy/M/d" } }]
```

```
in   {"time":"2025/1/1","properties":{"price":"19.90"}}
out  {"time":1735660800000,"properties":{"price":19.90}}
```"#;

pub struct Convert {
    fields: Arc<ByPath<Constant>>,
    has_script: bool,
    /// Each instance compiles its own, on the clock of its run.
    compiled: Option<Vec<(Path, Converters)>>,
}

impl Clone for Convert {
    fn clone(&self) -> Convert {
        Convert { fields: Arc::clone(&self.fields), compiled: None, ..*self }
    }
}

impl Convert {
    pub fn new(settings: &Settings<'_>) -> Result<Convert> {
        #[derive(Deserialize)]
        struct Written {
            fields: ByPath<Constant>,
        }
        let Written { fields } = settings.parse()?;
        let has_script = compile(&fields, &Clock::default())?.iter().any(|(_, it)| it.has_script());
        Ok(Convert { fields: Arc::new(fields), has_script, compiled: None })
    }

    pub fn declare(&self, stage: &mut Stage) {
        if self.has_script {
            stage.concurrency = Concurrency::Ordered;
            stage
                .reads
                .extend(self.fields.0.iter().flat_map(|(_, entries)| read_by_scripts(&entries.0)));
        }
    }
}

/// The paths that the scripts among these `entries` spell out, as in `resolvedValues.get('a.b')`.
fn read_by_scripts(entries: &Json) -> Vec<Path> {
    let access = r#"resolvedValues\s*(?:(?:\.\s*get\s*\(|\[)\s*["']([^"']+)["']\s*[)\]]|\.\s*([\w$]+)\s*(\()?)"#;
    let access = Regex::new(access).expect("it is valid");
    let params = entries.value().elements().filter_map(|entry| entry.get("param"));
    let scripts = params.flat_map(|param| param.members()).filter_map(|(_, text)| text.as_str());
    let mut paths = Vec::new();
    for script in scripts {
        // A name before a bracket is a method.
        for found in access.captures_iter(&script).filter(|found| found.get(3).is_none()) {
            paths.extend(found.get(1).or(found.get(2)).map(|path| Path::new(path.as_str())));
        }
    }
    paths
}

fn compile(fields: &ByPath<Constant>, clock: &Clock) -> Result<Vec<(Path, Converters)>, Fatal> {
    let compile = |(path, entries): &(Path, Constant)| {
        Converters::new(entries.0.value(), Scope { column: path, earlier: None, clock })
            .map(|converters| (path.clone(), converters))
            .map_err(|why| Fatal(format!("{}: {why}", &**path)))
    };
    fields.0.iter().map(compile).collect()
}

impl Processor for Convert {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let fields = match &mut self.compiled {
            Some(compiled) => compiled,
            none => none.insert(compile(&self.fields, batch.clock())?),
        };
        for record in batch {
            let mut row = RecordRow(record);
            let converted = fields.iter().try_for_each(|(path, converters)| {
                row.convert(path, converters).map_err(|fault| fault.within(&**path))
            });
            match converted {
                Ok(()) => row.0.send(),
                Err(fault) if fault.is_fatal => return Err(Fatal(fault.reason).into()),
                Err(fault) if self.has_script => row.0.reject(fault.reason),
                Err(fault) => return Err(fault.reason.into()),
            }
        }
        Ok(())
    }
}

/// A record as a row whose columns are named by path.
struct RecordRow<'a>(Record<'a>);

impl RecordRow<'_> {
    fn convert(&mut self, path: &str, converters: &Converters) -> Result<(), Fault> {
        let given = self.0.value(path).map(Value::from_json).transpose()?.unwrap_or_default();
        let mut result = given.borrowed();
        converters.apply(&mut result, self)?;
        Ok(if result == given { Ok(()) } else { self.write(path, result) }?)
    }

    fn write(&mut self, path: &str, value: Value<'_>) -> Result<(), String> {
        let written = match value {
            _ if value.is_empty() => {
                self.0.remove(path);
                Ok(())
            }
            // As a string, the server would refuse it.
            Value::Date(instant) if path == "time" => self.0.set(path, instant),
            _ => self.0.set(path, value.in_zone(self.0.clock().zone())),
        };
        written.map_err(|error| error.to_string())
    }
}

impl Row for RecordRow<'_> {
    fn get(&self, path: &str) -> Value<'_> {
        let value =
            self.0.value(path).map(|json| Value::from_json(json).unwrap_or(json.json().into()));
        value.filter(|value| !value.is_empty()).unwrap_or_default()
    }

    fn put(&mut self, path: &str, value: Value<'static>) -> Result<(), String> {
        self.write(path, value)
    }

    fn seed(&self) -> u64 {
        self.0.seed() as u64
    }
}
