//! The records that a server has acknowledged since the last checkpoint.
//!
//! A *receipt* is the fingerprint of a record as it was read. So it holds in whatever order, and in
//! whichever file, a resumed run meets that record again.

use std::path::PathBuf;

use sareplay_core::{Chunk, View};
use sareplay_engine::{Error, Fingerprints, State, from_state, to_state};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::journal::Journal;

pub struct Receipts {
    journal: Journal,
    stored: Stored,
}

/// What a checkpoint keeps.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Stored {
    /// That of the journal. The journal beside a checkpoint of version 1 has none.
    generation: Option<u64>,
    /// Those of earlier runs, until this one has come past their records.
    inherited: Fingerprints,
    /// The same from version 1, whose receipts have a record's file and line in them.
    inherited_by_place: Fingerprints,
}

impl Receipts {
    pub fn new(journal: PathBuf) -> Receipts {
        Receipts { journal: Journal::new(journal), stored: Stored::default() }
    }

    pub fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let mut stored: Stored = from_state(state)?;
        let inherited = match stored.generation {
            Some(_) => &mut stored.inherited,
            None => &mut stored.inherited_by_place,
        };
        self.journal.read(stored.generation)?.into_iter().for_each(|it| inherited.insert(it));
        self.stored = stored;
        Ok(())
    }

    pub fn save(&mut self) -> State {
        self.stored.generation = Some(self.journal.next_generation());
        to_state(&self.stored)
    }

    pub fn stored(&mut self) -> Result<(), Error> {
        self.journal.clear()
    }

    /// Whether some records that are yet to come were acknowledged in an earlier run.
    pub fn has_inherited(&self) -> bool {
        !self.stored.inherited.is_empty() || !self.stored.inherited_by_place.is_empty()
    }

    /// The records of `chunk` that the server does not have yet.
    pub fn undelivered<'a>(&mut self, chunk: &'a Chunk) -> Vec<View<'a>> {
        let Stored { inherited, inherited_by_place, .. } = &mut self.stored;
        let by_place = if inherited_by_place.is_empty() { Vec::new() } else { of_version_1(chunk) };
        let (records, mut undelivered) = (Vec::from_iter(chunk.records()), Vec::new());
        for of_one in records.chunk_by(|one, other| one.place() == other.place()) {
            let place = of_one[0].place() as usize;
            let mut is_delivered = inherited.take(chunk.fingerprints()[place]);
            // Version 1 has a receipt for each record that was derived, too.
            while by_place.get(place).is_some_and(|&receipt| inherited_by_place.take(receipt)) {
                is_delivered = true;
            }
            if !is_delivered {
                undelivered.extend(of_one);
            }
        }
        undelivered
    }

    /// Notes that the server has what was made of the records at these `places`.
    pub fn add(&mut self, places: &[u32], fingerprints: &[u64]) -> Result<(), Error> {
        let each_once = places.chunk_by(u32::eq).map(|same| fingerprints[same[0] as usize]);
        self.journal.add(each_once).map_err(|cause| self.journal.failure(cause))
    }
}

fn of_version_1(chunk: &Chunk) -> Vec<u64> {
    let file = xxh3_64_with_seed(chunk.feed().file.as_bytes(), 0);
    let (mut receipts, mut last_line, mut place_in_line) = (Vec::new(), 0, 0_u64);
    chunk.trace(|trace| {
        let line = trace.origin().line;
        place_in_line = if line == last_line { place_in_line + 1 } else { 0 };
        last_line = line;
        let seed = file ^ line ^ place_in_line << 40;
        receipts.push(xxh3_64_with_seed(chunk.source(receipts.len()), seed));
    });
    receipts
}
