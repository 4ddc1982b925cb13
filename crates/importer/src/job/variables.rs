//! Fills in `${name}` and `$name`, in one pass over the text of a job.

use std::collections::BTreeMap;

use regex::Regex;
use sareplay_parser::string;

use super::document::{Flaw, Parsed};

/// A comment; a string, with its key if it names a column of the writer; or a variable by itself.
const TOKEN: &str = r#"(?sx) //[^\n]* | /\*.*?\*/
    | (?<names> "(?:name|distinctIdColumn|itemIdColumn|itemType|targetColumnName)" \s*:\s*)? "(?:[^"\\]|\\.)*"
    | \$\{?[A-Za-z0-9_.]+\}?"#;
const VARIABLE: &str = r"\$(?:\{([A-Za-z0-9_.]+)\}|([A-Za-z0-9_]+))";

pub struct Filled {
    pub text: String,
    /// The end of each value in the text, and of its variable in the file.
    ends: Vec<(usize, usize)>,
}

impl Filled {
    pub fn new(file: &str, values: &BTreeMap<String, String>) -> Parsed<Filled> {
        let [token, variable] = [TOKEN, VARIABLE].map(|it| Regex::new(it).expect("it is valid"));
        let (mut filled, mut copied) = (Filled { text: String::new(), ends: Vec::new() }, 0);
        for token in token.captures_iter(file).filter(|token| !token[0].starts_with('/')) {
            for found in variable.captures_iter(&token[0]) {
                let (spelt, [name]) = found.extract();
                let at = token.get_match().start() + found.get_match().start();
                let value = match values.get(name) {
                    // The column `$time` is not the variable `time`.
                    _ if !spelt.ends_with('}') && token.name("names").is_some() => continue,
                    None if !spelt.ends_with('}') => continue,
                    None => {
                        let message = format!("{spelt} is not set; give it with -D{name}=VALUE");
                        return Err(Flaw { at, message });
                    }
                    Some(value) if token[0].starts_with('"') => string::escape(value),
                    Some(value) => value.into(),
                };
                filled.text.extend([&file[copied..at], &value]);
                copied = at + spelt.len();
                filled.ends.push((filled.text.len(), copied));
            }
        }
        filled.text.push_str(&file[copied..]);
        Ok(filled)
    }

    /// The same flaw, at its place in the file.
    pub fn locate(&self, flaw: Flaw) -> Flaw {
        let (here, there) = self.ends.iter().rfind(|(end, _)| *end <= flaw.at).unwrap_or(&(0, 0));
        Flaw { at: there + (flaw.at - here), ..flaw }
    }
}
