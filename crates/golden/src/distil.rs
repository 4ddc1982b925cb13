//! Picks the few records of a huge log that make a case.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use sareplay_core::{Chunk, Fate, StageId, Trace};
use sareplay_engine::{Concurrency, Error, Mask, Preparer, Sink, State, from_state, to_state};
use sareplay_plan::Run;
use serde::{Deserialize, Serialize};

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
    /// For each stage, whether it remembers earlier records.
    have_state: Vec<bool>,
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
    /// Whether it was dropped for the sake of an earlier record, as by `dedupe`. The case may lack
    /// that one, so a copy stands in for it.
    is_repeat: bool,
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
            have_state: Vec::from_iter(
                run.chain().stages.iter().map(|stage| stage.concurrency == Concurrency::Ordered),
            ),
            keeps_unreadable: !run.has_rows(),
            kept: Kept::default(),
        }
    }

    /// Keeps no record of the kinds that `earlier` has met.
    pub fn skip_kinds_of(&mut self, earlier: &Distilled) {
        self.kept.seen.extend(earlier.kept.seen.keys().map(|&kind| (kind, self.each)));
    }

    /// How many kinds it has met.
    pub fn kinds(&self) -> usize {
        self.kept.seen.len()
    }

    /// The records that are kept, one a line, and masked if the chain masks.
    pub fn lines(&self) -> Result<Vec<u8>, Error> {
        let Distilled { masks, kept, .. } = self;
        let lines =
            Vec::from_iter(kept.records.iter().flat_map(|text| text.iter().chain(b"\n")).copied());
        if masks.is_empty() {
            Ok(lines)
        } else {
            masking::masked(&lines, masks, &kept.masked_fields)
        }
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
        let (masks, have_state) = (self.masks.clone(), self.have_state.clone());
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
                let kind = kind_of(trace, input_stages);
                if admit(seen, kind, each) {
                    let masked_fields = masking::masked_fields(trace, &masks);
                    let is_repeat =
                        matches!(trace.fate(), Fate::Dropped(stage) if have_state[stage.index()]);
                    candidates.push(Candidate {
                        kind,
                        text: text.to_vec(),
                        is_repeat,
                        masked_fields,
                    });
                }
            });
            Ok(())
        })
    }

    fn commit(&mut self, _: &Chunk, (_, candidates): &mut Self::Part) -> Result<(), Error> {
        let kept = &mut self.kept;
        for Candidate { kind, text, is_repeat, masked_fields } in candidates.drain(..) {
            if admit(&mut kept.seen, kind, self.each) {
                kept.masked_fields.extend(masked_fields);
                if is_repeat {
                    kept.records.push(text.clone());
                }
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

/// It does not depend on the stages that come with the input.
fn kind_of(trace: &Trace<'_, '_>, input_stages: usize) -> u64 {
    let own = |stage: StageId| stage.index().checked_sub(input_stages);
    let fate = match trace.fate() {
        Fate::Dropped(stage) => Some((false, own(stage))),
        Fate::Rejected(stage) => Some((true, stage.and_then(own))),
        _ => None,
    };
    let mut hasher = FixedState::default().build_hasher();
    (trace.field_as_read("type"), trace.field_as_read("event"), fate).hash(&mut hasher);
    let mut effects = 0_u64;
    trace.changes(|change| {
        if let Some(stage) = own(change.stage) {
            let effect = (change.difference.path, change.difference.kind(), stage);
            effects = effects.wrapping_add(FixedState::default().hash_one(effect));
        }
    });
    hasher.write_u64(effects);
    hasher.finish()
}
