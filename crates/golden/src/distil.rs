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
use sareplay_engine::{Error, Mask, Preparer, Sink, State, from_state, to_state};
use sareplay_plan::Run;
use sareplay_writer::{Destination, Target};
use serde::{Deserialize, Serialize};

use crate::case::{INPUT, SETTINGS};
use crate::masking;

/// Event names that are made from data would make a case as large as the log.
const MAX_KINDS: usize = 5000;

/// A sink that keeps the first few records of each kind. A kind is an event with an effect: which
/// stages changed which of its fields in which way, or dropped or rejected it.
pub struct Distilled {
    each: usize,
    masks: Vec<Arc<dyn Mask>>,
    /// How many stages come with the input, and so are not the case's.
    input_stages: usize,
    /// Whether what cannot be read can be a line of a case, as a row cannot.
    keeps_unreadable: bool,
    kept: Kept,
}

/// Checkpoints store this.
#[derive(Default, Deserialize, Serialize)]
struct Kept {
    seen: Seen,
    records: Vec<Vec<u8>>,
    masked_fields: BTreeSet<String>,
}

type Seen = HashMap<u64, usize>;

/// A record that may be among the first of its kind.
pub struct Candidate {
    kind: u64,
    text: Vec<u8>,
    masked_fields: Vec<String>,
}

/// Says whether a record of this `kind` is one of the first `each`.
fn admit(seen: &mut Seen, kind: u64, each: usize) -> bool {
    let count = seen.entry(kind).or_default();
    *count += 1;
    *count <= each
}

impl Distilled {
    /// Keeps up to `each` records of each kind that `run` has. They are masked if its chain masks.
    pub fn new(each: usize, run: &Run) -> Distilled {
        Distilled {
            each,
            masks: run.chain().stages.iter().filter_map(|stage| stage.mask.clone()).collect(),
            input_stages: run.input_stages(),
            keeps_unreadable: !run.has_rows(),
            kept: Kept::default(),
        }
    }

    /// How many records are kept, and of how many kinds.
    pub fn size(&self) -> (usize, usize) {
        (self.kept.records.len(), self.kept.seen.len())
    }
}

impl Sink for Distilled {
    /// What this part has seen so far, and its candidates from one chunk.
    type Part = (Seen, Vec<Candidate>);

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        self.kept = from_state(state)?;
        Ok(())
    }

    fn preparer(&self) -> Preparer<Self::Part> {
        let Distilled { each, input_stages, keeps_unreadable, .. } = *self;
        let masks = self.masks.clone();
        Box::new(move |chunk, (seen, candidates)| {
            let mut rejects = chunk.rejects();
            chunk.trace(|trace| {
                let reject =
                    if let Fate::Rejected(_) = trace.fate() { rejects.next() } else { None };
                let text = match trace.fate() {
                    Fate::Filtered | Fate::Skipped => None,
                    Fate::Rejected(None) => {
                        reject.and_then(|it| it.raw()).filter(|_| keeps_unreadable)
                    }
                    Fate::Dropped(stage) | Fate::Rejected(Some(stage))
                        if stage.index() < input_stages =>
                    {
                        None
                    }
                    _ => Some(trace.with_envelope().as_bytes()),
                };
                let Some(text) = text else { return };
                let kind = kind_of(trace);
                if admit(seen, kind, each) {
                    let masked_fields = masking::masked_fields(trace, &masks);
                    candidates.push(Candidate { kind, text: text.to_vec(), masked_fields });
                }
            });
            Ok(())
        })
    }

    fn commit(&mut self, _: &Chunk, (_, candidates): &mut Self::Part) -> Result<(), Error> {
        let kept = &mut self.kept;
        for Candidate { kind, text, masked_fields } in candidates.drain(..) {
            if admit(&mut kept.seen, kind, self.each) {
                kept.masked_fields.extend(masked_fields);
                kept.records.push(text);
            }
        }
        if kept.seen.len() > MAX_KINDS {
            let why = format!(
                "it has over {MAX_KINDS} pairings of event and effect; take a part with --limit"
            );
            return Err(Error::input("the log", why));
        }
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        Ok(to_state(&self.kept))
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

/// Refuses a `folder` that is a case already.
pub fn refuse_existing(folder: &Path) -> Result<(), Error> {
    match [INPUT, SETTINGS].map(|name| folder.join(name)).iter().find(|file| file.exists()) {
        Some(taken) => Err(Error::setting(format!(
            "{} exists; name a new folder for the case",
            taken.display()
        ))),
        None => Ok(()),
    }
}

/// Makes `folder` a case for `chain`, with the records of `distilled` and no expectation.
pub fn write_case(folder: &Path, chain: CaseChain<'_>, distilled: &Distilled) -> Result<(), Error> {
    refuse_existing(folder)?;
    let Distilled { masks, kept, .. } = distilled;
    let mut input =
        Vec::from_iter(kept.records.iter().flat_map(|text| text.iter().chain(b"\n")).copied());
    if !masks.is_empty() {
        input = masking::masked(&input, masks, &kept.masked_fields)?;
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
    for (name, content) in [(SETTINGS, settings.as_bytes()), (INPUT, &input)] {
        Destination::open(Target::new(&folder.join(name)))?.write_whole(content)?;
    }
    Ok(())
}

fn relative(path: &Path, base: &Path) -> PathBuf {
    let shared = path.components().zip(base.components()).take_while(|(a, b)| a == b).count();
    base.components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(path.components().skip(shared))
        .collect()
}
