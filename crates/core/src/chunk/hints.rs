//! Names the flag that would read a line in which a record is wrapped.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use sareplay_parser::explain;

use crate::framing::start_after_prefix;
use crate::{Value, for_each_leaf};

/// For a valid `object` that is no record itself, and has one in a string.
#[inline]
pub fn of_object(object: &str) -> Option<String> {
    static ESCAPED_ID: LazyLock<Finder> = LazyLock::new(|| Finder::new(br#"_id\""#));
    ESCAPED_ID.find(object.as_bytes())?;
    let object = Value::new(object.trim_ascii());
    if object.members().any(|(key, _)| matches!(&*key, "distinct_id" | "item_id" | "payload")) {
        return None;
    }
    let mut hint = None;
    for_each_leaf(object, &mut String::new(), &mut |path, value| {
        let Some(text) = value.as_str().filter(|_| hint.is_none()) else { return };
        let start = start_after_prefix(text.as_bytes());
        let has_id = text.contains(r#""distinct_id""#) || text.contains(r#""item_id""#);
        if has_id && text.contains(r#""type""#) && explain(&text[start..]).is_none() {
            let more = if start > 0 { " --strip-prefix" } else { "" };
            hint = Some(format!("the record is the text in a field; give --unwrap {path}{more}"));
        }
    });
    hint
}

/// For a `line` that is not JSON.
pub fn of_text(line: &str) -> Option<String> {
    let start = start_after_prefix(line.as_bytes());
    // A line whose start was cut off may end in an object too.
    let is_prefixed = start > 0
        && !line[..start].contains(r#"":"#)
        && !line[..start].ends_with(['[', ','])
        && explain(&line[start..]).is_none();
    is_prefixed.then(|| "the line has text before its record; give --strip-prefix".to_owned())
}
