//! The body of a request: JSON, gzipped, in base64, in a form.

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compress, Compression, FlushCompress, Status};

/// Keeps its buffers, which take longer to make than a batch takes to compress.
pub struct Encoder {
    gzip: Compress,
    packed: Vec<u8>,
    base64: String,
}

impl Default for Encoder {
    fn default() -> Encoder {
        let gzip = Compress::new_gzip(Compression::new(2), 15);
        Encoder { gzip, packed: Vec::new(), base64: String::new() }
    }
}

impl Encoder {
    /// A form with `json` in `field`.
    pub fn form(&mut self, field: &str, json: &str) -> String {
        self.gzip.reset();
        self.packed.clear();
        self.packed.reserve(json.len() + json.len() / 4 + 256);
        let status =
            self.gzip.compress_vec(json.as_bytes(), &mut self.packed, FlushCompress::Finish);
        assert!(matches!(status, Ok(Status::StreamEnd)), "there is room for the worst case");
        self.base64.clear();
        BASE64_STANDARD.encode_string(&self.packed, &mut self.base64);

        let mut form = String::with_capacity(self.base64.len() / 8 * 9 + 32);
        form.extend([field, "="]);
        form.extend(url::form_urlencoded::byte_serialize(self.base64.as_bytes()));
        form + "&gzip=1"
    }
}
