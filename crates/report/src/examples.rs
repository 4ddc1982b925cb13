//! The few examples that a report shows of each finding.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use sareplay_core::{Json, Origin, Value};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::text::{end_of, parted, readable};

/// A longer value is shown by its start.
pub const MAX_EXAMPLE_LEN: usize = 4 << 10;

/// Where a record was read.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Place {
    /// The input's name.
    pub file: String,
    /// The line.
    pub line: u64,
}

impl From<Origin<'_>> for Place {
    fn from(origin: Origin<'_>) -> Place {
        Place { file: origin.file.to_owned(), line: origin.line }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Origin { file: &self.file, line: self.line }.fmt(out)
    }
}

/// Gives places by the names of their files alone, except where two files have one name.
pub(crate) struct ShortNames<'a>(BTreeMap<&'a str, Option<&'a str>>);

impl<'a> ShortNames<'a> {
    pub fn new(files: impl Iterator<Item = &'a str>) -> ShortNames<'a> {
        let mut only_files = BTreeMap::new();
        for file in files {
            only_files.entry(name_of(file)).or_insert(Some(file)).take_if(|only| *only != file);
        }
        ShortNames(only_files)
    }

    pub fn of(&self, file: &str, line: u64) -> String {
        let is_ambiguous = self.0.get(name_of(file)) == Some(&None);
        format!("{}:{line}", if is_ambiguous { file } else { name_of(file) })
    }
}

fn name_of(file: &str) -> &str {
    Path::new(file).file_name().and_then(|name| name.to_str()).unwrap_or(file)
}

/// The three things of lowest rank among those offered, in whatever order they come.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Earliest<T> {
    ranks: [u64; 3],
    kept: Vec<(u64, T)>,
}

impl<T> Default for Earliest<T> {
    fn default() -> Self {
        Earliest { ranks: [u64::MAX; 3], kept: Vec::new() }
    }
}

impl<T> Earliest<T> {
    /// Calls `make` only if its result is to be kept.
    #[inline]
    pub fn offer(&mut self, rank: u64, make: impl FnOnce() -> T) {
        if rank < self.ranks[2] {
            self.keep(rank, make);
        }
    }

    #[cold]
    fn keep(&mut self, rank: u64, make: impl FnOnce() -> T) {
        self.ranks[2] = rank;
        self.ranks.sort_unstable();
        self.kept.insert(self.kept.partition_point(|&(kept, _)| kept <= rank), (rank, make()));
        self.kept.truncate(3);
    }

    /// Moves here what `other` has kept. It remembers the ranks, and so keeps nothing later.
    pub fn absorb(&mut self, other: &mut Earliest<T>) {
        other.kept.drain(..).for_each(|(rank, item)| self.offer(rank, || item));
    }

    /// The lowest rank.
    pub fn first_rank(&self) -> u64 {
        self.ranks[0]
    }

    /// What is kept, from the lowest rank.
    pub fn into_vec(self) -> Vec<T> {
        self.kept.into_iter().map(|(_, item)| item).collect()
    }
}

/// `value` for an example: itself or, if it is over 4 KiB, a string that has its start.
pub fn bounded(value: Value<'_>) -> Json {
    if value.json().len() <= MAX_EXAMPLE_LEN {
        return value.into();
    }
    excerpt(value, "", value.json())
}

/// The same for the two sides of a change. Long values are shown from where they part.
pub fn bounded_pair(values: [Option<Value<'_>>; 2]) -> [Option<Json>; 2] {
    match values {
        [Some(old), Some(new)] if old.json().len().max(new.json().len()) > MAX_EXAMPLE_LEN => {
            let texts = [old, new].map(readable);
            let shared = parted(&texts[0], &texts[1])[0][0];
            [(old, &texts[0]), (new, &texts[1])].map(|(value, text)| match text.len() {
                ..200 => Some(value.into()),
                _ => Some(excerpt(value, &end_of(shared, 40), &text[shared.len()..])),
            })
        }
        _ => values.map(|value| value.map(bounded)),
    }
}

/// A string of `lead`, the start of `rest`, and the size of the `value` that they are from.
fn excerpt(value: Value<'_>, lead: &str, rest: &str) -> Json {
    let start: String = rest.chars().take(200).collect();
    let cut = if start.len() < rest.len() { "…" } else { "" };
    Json::new(format!("{lead}{start}{cut} ({} bytes)", value.json().len()))
        .expect("any text is JSON")
}

/// `json` for serde_json to write with the spelling that it has.
pub(crate) fn raw_json(json: &Json) -> &RawValue {
    serde_json::from_str(json.value().json()).expect("a value is JSON")
}

/// For `#[serde(with)]`: stores the value of an example as its text, which keeps its spelling.
pub mod as_text {
    use sareplay_core::Json;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    /// Writes it.
    pub fn serialize<S: Serializer>(json: &Option<Json>, to: S) -> Result<S::Ok, S::Error> {
        json.as_ref().map(|json| json.value().json()).serialize(to)
    }

    /// Reads it.
    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Json>, D::Error> {
        let text = Option::<String>::deserialize(from)?;
        text.map(|text| Json::parse(&text).map_err(D::Error::custom)).transpose()
    }
}
