//! What is wrong with a file of settings, and where.

use std::ops::Range;
use std::path::Path;

use sareplay_core::suggestion;
use sareplay_engine::SettingsError;
use sareplay_expr::Mistake;

/// A fault at a place in the file's text.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub span: Option<Range<usize>>,
    /// If the span is that of a string, the byte of its content that is at fault.
    pub within: Option<usize>,
    pub message: String,
    pub unknown_processor: Option<String>,
}

impl Problem {
    pub fn at(span: Range<usize>, message: impl ToString) -> Problem {
        let message = message.to_string();
        Problem { span: Some(span), within: None, message, unknown_processor: None }
    }

    /// A `mistake` in the expression that is the string at `span`.
    pub fn in_expression(span: Range<usize>, mistake: Mistake) -> Problem {
        Problem { within: Some(mistake.offset), ..Problem::at(span, mistake.message) }
    }

    /// The error for the `file` that has this `text`.
    pub fn in_file(self, file: &Path, text: &str) -> SettingsError {
        let mut error = SettingsError::new(self.message).in_file(file.display());
        error.unknown_processor = self.unknown_processor;
        match (self.span, self.within) {
            (Some(span), Some(offset)) => {
                let start = span.start + place_in_string(&text[span], offset);
                error.quoting(text, start..start)
            }
            (Some(span), None) => error.quoting(text, span),
            (None, _) => error,
        }
    }

    /// `name` is not a `what`; suggests the nearest of those that are `known`.
    pub fn unknown(span: Range<usize>, what: &str, name: &str, known: &[&str]) -> Problem {
        Problem::at(span, format!("unknown {what} `{name}`; {}", suggestion(name, known)))
    }
}

/// Where the byte at `offset` of a TOML string's content is, in the string as it is `written`.
fn place_in_string(written: &str, mut offset: usize) -> usize {
    let is_multiline = written.starts_with("\"\"\"") || written.starts_with("'''");
    let mut rest = &written[if is_multiline { 3 } else { 1 }..];
    if is_multiline {
        rest = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n')).unwrap_or(rest);
    }
    while let Some(next) = rest.chars().next().filter(|_| offset > 0) {
        let is_escape = next == '\\' && written.starts_with('"') && rest.is_char_boundary(2);
        rest = &rest[if is_escape { 2 } else { next.len_utf8() }..];
        offset = offset.saturating_sub(next.len_utf8());
    }
    written.len() - rest.len()
}

impl From<toml::de::Error> for Problem {
    fn from(error: toml::de::Error) -> Problem {
        Problem {
            span: error.span(),
            within: None,
            message: error.message().trim_end().to_owned(),
            unknown_processor: None,
        }
    }
}
