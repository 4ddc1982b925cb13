use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use bumpalo::Bump;
use sareplay_core::{Chunk, Clock, Path};
use sareplay_engine::{Error, Preparer, Sink, State, from_state, to_state};
use sareplay_parser::prefetch;
use sareplay_report::Place;

use crate::Totals;
use crate::field::{FieldTotals, First};
use crate::hints::Hinter;
use crate::notes::{Heading, Note, Notes, Target};
use crate::totals::NamedField;
use crate::values::Detail;

/// A worker keeps so many bytes of room from one chunk to the next.
const MAX_ARENA: usize = 8 << 20;

/// A sink that profiles the records that leave a chain.
pub struct Profiler {
    by: Option<Path>,
    totals: Totals,
    hinter: Hinter,
}

impl Profiler {
    /// Events are split `by` a field, and times are shown in the zone of the `clock`.
    pub fn new(by: Option<Path>, clock: &Clock) -> Profiler {
        let zone = clock.zone().iana_name().unwrap_or("UTC").to_owned();
        Profiler {
            totals: Totals::new(by.as_deref().map(String::from), zone),
            by,
            hinter: Hinter::default(),
        }
    }

    /// What it has found.
    pub fn finish(mut self) -> Totals {
        self.totals.sample.settle();
        self.totals
    }
}

impl Sink for Profiler {
    type Part = Notes;

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        self.totals.absorb(from_state(state)?).map_err(Error::setting)
    }

    fn preparer(&self) -> Preparer<Notes> {
        let (by, hints, arenas) = (self.by.clone(), self.hinter.source(), Mutex::new(Vec::new()));
        Box::new(move |chunk, notes| {
            let spare = || arenas.lock().unwrap_or_else(PoisonError::into_inner);
            let mut arena: Bump = spare().pop().unwrap_or_default();
            notes.take(chunk, by.as_ref(), &hints(), &arena);
            arena.reset();
            if arena.allocated_bytes() <= MAX_ARENA {
                spare().push(arena);
            }
            Ok(())
        })
    }

    fn commit(&mut self, chunk: &Chunk, notes: &mut Notes) -> Result<(), Error> {
        let (Profiler { totals, hinter, .. }, mut events) = (self, Vec::new());
        for (index, heading) in notes.headings.iter().enumerate() {
            fetch_ahead(totals, notes, index);
            match heading {
                Heading::Event => {
                    let note = &notes.events[events.len()];
                    let slot = match &note.target {
                        Target::Known(slot) => *slot,
                        Target::New(id, name) => {
                            let slot = totals.event_slot(name.clone());
                            hinter.learn_event(*id, slot);
                            slot
                        }
                    };
                    totals.events[slot as usize].add(note.count.into(), note.times);
                    events.push(slot);
                }
                Heading::Field(target, own) => {
                    let slot = match target {
                        Target::Known(slot) => *slot,
                        Target::New(id, (event, path)) => {
                            let slot =
                                totals.field_slot(events[*event as usize], &notes.text[wide(path)]);
                            hinter.learn_field(*id, slot);
                            slot
                        }
                    };
                    let own = &notes.list[wide(own)];
                    let mut waste =
                        totals.update(slot, |field, detail| add(own, notes, chunk, field, detail));
                    for note in own {
                        if let Note::Sampled { priority, text } = note {
                            waste += usize::from(!totals.sample.offer(
                                slot,
                                *priority,
                                &notes.text[wide(text)],
                            ));
                        }
                    }
                    hinter.add_waste(waste);
                }
            }
        }
        notes.seconds.iter().for_each(|&(second, count)| totals.timeline.add(second, count.into()));
        totals.fit();
        hinter.refresh(totals);
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        self.totals.sample.settle();
        Ok(to_state(&self.totals))
    }
}

/// The totals of many events fit no cache. Each pointer on the way to a field's values is followed a
/// few headings before the next, so that the one at this `index` waits for none.
#[inline(always)]
fn fetch_ahead(totals: &Totals, notes: &Notes, index: usize) {
    let field_at = |ahead: usize| match notes.headings.get(index + ahead)? {
        Heading::Field(Target::Known(slot), own) => Some((&totals.fields[*slot as usize], own)),
        _ => None,
    };
    if let Some((field, _)) = field_at(12) {
        prefetch(&field.path);
        prefetch(&field.totals.shapes);
        prefetch(&field.totals.values);
    }
    if let Some((NamedField { totals, .. }, _)) = field_at(8) {
        totals.shapes.iter().for_each(prefetch);
        totals.values.sketch().into_iter().for_each(prefetch);
    }
    if let Some((field, own)) = field_at(4)
        && let Note::Hashes(part) = &notes.list[own.start as usize]
        && let Some(sketch) = field.totals.values.sketch()
    {
        sketch.prefetch(&notes.hashes[wide(part)]);
    }
}

/// Adds a field's `own` notes to it, but for those of the sample. Says how many of them a fresh
/// hint might have spared.
#[inline]
fn add(
    own: &[Note],
    notes: &Notes,
    chunk: &Chunk,
    field: &mut FieldTotals,
    detail: Detail,
) -> usize {
    let mut waste = 0;
    for note in own {
        match note {
            Note::Shape { shape, count, record, text } => {
                let record = chunk.record(*record as usize);
                field.add_shape(*shape, (*count).into(), record.rank(), || First {
                    place: Place::from(record.origin()),
                    text: notes.text[wide(text)].into(),
                });
            }
            Note::Value { hash, count, text } => {
                waste += usize::from(field.values.is_estimated());
                field.values.add(*hash, (*count).into(), &notes.text[wide(text)], detail);
            }
            Note::Hashes(part) => field.values.add_hashes(&notes.hashes[wide(part)], detail),
            Note::Sampled { .. } => {}
        }
    }
    waste
}

#[inline(always)]
fn wide(part: &Range<u32>) -> Range<usize> {
    part.start as usize..part.end as usize
}
