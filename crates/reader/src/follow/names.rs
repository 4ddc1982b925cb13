//! How rotation renames logs.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

const SEPARATORS: [char; 3] = ['.', '-', '_'];

/// Without the ending of a compression.
pub fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let bare = [".gz", ".zst", ".bz2"].iter().find_map(|ending| name.strip_suffix(ending));
    bare.unwrap_or(&name).to_owned()
}

/// Whether `text` is what rotation adds to a name, such as `.1` or `-2025-01-01`.
fn is_number(text: &str) -> bool {
    text.starts_with(SEPARATORS)
        && text.chars().all(|it| it.is_ascii_digit() || SEPARATORS.contains(&it))
}

/// The names of which `path` may be a rotation, from the longest: `a.log.1` and `a.log` for
/// `a.log.1.gz`, and `a.log` for `a-1.log`.
pub fn originals(path: &Path) -> Vec<PathBuf> {
    let name = file_name(path);
    let (stem, ending) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    let names = std::iter::once(name.clone())
        .chain(without_numbers(&name).map(String::from))
        .chain(without_numbers(stem).map(|stem| [stem, ending].concat()));
    names.map(|name| path.with_file_name(name)).filter(|original| original != path).collect()
}

/// `name` without each longer end that rotation may have added.
fn without_numbers(name: &str) -> impl Iterator<Item = &str> {
    let ends = name.rmatch_indices(SEPARATORS).map(|(at, _)| at);
    ends.take_while(|&at| is_number(&name[at..])).map(|end| &name[..end])
}

/// The indexes of `paths`, with the rotations of each log just before it, from the oldest.
pub fn reading_order(paths: &[PathBuf], modified: impl Fn(usize) -> u64) -> Vec<usize> {
    let by_path: HashMap<_, _> = paths.iter().zip(0..).collect();
    let mut indexes = Vec::from_iter(0..paths.len());
    indexes.sort_by_cached_key(|&index| {
        match originals(&paths[index]).iter().rev().find_map(|it| by_path.get(it)) {
            Some(&original) => (original, modified(index), std::cmp::Reverse(index)),
            None => (index, u64::MAX, std::cmp::Reverse(0)),
        }
    });
    indexes
}

/// The names that the rotations of one log get: a number between these two.
pub struct Series(String, String);

impl Series {
    /// The series in which `rotated` is, if that is a rotation of `original`.
    pub fn of(rotated: &str, original: &str) -> Option<Series> {
        let (stem, ending) = original.split_at(original.rfind('.').unwrap_or(original.len()));
        let shapes = [(original, ""), (stem, ending), (stem, "")];
        let mut series =
            shapes.into_iter().map(|(stem, ending)| Series(stem.into(), ending.into()));
        series.find(|series| series.has(rotated))
    }

    pub fn has(&self, name: &str) -> bool {
        name.strip_prefix(&self.0).and_then(|it| it.strip_suffix(&self.1)).is_some_and(is_number)
    }
}
