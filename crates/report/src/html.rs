//! Self-contained pages. Text from logs is only ever data in them, never markup.

use std::fmt::Write;

/// A whole page with our style sheet. `body` is markup.
pub fn page(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
         <title>{title} · sareplay</title>\n<style>\n{}</style>\n<h1>{title}</h1>\n{body}</html>\n",
        include_str!("style.css"),
        title = escape(title),
    )
}

/// `text` for the content or a quoted attribute of an HTML or XML element. Control characters,
/// which XML cannot hold at all, become their Rust escapes.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '<' | '>' | '&' | '"' | '\'' => {
                write!(escaped, "&#{};", u32::from(character)).expect("a string takes any text")
            }
            '\n' => escaped.push('\n'),
            '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}
