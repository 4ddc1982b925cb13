//! Makes a small case from a huge log.

use std::hash::{BuildHasher, Hash, Hasher};
use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;
use foldhash::quality::FixedState;
use sareplay_core::{Chunk, Fate, Json, Trace};
use sareplay_engine::{Error, Preparer, Sink};
use sareplay_writer::{Destination, Target};

use crate::case::{INPUT, SETTINGS};

/// Event names that are made from data would make a case as large as the log.
const MAX_KINDS: usize = 5000;

/// A sink that keeps the first few records of each kind. A kind is an event with an effect: which
/// stages changed which of its fields in which way, or dropped or rejected it.
pub struct Distilled {
    each: usize,
    seen: Seen,
    input: Vec<u8>,
}

type Seen = HashMap<u64, usize>;

/// Says whether a record of this `kind` is one of the first `each`.
fn admit(seen: &mut Seen, kind: u64, each: usize) -> bool {
    let count = seen.entry(kind).or_default();
    *count += 1;
    *count <= each
}

impl Distilled {
    /// Keeps up to `each` records of each kind.
    pub fn new(each: usize) -> Distilled {
        Distilled { each, seen: Seen::default(), input: Vec::new() }
    }

    /// How many records are kept, and of how many kinds.
    pub fn size(&self) -> (usize, usize) {
        (self.seen.values().map(|&count| count.min(self.each)).sum(), self.seen.len())
    }
}

impl Sink for Distilled {
    /// What this part has seen so far, and its candidates from one chunk.
    type Part = (Seen, Vec<(u64, Vec<u8>)>);

    fn preparer(&self) -> Preparer<Self::Part> {
        let each = self.each;
        Box::new(move |chunk, (seen, candidates)| {
            let mut rejects = chunk.rejects();
            chunk.trace(|trace| {
                let reject =
                    matches!(trace.fate(), Fate::Rejected(_)).then(|| rejects.next()).flatten();
                let text =
                    reject.map_or(Some(trace.with_envelope().as_bytes()), |reject| reject.raw());
                let kind = kind_of(trace);
                candidates.extend(
                    text.filter(|_| admit(seen, kind, each)).map(|text| (kind, text.to_vec())),
                );
            });
            Ok(())
        })
    }

    fn commit(&mut self, _: &Chunk, (_, candidates): &mut Self::Part) -> Result<(), Error> {
        for (_, text) in
            candidates.drain(..).filter(|&(kind, _)| admit(&mut self.seen, kind, self.each))
        {
            self.input.extend(text);
            self.input.push(b'\n');
        }
        if self.seen.len() > MAX_KINDS {
            return Err(Error::Refused(format!(
                "the log has over {MAX_KINDS} pairings of event and effect; take a part with --limit"
            )));
        }
        Ok(())
    }
}

fn kind_of(trace: &Trace<'_, '_>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    (trace.field_as_read("type"), trace.field_as_read("event"), trace.fate()).hash(&mut hasher);
    let mut effects = 0_u64;
    trace.changes(|change| {
        let effect = (change.difference.path, change.difference.kind(), change.stage);
        effects = effects.wrapping_add(FixedState::default().hash_one(effect));
    });
    hasher.write_u64(effects);
    hasher.finish()
}

/// Makes `folder` a case for `chain`, with the records that `distil` keeps and no expectation.
pub fn write_case(
    folder: &Path,
    chain: &Path,
    distil: impl FnOnce() -> Result<Distilled, Error>,
) -> Result<Distilled, Error> {
    if let Some(taken) =
        [INPUT, SETTINGS].map(|name| folder.join(name)).iter().find(|file| file.exists())
    {
        return Err(Error::Refused(format!(
            "{} exists; name a new folder for the case",
            taken.display()
        )));
    }
    let distilled = distil()?;
    let relative = std::fs::create_dir_all(folder)
        .and_then(|()| Ok(relative(&chain.canonicalize()?, &folder.canonicalize()?)));
    let relative = relative.map_err(|cause| Error::write(folder.display(), cause))?;
    // JSON's strings are TOML's too.
    let name = Json::new(relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
        .expect("any text is JSON");
    let settings = format!("version = 1\nchain = {}\n", name.value());
    for (name, content) in [(SETTINGS, settings.as_bytes()), (INPUT, &distilled.input)] {
        Destination::open(Target::new(&folder.join(name)))?.write_whole(content)?;
    }
    Ok(distilled)
}

fn relative(path: &Path, base: &Path) -> PathBuf {
    let shared = path.components().zip(base.components()).take_while(|(a, b)| a == b).count();
    base.components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(path.components().skip(shared))
        .collect()
}
