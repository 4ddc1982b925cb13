//! What is wrong with settings, whether they are in a file, in flags or in a call.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// Settings that cannot be used: a chain, a job, a case, LogAgent's file, or an import's flags.
#[derive(Debug)]
#[non_exhaustive]
pub struct SettingsError {
    /// The file, if they are in one.
    pub file: Option<String>,
    /// The line and the column, both from 1, if one place is at fault.
    pub place: Option<(usize, usize)>,
    /// What is wrong.
    pub message: String,
    /// The name, if the fault is that a chain names a processor which the registry lacks.
    pub unknown_processor: Option<String>,
    snippet: Option<String>,
}

impl SettingsError {
    /// A fault in settings that are in no file.
    pub fn new(message: impl ToString) -> SettingsError {
        let message = message.to_string();
        SettingsError { file: None, place: None, message, unknown_processor: None, snippet: None }
    }

    /// The same in `file`.
    pub fn in_file(self, file: impl ToString) -> SettingsError {
        SettingsError { file: Some(file.to_string()), ..self }
    }

    /// The same at this `offset` of the file's `text`. The line is not shown, since it may hold a
    /// password.
    pub fn at(self, text: &str, offset: usize) -> SettingsError {
        let before = &text[..text.floor_char_boundary(offset)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        SettingsError { place: Some((before.split('\n').count(), column)), ..self }
    }

    /// The same, but the line is shown with a mark under `span`.
    pub fn quoting(self, text: &str, span: Range<usize>) -> SettingsError {
        let start = text.floor_char_boundary(span.start);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |len| start + len);
        let end = text.floor_char_boundary(span.end.clamp(start, line_end));
        let snippet = Snippet::source(text).annotation(AnnotationKind::Primary.span(start..end));
        let group = Group::with_level(Level::ERROR).element(snippet);
        let snippet = Some(Renderer::plain().render(&[group]));
        SettingsError { snippet, ..self.at(text, start) }
    }
}

impl fmt::Display for SettingsError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let SettingsError { file, place, message, snippet, .. } = self;
        match (file, place, snippet) {
            (None, ..) => write!(out, "{message}"),
            (Some(file), None, _) => write!(out, "{file}: {message}"),
            (Some(file), Some((line, column)), None) => {
                write!(out, "{file}, line {line}, column {column}: {message}")
            }
            (Some(file), Some((line, _)), Some(snippet)) => {
                write!(out, "{file}:{line}: {message}\n{snippet}")
            }
        }
    }
}

impl std::error::Error for SettingsError {}
