//! Masking takes three steps. [`suspects`] sweeps a record's text for the few places that may have
//! an ID or a copy of one, [`sightings`] walks to those places and finds what is there, and
//! [`rewrite`] puts the hashes in.

mod fields;
mod ids;
mod parameters;
mod rewrite;
mod sightings;
mod spelling;
mod suspects;

use std::sync::Arc;

use hmac::KeyInit;
use sareplay_core::{Batch, Path, Processor, Record, Result};
use sareplay_engine::{MakeProcessor, Mask, Stage};
use sareplay_parser::{Container, Document};
use serde::Deserialize;

use self::fields::{KeySieve, Named};
use self::ids::{Hash, Hasher};
use self::rewrite::Rewriter;
use self::sightings::Sightings;
use crate::Settings;

pub const MANUAL: &str = r#"Replaces every user ID and address with a keyed hash, so that a log can be kept and shared.

The hash is the first 16 bytes of HMAC-SHA256, in hexadecimal. It is the same for the same ID in every place and run, so users
and their links survive. All other bytes stay as they are.

| Masked are | Such as |
|---|---|
| The user's IDs | `distinct_id`, `original_id`, `login_id`, `anonymous_id`, `identities`, and the value in the form `name+value` |
| Those that SDKs and the server add | `$device_id`, `$latest_share_distinct_id`, the lists in `$ios_install_source`, `user_id`, `map_id` |
| Addresses | `$ip`, `ip`, `ngx_ip` |
| Those that SDKs put in URLs and cookies | `sampshare`, `sensors_share_i`, `_sasdk`, `distinct_id` |
| Each copy of these in the record | At any depth, in a key, in another letter case, percent-encoded, or inside JSON text |

A text of fewer than six characters is taken for a copy only if it is a whole string of four or five. A short number or an address inside a
longer one is no copy, nor is a plain word inside a key or the name of an event.

| Key | Meaning |
|---|---|
| `key_env` | The environment variable that holds the key. Make that long and random: with it, a phone number is found by trying them all. |
| `fields` | Further fields to mask, with all the strings and numbers inside them. A path leads through lists, as `properties.items.buyer` does. |

A record that cannot be masked is never passed on, so `on_error = "original"` is refused. Reports of a chain with this stage
hide the values of its input, and a case made from a log has its input masked. Rejects hold records as they were read, so they go
to a private folder in `$SAREPLAY_HOME`, unless `--rejects` names a file.

```toml
key_env = "MASK_KEY"  # here it is "example"
fields = ["properties.phone"]
```

```
in   {"distinct_id":"$identity_mobile+13800000000","identities":{"$identity_mobile":"13800000000"}}
out  {"distinct_id":"$identity_mobile+b5b20226030b48183b3935a69b6be433","identities":{"$identity_mobile":"b5b20226030b48183b3935a69b6be433"}}
in   {"properties":{"phone":13800000000,"$ip":"192.0.2.7","$url":"/?from=13800000000"}}
out  {"properties":{"phone":"b5b20226030b48183b3935a69b6be433","$ip":"1b014a6a800876362ace18dcc38cdd18","$url":"/?from=b5b20226030b48183b3935a69b6be433"}}
```"#;

#[derive(Clone)]
pub struct MaskIds {
    hasher: Hasher,
    named: Named,
    sieve: KeySieve,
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
        Ok(MaskIds::with(
            Hasher::new_from_slice(key.as_encoded_bytes())?,
            Named::default().with(&fields),
        ))
    }

    fn with(hasher: Hasher, named: Named) -> MaskIds {
        MaskIds { hasher, sieve: KeySieve::new(&named), named }
    }

    pub fn declare(&self, stage: &mut Stage) {
        stage.mask = Some(Arc::new(self.clone()));
    }
}

impl Mask for MaskIds {
    fn hash(&self, text: &str) -> String {
        Hash::of(text, &self.hasher).as_str().to_owned()
    }

    fn with_fields(&self, more: &[Path]) -> MakeProcessor {
        let wider = MaskIds::with(self.hasher.clone(), self.named.clone().with(more));
        Arc::new(move || Box::new(wider.clone()))
    }
}

impl Processor for MaskIds {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let (mut sightings, mut rewriter, mut spare) =
            (Sightings::new(self), Rewriter::default(), None);
        for record in batch {
            // An earlier member with the same key would have IDs that are not known as the user's.
            for key in ["properties", "identities"] {
                if record.repeats(key) {
                    return Err(format!("the record has `{key}` twice").into());
                }
            }
            let (document, root) = indexed(&record, &mut spare)?;
            sightings.find_in(&record, document, root)?;
            for envelope in record.envelope() {
                if !envelope.is_empty() && sightings.has_id(envelope)? {
                    return Err(
                        "the record's envelope has an ID, and cannot be changed; mask the bare payloads".into()
                    );
                }
            }
            rewriter.send(record, document, root, sightings.replacements())?;
        }
        Ok(())
    }
}

/// The record in an index. One that an earlier stage has edited is indexed anew, in `spare`.
fn indexed<'a, 'r: 'a>(
    record: &Record<'r>,
    spare: &'a mut Option<Document>,
) -> Result<(&'a Document, Container)> {
    let whole = record.indexed();
    if let Some(place) = whole.place() {
        return Ok(place);
    }
    let document = spare.get_or_insert_default();
    document.load([whole.value.json(), "\n"].concat().into()).expect("it is UTF-8");
    let root =
        document.lines()[0].root.ok_or("the record has too many objects and lists to search")?;
    Ok((document, root))
}
