use regex::Regex;

use crate::path;

/// Paths with wildcards. `*` is any part of one key, and a key of `**` is any number of keys.
/// A pattern also matches all that is inside the fields that it matches.
#[derive(Clone, Debug, Default)]
pub struct Patterns(Option<Regex>);

impl Patterns {
    /// Compiles `patterns`.
    pub fn new(patterns: &[impl AsRef<str>]) -> Result<Patterns, regex::Error> {
        const KEY_CHARACTER: &str = r"(?:[^.\\]|\\.)";
        let key = |segment: &str| match segment {
            "**" => format!(r"(?:{KEY_CHARACTER}*\.)*"),
            _ => {
                let literals = segment
                    .split('*')
                    .map(|literal| regex::escape(&path::escape(&path::unescape(literal))));
                Vec::from_iter(literals).join(&format!("{KEY_CHARACTER}*")) + r"\."
            }
        };
        let any = Vec::from_iter(
            patterns
                .iter()
                .map(|pattern| String::from_iter(path::segments(pattern.as_ref()).map(key))),
        );
        // The last dot of a pattern is that before an inner key, or else the end.
        let any = any.iter().map(|pattern| {
            pattern.strip_suffix(r"\.").map_or(pattern.clone(), |p| format!(r"{p}(?:\.|$)"))
        });
        let regex = format!("(?s)^(?:{})", Vec::from_iter(any).join("|"));
        (!patterns.is_empty()).then(|| Regex::new(&regex)).transpose().map(Patterns)
    }

    /// Whether there is no pattern.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the field at `path` matches. A whole record never does.
    #[inline]
    pub fn matches(&self, path: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| !path.is_empty() && regex.is_match(path))
    }
}
