//! Selects the records of some people, under all the IDs that they have.
//!
//! Two IDs are *linked* if one record has both, as a signup or `identities` does. IDs are known by
//! their hashes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;
use sareplay_core::{Batch, Processor, Record, Result};
use sareplay_engine::{Error, Stage};
use xxhash_rust::xxh3::xxh3_64;

use crate::selection;

/// So many links are held at once. A log with more is read again until it adds no ID.
const MAX_LINKS: usize = if cfg!(test) { 8 } else { 1 << 21 };

/// The IDs of the people who are wanted.
#[derive(Clone)]
pub struct Person {
    ids: HashSet<u64>,
    settings: String,
}

impl Person {
    /// Starts with these `ids`.
    pub fn new(ids: &[String]) -> Person {
        // A server SDK writes an identity as `$identity_mobile+13800138000`.
        let value = |id: &String| {
            let named = id.split_once('+').filter(|(name, _)| name.starts_with("$identity_"));
            xxh3_64(named.map_or(&**id, |(_, value)| value).as_bytes())
        };
        Person { ids: ids.iter().map(value).collect(), settings: format!("user {ids:?}") }
    }

    /// Adds all the IDs that the input links to those. `read` gives the whole input to a stage.
    pub fn follow_links(&mut self, read: impl Fn(Stage) -> Result<(), Error>) -> Result<(), Error> {
        loop {
            let (count, ids) = (self.ids.len(), std::mem::take(&mut self.ids));
            let search =
                Arc::new(Mutex::new(Search { ids, links: Vec::new(), has_forgotten: false }));
            read(selection::declare(
                Stage::parallel("links", Linker(Arc::clone(&search))),
                String::new(),
            ))?;
            let mut search = lock(&search);
            search.spread();
            self.ids = std::mem::take(&mut search.ids);
            if !search.has_forgotten || self.ids.len() == count {
                return Ok(());
            }
        }
    }

    /// The stage `user`, for input whose links have all been followed.
    pub fn into_stage(self) -> Stage {
        let ids = Arc::new(self.ids);
        selection::stage("user", self.settings, move |record| {
            let mut is_theirs = false;
            for_each_id(record, |id, _| is_theirs |= ids.contains(&id));
            Ok(is_theirs)
        })
    }

    /// The stage `user`, which follows each link from where it meets it.
    pub fn into_learning_stage(self) -> Stage {
        selection::declare(Stage::ordered("user", Learner(self.ids)), self.settings)
    }
}

/// Visits the hash of each ID, and whether it can link. Many strangers share a placeholder.
#[inline]
fn for_each_id(record: &Record<'_>, mut visit: impl FnMut(u64, bool)) {
    // The last is the Android ID that a whole generation of devices had.
    const PLACEHOLDERS: [&str; 7] =
        ["-1", "null", "(null)", "undefined", "unknown", "none", "9774d56d682e549c"];
    // The IDs before one that is no text or number still count.
    let _ = record.for_each_user_id(|user| {
        let is_placeholder = user.id.bytes().all(|byte| matches!(byte, b'0' | b'-' | b':' | b' '))
            || PLACEHOLDERS.iter().any(|it| it.eq_ignore_ascii_case(user.id));
        visit(xxh3_64(user.id.as_bytes()), !is_placeholder);
    });
}

/// One reading of the input for its links.
struct Search {
    ids: HashSet<u64>,
    /// Each one both ways round.
    links: Vec<[u64; 2]>,
    /// Whether it has had to let links go, which an ID that came later might have needed.
    has_forgotten: bool,
}

impl Search {
    fn add(&mut self, links: &[[u64; 2]]) {
        self.links.extend(links);
        if self.links.len() >= MAX_LINKS {
            self.spread();
            if self.links.len() >= MAX_LINKS / 2 {
                self.links.clear();
                self.has_forgotten = true;
            }
        }
    }

    /// Adds the IDs that the links lead to.
    fn spread(&mut self) {
        self.links.sort_unstable();
        self.links.dedup();
        let mut unvisited = Vec::from_iter(self.ids.iter().copied());
        while let Some(id) = unvisited.pop() {
            let own = &self.links[self.links.partition_point(|&[from, _]| from < id)..];
            let others = own.iter().take_while(|&&[from, _]| from == id).map(|&[_, to]| to);
            unvisited.extend(others.filter(|&other| self.ids.insert(other)));
        }
    }
}

fn lock(search: &Mutex<Search>) -> MutexGuard<'_, Search> {
    search.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone)]
struct Linker(Arc<Mutex<Search>>);

impl Processor for Linker {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let mut links = Vec::new();
        for record in batch {
            let mut first = None;
            for_each_id(&record, |id, can_link| {
                if can_link && *first.get_or_insert(id) != id {
                    links.extend(first.into_iter().flat_map(|first| [[first, id], [id, first]]));
                }
            });
        }
        lock(&self.0).add(&links);
        Ok(())
    }
}

#[derive(Clone)]
struct Learner(HashSet<u64>);

impl Processor for Learner {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for record in batch {
            let (mut is_theirs, mut is_linked) = (false, false);
            for_each_id(&record, |id, can_link| {
                let is_known = self.0.contains(&id);
                (is_theirs, is_linked) = (is_theirs | is_known, is_linked | (is_known && can_link));
            });
            if is_linked {
                for_each_id(&record, |id, can_link| self.0.extend(can_link.then_some(id)));
            }
            if is_theirs {
                record.send();
            }
        }
        Ok(())
    }

    fn save(&self) -> Option<Vec<u8>> {
        Some(self.0.iter().flat_map(|id| id.to_le_bytes()).collect())
    }

    fn restore(&mut self, state: &[u8]) -> Result {
        self.0.extend(state.as_chunks().0.iter().map(|&id| u64::from_le_bytes(id)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use sareplay_core::{Chunk, Clock, StageId};

    use super::Person;

    #[test]
    fn links_are_followed_backwards_through_a_log_that_has_more_than_are_held() {
        let signup =
            |n: usize| format!("{{\"distinct_id\":\"u{n}\",\"original_id\":\"u{}\"}}\n", n + 1);
        let log = String::from_iter((1..20).chain(30..40).map(signup));
        let mut person = Person::new(&["u20".to_owned()]);
        let read = |stage: sareplay_engine::Stage| {
            let (mut chunk, clock, mut linker) =
                (Chunk::default(), Clock::default(), (stage.make)());
            chunk.refill().bytes = log.clone().into();
            chunk.parse();
            let mut pass = chunk.pass(StageId(0), &clock);
            for at in pass.positions() {
                pass.run(at..at + 1, |batch| linker.process(batch)).unwrap();
            }
            Ok(())
        };
        person.follow_links(read).unwrap();
        assert_eq!(person.ids.len(), 20);
    }
}
