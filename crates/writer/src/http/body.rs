//! The body of a request: JSON, gzipped, in base64, in a form.

use base64::prelude::{BASE64_STANDARD, Engine};
use sareplay_parser::Stops;

use crate::compression::Gzip;

/// Keeps its buffers, which take longer to make than a batch takes to compress.
#[derive(Default)]
pub struct Encoder {
    gzip: Gzip,
    packed: Vec<u8>,
    base64: String,
}

impl Encoder {
    /// A form with `json` in `field`.
    pub fn form(&mut self, field: &str, json: &str) -> String {
        self.gzip.compress(json.as_bytes(), &mut self.packed);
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
