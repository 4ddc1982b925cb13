//! The index takes a line just if serde_json does.

#![no_main]

use sareplay_parser::{Document, MAX_DEPTH};
use serde::de::IgnoredAny;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut document = Document::default();
    assert_eq!(document.load(bytes.to_vec().into()).is_ok(), str::from_utf8(bytes).is_ok());
    for line in document.lines().iter().take_while(|_| str::from_utf8(bytes).is_ok()) {
        let text = &document.text()[line.span.range()];
        let is_valid = serde_json::from_str::<IgnoredAny>(text).is_ok()
            && text.trim_ascii_start().starts_with(['{', '[']);
        let may_be_too_deep = text.matches(['{', '[']).count() > MAX_DEPTH;
        assert!(line.root.is_some() == is_valid || (is_valid && may_be_too_deep), "{text}");
        if let Some(root) = line.root {
            assert_eq!(&document.text()[document.span(root).range()], text.trim_ascii());
        }
    }
});
