mod jvm;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use sareplay_core::{Batch, Processor, Result};
use serde::Deserialize;

use self::jvm::{Instance, Jvm};
use self::wire::Sent;
use crate::{Settings, jars_at};

pub const MANUAL: &str = r#"Runs a Java `BatchProcessor` or `ExtProcessor` as it is, in a child JVM. It needs a JDK 11 or later, and Unix.

| Key | Meaning |
|---|---|
| `path` | A JAR, a folder of JARs, or a list of those. Add the libraries that the server would lend, such as Jackson. |
| `class` | The full name of the class. Each worker has an instance, and all share one JVM. |
| `java_options` | Arguments for `java`, which is that of `JAVA_HOME` or else on the `PATH`. |
| `hang_seconds` | How long a batch may take before the run stops. The default is 60. |

An exception follows the failure rule of any parallel stage, and so does sending what is not a record. Sending null or empty
text sends nothing. What the class prints goes to standard error."#;

#[derive(Deserialize)]
struct Written {
    path: toml::Value,
    class: String,
    #[serde(default)]
    java_options: Vec<String>,
    hang_seconds: Option<u16>,
}

pub struct Jar {
    jvm: Arc<Jvm>,
    instance: Option<Instance>,
    request: Vec<u8>,
}

impl Clone for Jar {
    fn clone(&self) -> Jar {
        Jar { jvm: Arc::clone(&self.jvm), instance: None, request: Vec::new() }
    }
}

impl Jar {
    pub fn new(settings: &Settings<'_>) -> Result<Jar> {
        let Written { path, class, java_options, hang_seconds } = settings.parse()?;
        let mut jars = Vec::new();
        for path in path.as_array().map_or(std::slice::from_ref(&path), Vec::as_slice) {
            let path = settings
                .resolve(path.as_str().ok_or("`path` is a file, a folder, or a list of them")?);
            jars.extend(
                jars_at(&path).map_err(|why| format!("cannot read {}: {why}", path.display()))?,
            );
        }
        jars.iter().for_each(|jar| settings.protect(jar));
        let timeout = Duration::from_secs(hang_seconds.unwrap_or(60).into());
        Ok(Jar {
            jvm: Jvm::start(&jars, &class, &java_options, timeout)?,
            instance: None,
            request: Vec::new(),
        })
    }
}

impl Processor for Jar {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let records = Vec::from_iter(batch);
        wire::write_batch(&records, &mut self.request);
        let reply = self.instance.get_or_insert_with(|| self.jvm.instance()).call(&self.request)?;
        wire::read_reply(&reply, |index, sent| match (&records[index], sent) {
            (record, Sent::Text(text)) if text != record.original().json() => record
                .send_json(text)
                .map_err(|why| format!("what it sent is not a record: {why}").into()),
            (record, _) => {
                record.send();
                Ok(())
            }
        })
    }
}
