//! Takes a record's data out of the reason for its reject, for the reports of a chain that masks.
//!
//! A processor may write any reason, so data is known by its look and by being in the record.

use crate::{Json, Kind, Value};

const HIDDEN: &str = "…";

/// `reason` without what it has of `raw`, the text that was rejected.
pub fn reason(reason: &str, raw: &[u8]) -> String {
    if reason.starts_with("invalid JSON") || reason.starts_with("invalid UTF-8") {
        return without_excerpt(reason);
    }
    let (raw, mut reason) = (String::from_utf8_lossy(raw), without_quotations(reason));
    let mut quoted = Vec::new();
    let mut see = |text: &str| {
        if is_telling(text) && reason.contains(text) {
            quoted.push(text.to_owned());
        }
    };
    match Json::parse(&raw) {
        Ok(record) => for_each_scalar(record.value(), &mut see),
        Err(_) => raw.split(is_separator).for_each(see),
    }
    quoted.sort_by_key(|text| std::cmp::Reverse(text.len()));
    for text in quoted {
        reason = reason.replace(&text, HIDDEN);
    }
    // An earlier stage may have brought in what the record did not have.
    let words = reason.split_inclusive(is_separator).map(|piece| {
        let word = piece.trim_end_matches(is_separator);
        if looks_like_an_id(word) { piece.replacen(word, HIDDEN, 1) } else { piece.to_owned() }
    });
    words.collect()
}

/// The parser quotes the place of a flaw, and nothing else.
fn without_excerpt(reason: &str) -> String {
    match reason.split_once(", found `") {
        Some((flaw, rest)) => [flaw, rest.rsplit_once('`').map_or("", |(_, hint)| hint)].concat(),
        None => reason.to_owned(),
    }
}

/// Errors put values in double quotes, which a value may have too.
fn without_quotations(reason: &str) -> String {
    match reason.find('"').zip(reason.rfind('"')) {
        Some((first, last)) if first < last => {
            [&reason[..=first], HIDDEN, &reason[last..]].concat()
        }
        _ => reason.to_owned(),
    }
}

fn for_each_scalar(value: Value<'_>, see: &mut impl FnMut(&str)) {
    match value.kind() {
        Kind::Object => value.members().for_each(|(_, member)| for_each_scalar(member, see)),
        Kind::Array => value.elements().for_each(|element| for_each_scalar(element, see)),
        _ => see(&value.as_str().unwrap_or(value.json().into())),
    }
}

/// A shorter text is more likely a word of the reason itself.
fn is_telling(text: &str) -> bool {
    text.len() >= 6 || (text.len() >= 4 && text.contains(|it: char| it.is_ascii_digit()))
}

fn looks_like_an_id(word: &str) -> bool {
    word.bytes().filter(u8::is_ascii_digit).count() >= 6 || (word.contains('@') && word.len() > 1)
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && !matches!(character, '@' | '.' | '-' | '_' | '%' | '+')
}

#[cfg(test)]
mod tests {
    use super::reason;

    #[test]
    fn keeps_the_reason_and_hides_the_data() {
        let record = r#"{"distinct_id":"\u5f20\u4e09","properties":{"mail":"someone"}}"#;
        for (given, raw, shown) in [
            (
                "invalid JSON at byte 1234567: x, found `a`b` (hint)",
                "",
                "invalid JSON at byte 1234567: x (hint)",
            ),
            (
                "properties.n: expected a number, found a string",
                record,
                "properties.n: expected a number, found a string",
            ),
            ("用户张三不存在: someone", record, "用户…不存在: …"),
            (
                r#"column `n`: expected a number, found "a"b""#,
                "",
                r#"column `n`: expected a number, found "…""#,
            ),
            ("no user 13900001111, li@example.com or 192.0.2.17", record, "no user …, … or …"),
            ("`visitor_a x` is left over", "200 visitor_a x", "`… x` is left over"),
        ] {
            assert_eq!(reason(given, raw.as_bytes()), shown);
        }
    }
}
