//! Both of our readers of JSON strings agree with serde_json, and it reads what we write.

#![no_main]

use sareplay_parser::{string, unescape_line};

libfuzzer_sys::fuzz_target!(|content: &str| {
    let (quoted, mut line) = (format!("\"{content}\""), Vec::new());
    let taken = unescape_line(content.as_bytes(), &mut line);
    if let Ok(text) = serde_json::from_str::<String>(&quoted) {
        assert_eq!(string::decode(&quoted), text);
        assert!(string::equals(&quoted, &text));
        assert_eq!((taken, line), (Some(()), text.replace('\n', "\t").into_bytes()));
    }
    let mut encoded = String::new();
    string::encode(content, &mut encoded);
    assert_eq!(serde_json::from_str::<String>(&encoded).unwrap(), content);
});
