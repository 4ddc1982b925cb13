//! The query of a URL that was logged, which need not be well formed.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use sareplay_parser::find_any;

/// What comes before the query of `url`, and the query. Neither has the fragment.
#[inline]
pub fn split_query(url: &str) -> (&str, &str) {
    let url = &url[..find_any(url.as_bytes(), *b"#").unwrap_or(url.len())];
    find_any(url.as_bytes(), *b"?").map_or((url, ""), |at| (&url[..at], &url[at + 1..]))
}

/// Undoes percent-encoding. The error is `text` itself, which does not stand for UTF-8.
#[inline]
pub fn decode(text: &str) -> Result<Cow<'_, str>, &str> {
    percent_decode_str(text).decode_utf8().map_err(|_| text)
}

/// The first value of `key` in `query` that is not empty, [`decode`]d and with `+` as a space.
#[inline]
pub fn parameter<'a>(mut query: &'a str, key: &str) -> Option<Result<Cow<'a, str>, &'a str>> {
    let has_escapes = find_any(query.as_bytes(), *b"%+").is_some();
    let decode = |text: &'a str| match has_escapes {
        false => Ok(Cow::Borrowed(text)),
        true if !text.contains('+') => decode(text),
        true => decode(&text.replace('+', " ")).map(|it| it.into_owned().into()).map_err(|_| text),
    };
    while !query.is_empty() {
        let end = find_any(query.as_bytes(), *b"&").unwrap_or(query.len());
        if let Some(at) = find_any(query.as_bytes(), *b"=").filter(|at| at + 1 < end)
            && decode(&query[..at]).is_ok_and(|name| name == key)
        {
            return Some(decode(&query[at + 1..end]));
        }
        query = query.get(end + 1..)?;
    }
    None
}
