use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{MAX_DEPTH, find_special};

/// The value that `text` starts with, if that is valid JSON and UTF-8, and surely not too deep to
/// be inside `depth` objects and arrays. Any bytes may follow it, and no space may come before it.
#[inline(always)]
pub fn first_value(text: &[u8], depth: usize) -> Option<&str> {
    match text {
        [b't', b'r', b'u', b'e', ..] => Some("true"),
        [b'f', b'a', b'l', b's', b'e', ..] => Some("false"),
        [b'"', rest @ ..]
            if let Some(len) = find_special(rest)
                && rest[len] == b'"' =>
        {
            str::from_utf8(&text[..len + 2]).ok()
        }
        _ => any_value(text, depth),
    }
}

fn any_value(text: &[u8], depth: usize) -> Option<&str> {
    let mut parser = serde_json::Deserializer::from_slice(text);
    let json = <&RawValue>::deserialize(&mut parser).ok()?.get();
    let brackets = json.bytes().filter(|byte| matches!(byte, b'{' | b'[')).count();
    (depth + brackets <= MAX_DEPTH).then_some(json)
}
