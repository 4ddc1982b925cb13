use regex::Regex;
use sareplay_core::{Difference, Path, StageId, path};

/// Paths with wildcards. `*` is any part of one key, and a key of `**` is any number of keys.
/// A pattern also matches all that is inside the fields that it matches.
#[derive(Clone, Debug, Default)]
pub struct Patterns(Option<Regex>);

impl Patterns {
    /// Compiles `patterns`.
    pub fn new(patterns: &[Path]) -> Result<Patterns, regex::Error> {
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
            patterns.iter().map(|pattern| String::from_iter(path::segments(pattern).map(key))),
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

/// What counts as a difference, and how much is kept of each.
#[derive(Clone, Debug, Default)]
pub struct Lens {
    /// Fields that are not compared.
    pub ignored: Patterns,
    /// Fields that must be on both sides, but may have any value.
    pub unstable: Patterns,
    /// If set, differences are also listed record by record: those in these fields, or all if
    /// there is no pattern.
    pub listed: Option<Patterns>,
    /// Whether to count by event too, and keep whole records with the examples, as HTML needs.
    pub is_detailed: bool,
    /// The name of each stage.
    pub stages: Vec<String>,
    /// How many of those are an old chain's, if two chains are compared.
    pub fork: Option<usize>,
}

impl Lens {
    #[inline]
    pub(crate) fn hides(&self, Difference { path, before, after }: Difference<'_>) -> bool {
        self.ignored.matches(path) || (self.unstable.matches(path) && before.and(after).is_some())
    }

    pub(crate) fn is_old(&self, stage: Option<StageId>) -> bool {
        stage.zip(self.fork).is_some_and(|(stage, fork)| stage.index() < fork)
    }

    pub(crate) fn name(&self, stage: Option<StageId>) -> Option<String> {
        stage.map(|stage| self.stages[stage.index()].clone())
    }
}
