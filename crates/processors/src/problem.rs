//! What is wrong with a file of settings, and where.

use std::fmt;
use std::ops::Range;

/// A fault at a place in the file's text.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub span: Option<Range<usize>>,
    pub message: String,
}

impl Problem {
    pub fn at(span: Range<usize>, message: impl ToString) -> Problem {
        Problem { span: Some(span), message: message.to_string() }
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
        Problem { span: error.span(), message: error.message().trim_end().to_owned() }
    }
}

/// A chain file, or other settings, that cannot be used. It displays with the line at fault.
#[derive(Debug)]
pub struct SettingsError {
    file: String,
    message: String,
    /// The line's number and text.
    line: Option<(usize, String)>,
}

impl SettingsError {
    pub(crate) fn new(file: &std::path::Path, text: &str, problem: Problem) -> SettingsError {
        let line = problem.span.map(|span| {
            let before = text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
            (before + 1, text.lines().nth(before).unwrap_or_default().chars().take(160).collect())
        });
        SettingsError { file: file.display().to_string(), message: problem.message, line }
    }
}

impl SettingsError {
    /// What is wrong, without where.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Whether it is that a chain names a processor which the registry lacks.
    pub fn is_unknown_processor(&self) -> bool {
        self.message.starts_with("unknown processor")
    }
}

impl fmt::Display for SettingsError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let SettingsError { file, message, line } = self;
        match line {
            Some((number, text)) => write!(out, "{file}:{number}: {message}\n{number:>5} | {text}"),
            None => write!(out, "{file}: {message}"),
        }
    }
}

impl std::error::Error for SettingsError {}
