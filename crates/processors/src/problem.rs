//! What is wrong with a file of settings, and where.

use std::ops::Range;
use std::path::Path;

use sareplay_engine::SettingsError;

/// A fault at a place in the file's text.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub span: Option<Range<usize>>,
    pub message: String,
    pub unknown_processor: Option<String>,
}

impl Problem {
    pub fn at(span: Range<usize>, message: impl ToString) -> Problem {
        Problem { span: Some(span), message: message.to_string(), unknown_processor: None }
    }

    /// The error for the `file` that has this `text`.
    pub fn in_file(self, file: &Path, text: &str) -> SettingsError {
        let mut error = SettingsError::new(self.message).in_file(file.display());
        error.unknown_processor = self.unknown_processor;
        match self.span {
            Some(span) => error.quoting(text, span),
            None => error,
        }
    }

    /// `name` is not a `what`; suggests the nearest of those that are `known`.
    pub fn unknown(span: Range<usize>, what: &str, name: &str, known: &[&str]) -> Problem {
        let likeness = |other: &str| {
            strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase())
        };
        let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let cure = match nearest.filter(|nearest| likeness(nearest) > 0.5) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("expected one of {}", known.join(", ")),
        };
        Problem::at(span, format!("unknown {what} `{name}`; {cure}"))
    }
}

impl From<toml::de::Error> for Problem {
    fn from(error: toml::de::Error) -> Problem {
        Problem {
            span: error.span(),
            message: error.message().trim_end().to_owned(),
            unknown_processor: None,
        }
    }
}
