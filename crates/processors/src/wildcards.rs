//! Finds the fields of a record that paths with wildcards name.

use foldhash::fast::RandomState;
use hashbrown::HashMap;
use sareplay_core::{Indexed, Kind, Path, Patterns, Record, Result, path};

/// Keys that are made of data would fill the memory if they were kept for good.
const MAX_KNOWN: usize = 10_000;
/// Stands for the object in which the patterns start, so that an empty key there has a path too.
const START: &str = "start";

#[derive(Clone)]
pub struct Wildcards {
    /// The objects on the way to where the patterns start, and that one.
    within: Vec<Path>,
    patterns: Patterns,
    /// How many keys the longest can have.
    depth: usize,
    /// Each field that has been met, by its path from [`START`], and whether it matches.
    known: HashMap<String, (Path, bool), RandomState>,
    path: String,
}

impl Wildcards {
    /// `patterns` start inside the object at `within`, which is empty for the record.
    pub fn new(within: &str, patterns: &[String]) -> Result<Wildcards> {
        for pattern in patterns {
            if pattern.contains("[*]") {
                return Err(format!(
                    "`{pattern}` leads into an array, as no path can; `explode` it"
                )
                .into());
            }
            // All but its stars must be as in any path.
            pattern.replace(r"\*", "x").replace('*', "x").parse::<Path>().map_err(|_| {
                format!("`{pattern}` is no path; join keys with dots, as in `properties.debug_*`")
            })?;
        }
        let depth = |pattern: &String| {
            let is_open = path::segments(pattern).any(|key| key == "**");
            if is_open { usize::MAX } else { path::segments(pattern).count() }
        };
        Ok(Wildcards {
            within: if within.is_empty() { Vec::new() } else { lineage(&within.parse()?) },
            patterns: Patterns::new(&Vec::from_iter(
                patterns.iter().map(|it| format!("{START}.{it}")),
            ))?,
            depth: patterns.iter().map(depth).max().unwrap_or(1),
            known: HashMap::default(),
            path: String::new(),
        })
    }

    /// Removes the fields that match.
    pub fn remove_matching(&mut self, record: &mut Record<'_>) -> Result {
        if let Some(object) = self.start(record)? {
            self.walk(object, self.depth, true, record)?;
        }
        Ok(())
    }

    /// Removes the fields that neither match nor hold one that does.
    pub fn remove_others(&mut self, record: &mut Record<'_>) -> Result {
        match self.start(record)?.map(|it| (it.value.kind(), it)) {
            None | Some((Kind::Null, _)) => Ok(()),
            Some((Kind::Object, object)) => self.walk(object, self.depth, false, record).map(drop),
            // It may hold anything.
            Some((other, _)) => {
                let within = self.within.last().map_or("", |path| path);
                Err(format!("{within} is {other}, where an object is needed").into())
            }
        }
    }

    fn start<'a>(&mut self, record: &mut Record<'a>) -> Result<Option<Indexed<'a>>> {
        if self.known.len() > MAX_KNOWN {
            self.known.clear();
        }
        START.clone_into(&mut self.path);
        self.within.iter().try_for_each(|path| remove_hidden(record, path))?;
        Ok(self
            .within
            .last()
            .map_or_else(|| Some(record.indexed()), |path| record.indexed_at(path)))
    }

    /// Says whether anything in `object` matches.
    fn walk(
        &mut self,
        object: Indexed<'_>,
        depth: usize,
        removes_matches: bool,
        record: &mut Record<'_>,
    ) -> Result<bool> {
        let (parent_len, mut has_match) = (self.path.len(), false);
        if depth == 1 {
            object.for_each_member(|key, _| {
                path::push(&mut self.path, &key);
                let (path, is_match) = self.field();
                has_match |= is_match;
                if *is_match == removes_matches {
                    record.remove(path);
                }
                self.path.truncate(parent_len);
            });
            return Ok(has_match);
        }
        // Of a repeated key only the last may be walked into, and the others must go.
        let unique = object.value.members_by_key();
        let has_repeats = unique.len() < object.value.members().count();
        for (key, member) in unique {
            path::push(&mut self.path, &key);
            if has_repeats {
                remove_hidden(record, &self.field().0)?;
            }
            let is_match = self.field().1;
            let is_deep = !is_match && member.kind() == Kind::Object;
            let holds_match =
                is_deep && self.walk(member.into(), depth - 1, removes_matches, record)?;
            has_match |= is_match || holds_match;
            if is_match == removes_matches && !holds_match {
                record.remove(&self.field().0);
            }
            self.path.truncate(parent_len);
        }
        Ok(has_match)
    }

    #[inline]
    fn field(&mut self) -> &(Path, bool) {
        let Wildcards { within, patterns, known, path, .. } = self;
        known.entry_ref(path.as_str()).or_insert_with(|| {
            let inner = &path[START.len() + 1..];
            let whole = within.last().map_or(inner.to_owned(), |it| format!("{}.{inner}", &**it));
            (Path::new(whole), patterns.matches(path))
        })
    }
}

/// The paths of the objects on the way to `field`, and then its own.
pub fn lineage(field: &Path) -> Vec<Path> {
    let keys = Vec::from_iter(path::segments(field));
    (1..=keys.len()).map(|len| Path::new(keys[..len].join("."))).collect()
}

/// Takes out the earlier members with the key of the one at `path`. No path reaches into those, so
/// what is removed from the last would stay in them.
#[inline]
pub fn remove_hidden(record: &mut Record<'_>, path: &Path) -> Result {
    if record.repeats(path)
        && let Some(last) = record.value(path)
    {
        if last.kind() != Kind::Object {
            record.remove(path);
        }
        record.set(path, last)?;
    }
    Ok(())
}
