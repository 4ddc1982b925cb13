//! Masking takes three steps: [`sightings`] walks the record for the fields that hold IDs, searches
//! all else for copies of those, and [`rewrite`] puts the hashes in their places.

mod fields;
mod parameters;
mod rewrite;
mod sightings;
mod spelling;

use std::sync::Arc;

use hmac::{Hmac, KeyInit, Mac};
use sareplay_core::{Batch, Path, Processor, Record, Result};
use sareplay_engine::{MakeProcessor, Mask, Stage};
use serde::Deserialize;
use sha2::Sha256;

use self::fields::Named;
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
    hmac: Hmac<Sha256>,
    named: Named,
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
        let named = Named::default().with(&fields);
        Ok(MaskIds { hmac: Hmac::new_from_slice(key.as_encoded_bytes())?, named })
    }

    pub fn declare(&self, stage: &mut Stage) {
        stage.mask = Some(Arc::new(self.clone()));
    }

    fn mask_and_send(&self, mut record: Record<'_>) -> Result {
        // An earlier member with the same key would have IDs that are not known as the user's.
        if let Some(key) = ["properties", "identities"].iter().find(|key| record.repeats(key)) {
            return Err(format!("the record has `{key}` twice").into());
        }
        let mut sightings = Sightings::new(self);
        record.map_user_ids(|id| Some(sightings.add_user_id(id)))?;
        let text = record.current().json();
        let replacements = sightings.find_in(text, &self.named)?;
        for envelope in record.envelope() {
            if sightings.has_id(envelope)? {
                return Err(
                    "the record's envelope has an ID, and cannot be changed; mask the bare payloads".into()
                );
            }
        }
        rewrite::send(record, text, &replacements)
    }
}

impl Mask for MaskIds {
    fn hash(&self, text: &str) -> String {
        let digest = self.hmac.clone().chain_update(text).finalize().into_bytes();
        let mut hash = String::with_capacity(32);
        let digits = digest[..16].iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
        hash.extend(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
        hash
    }

    fn with_fields(&self, more: &[Path]) -> MakeProcessor {
        let wider = MaskIds { hmac: self.hmac.clone(), named: self.named.clone().with(more) };
        Arc::new(move || Box::new(wider.clone()))
    }
}

impl Processor for MaskIds {
    fn process(&mut self, mut batch: Batch<'_>) -> Result {
        batch.try_for_each(|record| self.mask_and_send(record))
    }
}
