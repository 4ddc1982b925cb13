use std::fmt;

use serde::de::IgnoredAny;

use crate::MAX_DEPTH;

/// The first thing wrong with a text, in words for the person who must mend it.
#[derive(Debug)]
pub struct Flaw {
    problem: String,
    line: usize,
    column: usize,
    found: String,
    hint: Option<&'static str>,
}

/// Says why `text` is not JSON, or gives `None` if it is. The index only knows that a line is bad.
pub fn explain(text: &str) -> Option<Flaw> {
    let Err(error) = serde_json::from_str::<IgnoredAny>(text) else {
        return too_deep(text);
    };
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let message = error.to_string();
    let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
    if error.is_eof() {
        let problem = problem.replace("EOF while parsing", "the text ends inside");
        let hint = Some("the record was cut off");
        let (line, column) = (error.line(), line.len());
        return Some(Flaw { problem, line, column, found: String::new(), hint });
    }
    // The parser's column counts the offending byte, except for a control character.
    let is_control = problem.starts_with("control character");
    let column = error.column() + usize::from(is_control);
    let at = (0..column).rev().find(|&at| line.is_char_boundary(at)).unwrap_or(0);
    // A word that starts as `null`, `true` or `false` does is wrong from its start.
    let is_word = problem == "expected ident";
    let at = if is_word {
        line[..at].trim_end_matches(|it: char| it.is_ascii_lowercase()).len()
    } else {
        at
    };
    let (before, rest) = line.split_at(at);
    Some(Flaw {
        problem: problem
            .replace("(\\u0000-\\u001F) found while parsing", "inside")
            .replace("ident", "value"),
        line: error.line(),
        column: at + 1,
        found: rest.chars().take(16).collect(),
        hint: hint(problem, before, rest),
    })
}

fn hint(problem: &str, before: &str, rest: &str) -> Option<&'static str> {
    let opens_with = |words: &[&str]| words.iter().any(|word| rest.starts_with(word));
    let is_trailing = problem == "trailing characters";
    Some(if before.ends_with('\\') && rest.starts_with('x') {
        "\\x is nginx's escape and not JSON's; set escape=json in its log_format"
    } else if is_trailing && before.ends_with('\r') {
        "lines must end with LF or CRLF, not with CR alone"
    } else if is_trailing && opens_with(&["{", "[", ","]) {
        "put each record on a line of its own, with no comma after it"
    } else if opens_with(&["'", "“", "”"]) {
        "JSON needs straight double quotes"
    } else if opens_with(&["，", "："]) {
        "JSON needs ASCII commas and colons"
    } else if opens_with(&["NaN", "Infinity"]) {
        "JSON has no NaN or Infinity; write null or a string"
    } else if opens_with(&["True", "False", "None"]) {
        "JSON spells these true, false and null"
    } else if before.is_empty() && rest.matches(',').count() >= 2 && !rest.contains('{') {
        "if this is a row of CSV, import the file"
    } else if opens_with(&["}", "]"]) && before.trim_end().ends_with(',') {
        "remove the comma before it"
    } else {
        return None;
    })
}

fn too_deep(text: &str) -> Option<Flaw> {
    if text.len() <= 2 * MAX_DEPTH {
        return None;
    }
    let (mut depth, mut in_string, mut is_escaped) = (0, false, false);
    let at = text.bytes().position(|byte| {
        match byte {
            b'"' if !is_escaped => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
        is_escaped = byte == b'\\' && !is_escaped;
        depth > MAX_DEPTH
    })?;
    Some(Flaw {
        problem: format!("nested more than {MAX_DEPTH} levels deep"),
        line: text[..at].split('\n').count(),
        column: text[..at].rsplit('\n').next().map_or(at, str::len) + 1,
        found: String::new(),
        hint: Some("flatten the value or store it as a string"),
    })
}

impl fmt::Display for Flaw {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "invalid JSON at byte {}", self.column)?;
        if self.line > 1 {
            write!(out, " of the record's line {}", self.line)?;
        }
        write!(out, ": {}", self.problem)?;
        if !self.found.is_empty() {
            write!(out, ", found `{}`", self.found)?;
        }
        self.hint.map_or(Ok(()), |hint| write!(out, " ({hint})"))
    }
}
