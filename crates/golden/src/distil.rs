//! Makes a small case from a huge log.

use std::collections::BTreeSet;
use std::fs::File;
use std::hash::{BuildHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use sareplay_core::{Chunk, Fate, Json, Trace};
use sareplay_engine::{Chain, Error, Mask, Preparer, Sink};
use sareplay_writer::{Destination, Target};

use crate::case::{INPUT, SETTINGS};
use crate::masking;

/// Event names that are made from data would make a case as large as the log.
const MAX_KINDS: usize = 5000;

/// A sink that keeps the first few records of each kind. A kind is an event with an effect: which
/// stages changed which of its fields in which way, or dropped or rejected it.
pub struct Distilled {
    each: usize,
    seen: Seen,
    input: Vec<u8>,
    masks: Vec<Arc<dyn Mask>>,
    masked_fields: BTreeSet<String>,
}

type Seen = HashMap<u64, usize>;

/// Says whether a record of this `kind` is one of the first `each`.
fn admit(seen: &mut Seen, kind: u64, each: usize) -> bool {
    let count = seen.entry(kind).or_default();
    *count += 1;
    *count <= each
}

impl Distilled {
    /// Keeps up to `each` records of each kind. They are masked if `chain` masks.
    pub fn new(each: usize, chain: &Chain) -> Distilled {
        let masks = chain.stages.iter().filter_map(|stage| stage.mask.clone()).collect();
        Distilled {
            each,
            seen: Seen::default(),
            input: Vec::new(),
            masks,
            masked_fields: BTreeSet::new(),
        }
    }

    /// How many records are kept, and of how many kinds.
    pub fn size(&self) -> (usize, usize) {
        (self.seen.values().map(|&count| count.min(self.each)).sum(), self.seen.len())
    }
}

impl Sink for Distilled {
    /// What this part has seen so far, and its candidates from one chunk.
    type Part = (Seen, Vec<(u64, Vec<u8>, Vec<String>)>);

    fn preparer(&self) -> Preparer<Self::Part> {
        let (each, masks) = (self.each, self.masks.clone());
        Box::new(move |chunk, (seen, candidates)| {
            let mut rejects = chunk.rejects();
            chunk.trace(|trace| {
                let reject =
                    matches!(trace.fate(), Fate::Rejected(_)).then(|| rejects.next()).flatten();
                let text =
                    reject.map_or(Some(trace.with_envelope().as_bytes()), |reject| reject.raw());
                let kind = kind_of(trace);
                if let Some(text) = text.filter(|_| admit(seen, kind, each)) {
                    candidates.push((kind, text.to_vec(), masking::masked_fields(trace, &masks)));
                }
            });
            Ok(())
        })
    }

    fn commit(&mut self, _: &Chunk, (_, candidates): &mut Self::Part) -> Result<(), Error> {
        for (_, text, masked_fields) in
            candidates.drain(..).filter(|&(kind, ..)| admit(&mut self.seen, kind, self.each))
        {
            self.masked_fields.extend(masked_fields);
            self.input.extend(text);
            self.input.push(b'\n');
        }
        if self.seen.len() > MAX_KINDS {
            let why = format!(
                "it has over {MAX_KINDS} pairings of event and effect; take a part with --limit"
            );
            return Err(Error::input("the log", why));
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

/// The chain of a new case.
pub enum CaseChain<'a> {
    /// A file, which the case refers to.
    File(&'a Path),
    /// A text, which becomes the case's own file.
    Text(&'a str),
}

/// Makes `folder` a case for `chain`, with the records that `distil` keeps and no expectation.
pub fn write_case(
    folder: &Path,
    chain: CaseChain<'_>,
    distil: impl FnOnce() -> Result<Distilled, Error>,
) -> Result<Distilled, Error> {
    if let Some(taken) =
        [INPUT, SETTINGS].map(|name| folder.join(name)).iter().find(|file| file.exists())
    {
        return Err(Error::setting(format!(
            "{} exists; name a new folder for the case",
            taken.display()
        )));
    }
    let mut distilled = distil()?;
    if !distilled.masks.is_empty() {
        distilled.input =
            masking::masked(&distilled.input, &distilled.masks, &distilled.masked_fields)?;
    }
    let relative = std::fs::create_dir_all(folder).and_then(|()| match chain {
        CaseChain::File(file) => Ok(relative(&file.canonicalize()?, &folder.canonicalize()?)),
        CaseChain::Text(text) => File::create_new(folder.join("chain.toml"))?
            .write_all(text.as_bytes())
            .map(|()| "chain.toml".into()),
    });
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
