//! The input as a form, and as the data of one. Whatever is taken is one JSON object a line.

#![no_main]

use base64::prelude::{BASE64_STANDARD, Engine};
use sareplay_sensors::request::Form;
use serde::de::IgnoredAny;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let wrapped = format!("data={}", BASE64_STANDARD.encode(bytes).replace('=', "%3D"));
    for form in [bytes, wrapped.as_bytes()] {
        let mut fields = Form::default();
        fields.add(form);
        let decoded = fields.decode(Default::default(), &Default::default(), 1 << 20);
        let records = String::from_utf8(decoded.unwrap_or_default().records).unwrap();
        for line in records.lines() {
            assert!(
                line.starts_with('{') && serde_json::from_str::<IgnoredAny>(line).is_ok(),
                "{line}"
            );
        }
    }
});
