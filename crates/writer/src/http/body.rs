//! The body of a request: JSON, gzipped, in base64, in a form.

use base64::prelude::{BASE64_STANDARD, Engine};
use sareplay_core::View;
use sareplay_parser::Stops;

use crate::compression::Gzip;

/// Servers take bodies of 8 MB. A batch ends early once its JSON is this long.
const FULL_BATCH: usize = 1 << 20;

/// Keeps its buffers, which take longer to make than a batch takes to compress.
#[derive(Default)]
pub struct Encoder {
    /// The array of records that is being gathered, without its end.
    list: Vec<u8>,
    gzip: Gzip,
    packed: Vec<u8>,
    base64: String,
}

impl Encoder {
    /// Adds `record` to the next batch.
    pub fn add(&mut self, record: View<'_>) {
        self.list.push(if self.list.is_empty() { b'[' } else { b',' });
        record.write(&mut self.list);
    }

    /// Whether that batch is too long for more.
    pub fn is_full(&self) -> bool {
        self.list.len() >= FULL_BATCH
    }

    /// The form of that batch, which has a record or more. The next one starts empty.
    pub fn take_batch(&mut self) -> String {
        self.list.push(b']');
        self.gzip.compress(&self.list, &mut self.packed);
        self.list.clear();
        self.form("data_list")
    }

    /// The form of one `record`.
    pub fn single(&mut self, record: &str) -> String {
        self.gzip.compress(record.as_bytes(), &mut self.packed);
        self.form("data")
    }

    fn form(&mut self, field: &str) -> String {
        self.base64.clear();
        BASE64_STANDARD.encode_string(&self.packed, &mut self.base64);

        let mut form = String::with_capacity(self.base64.len() / 8 * 9 + 32);
        form.extend([field, "="]);
        let (mut specials, mut start) = (Stops::new(self.base64.as_bytes(), *b"+/="), 0);
        loop {
            let end = specials.next_or_end();
            form.push_str(&self.base64[start..end]);
            form.push_str(match self.base64.as_bytes().get(end) {
                Some(b'+') => "%2B",
                Some(b'/') => "%2F",
                Some(_) => "%3D",
                None => return form + "&gzip=1",
            });
            start = end + 1;
        }
    }
}
