use std::sync::Arc;

use hmac::{Hmac, KeyInit, Mac};
use memchr::memmem;
use sareplay_core::{Batch, Kind, Path, Processor, Record, Result, Value, path};
use sareplay_engine::{MakeProcessor, Mask, Stage};
use serde::Deserialize;
use sha2::Sha256;

use crate::Settings;
use crate::key::text_of;

pub const MANUAL: &str = r#"Replaces every user ID with a keyed hash, so that a log can be kept and shared.

The hash is the first 16 bytes of HMAC-SHA256, in hexadecimal. It is the same for the same ID in every place and run, so users
and their links survive. Masked are `distinct_id`, `original_id`, `login_id`, `anonymous_id`, `identities`, the value in the
form `name+value`, the presets that hold IDs such as `$device_id`, and each copy of an ID of six characters or more within a
property.

| Key | Meaning |
|---|---|
| `key_env` | The environment variable that holds the key. Make that long and random: with it, a phone number is found by trying them all. |
| `fields` | Further fields to mask: strings, numbers or lists of them. |

A record that cannot be masked is never passed on, so `on_error = "original"` is refused. Reports of a chain with this stage
hide the values of its input, and a case made from a log has its input masked. **Rejects are not masked.**

```toml
key_env = "MASK_KEY"  # here it is "example"
fields = ["properties.$ip"]
```

```
in   {"distinct_id":"$identity_mobile+13800000000","identities":{"$identity_mobile":"13800000000"}}
out  {"distinct_id":"$identity_mobile+b5b20226030b48183b3935a69b6be433","identities":{"$identity_mobile":"b5b20226030b48183b3935a69b6be433"}}
in   {"distinct_id":13800000000,"properties":{"$ip":"192.0.2.7","$url":"/?from=13800000000"}}
out  {"distinct_id":"b5b20226030b48183b3935a69b6be433","properties":{"$ip":"1b014a6a800876362ace18dcc38cdd18","$url":"/?from=b5b20226030b48183b3935a69b6be433"}}
```"#;

/// A shorter ID is too likely to be some other value too.
const MIN_COPY_LEN: usize = 6;
const PRESETS: [&str; 7] = [
    "properties.$device_id",
    "properties.$anonymization_id",
    "properties.$share_distinct_id",
    "properties.user_id",
    "user_id",
    "first_id",
    "second_id",
];

#[derive(Clone)]
pub struct MaskIds {
    hmac: Hmac<Sha256>,
    fields: Vec<Path>,
}

impl MaskIds {
    pub fn new(settings: &Settings<'_>) -> Result<MaskIds> {
        #[derive(Deserialize)]
        struct Written {
            key_env: String,
            #[serde(default)]
            fields: Vec<Path>,
        }
        let Written { key_env, fields } = settings.parse()?;
        let key = std::env::var_os(&key_env).filter(|key| !key.is_empty());
        let key = key.ok_or_else(|| {
            format!("the environment variable {key_env} is not set; put the key in it")
        })?;
        Ok(MaskIds { hmac: Hmac::new_from_slice(key.as_encoded_bytes())?, fields })
    }

    pub fn declare(&self, stage: &mut Stage) {
        stage.mask = Some(Arc::new(self.clone()));
    }

    fn mask(&self, record: &mut Record<'_>) -> Result {
        refuse_hidden_members(record)?;
        // All is read from the record as it came, so that nothing is masked twice.
        let (given, mut masked) = (record.clone(), Vec::<(String, String)>::new());
        let mut hash = |id: &str| {
            let at = masked.iter().position(|(it, _)| it == id).unwrap_or(masked.len());
            if at == masked.len() {
                masked.push((id.to_owned(), self.hash(id)));
            }
            masked[at].1.clone()
        };
        record.map_user_ids(|id| Some(hash(id)))?;
        let properties = given.value("properties");
        for path in PRESETS.into_iter().chain(self.fields.iter().map(|it| &**it)) {
            let Some(value) = given.value(path).filter(|&it| record.value(path) == Some(it)) else {
                continue;
            };
            let mut one = |value: Value<'_>| match value.kind() {
                Kind::String | Kind::Number => Ok(hash(&text_of(value))),
                other => Err(format!("{path}: {other} cannot be masked")),
            };
            match value.kind() {
                Kind::Null => {}
                Kind::Array => {
                    record.set(path, value.elements().map(one).collect::<Result<Vec<_>, _>>()?)?
                }
                _ => record.set(path, one(value)?)?,
            }
        }
        masked.retain(|(id, _)| {
            id.len() >= MIN_COPY_LEN && properties.is_some_and(|it| may_hold(it, id))
        });
        masked.sort_by_key(|(id, _)| usize::MAX - id.len());
        properties
            .filter(|_| !masked.is_empty())
            .map_or(Ok(()), |it| mask_copies(record, "properties", it, &masked))
    }
}

/// An earlier member with the same key cannot be reached by a path, and would keep its IDs.
fn refuse_hidden_members(record: &Record<'_>) -> Result {
    match ["properties", "identities"].into_iter().find(|key| record.repeats(key)) {
        Some(key) => Err(format!("the record has `{key}` twice").into()),
        None => Ok(()),
    }
}

/// Escapes can spell an ID that is not plain in many ways.
fn may_hold(value: Value<'_>, id: &str) -> bool {
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.@".contains(&byte));
    !is_plain || memmem::find(value.json().as_bytes(), id.as_bytes()).is_some()
}

fn mask_copies(
    record: &mut Record<'_>,
    at: &str,
    given: Value<'_>,
    masked: &[(String, String)],
) -> Result {
    let replaced = |value: Value<'_>| {
        let text = text_of(value);
        match value.kind() {
            Kind::String if masked.iter().any(|(id, _)| text.contains(id)) => Some(
                masked.iter().fold(text.into_owned(), |text, (id, hash)| text.replace(id, hash)),
            ),
            _ => masked.iter().find(|(id, _)| *id == text).map(|(_, hash)| hash.clone()),
        }
    };
    for (key, value) in given.members() {
        let path = format!("{at}.{}", path::escape(&key));
        match value.kind() {
            Kind::Object => mask_copies(record, &path, value, masked)?,
            _ if record.value(&path) != Some(value) => {}
            Kind::Array if value.elements().any(|it| replaced(it).is_some()) => {
                record.set(
                    &path,
                    Vec::from_iter(
                        value
                            .elements()
                            .map(|it| replaced(it).unwrap_or_else(|| text_of(it).into())),
                    ),
                )?;
            }
            _ => _ = replaced(value).map(|text| record.set(&path, text)).transpose()?,
        }
    }
    Ok(())
}

impl Mask for MaskIds {
    fn hash(&self, text: &str) -> String {
        let digest = self.hmac.clone().chain_update(text).finalize().into_bytes();
        let digits = digest[..16].iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
        digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
    }

    fn with_fields(&self, more: &[Path]) -> MakeProcessor {
        let wider = MaskIds { fields: [&self.fields, more].concat(), ..self.clone() };
        Arc::new(move || Box::new(wider.clone()))
    }
}

impl Processor for MaskIds {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            self.mask(&mut record)?;
            record.send();
        }
        Ok(())
    }
}
