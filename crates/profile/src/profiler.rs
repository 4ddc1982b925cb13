use sareplay_core::{Chunk, Clock, Path};
use sareplay_engine::{Error, Preparer, Sink, State, from_state, to_state};
use sareplay_report::Place;

use crate::Totals;
use crate::field::First;
use crate::notes::{Hint, Note, Notes, Text};
use crate::totals::Slot;

/// A sink that profiles the records that leave a chain.
pub struct Profiler {
    by: Option<Path>,
    totals: Totals,
}

impl Profiler {
    /// Events are split `by` a field, and times are shown in the zone of the `clock`.
    pub fn new(by: Option<Path>, clock: &Clock) -> Profiler {
        let zone = clock.zone().iana_name().unwrap_or("UTC").to_owned();
        Profiler { totals: Totals::new(by.as_deref().map(String::from), zone), by }
    }

    /// What it has found.
    pub fn finish(mut self) -> Totals {
        self.totals.settle();
        self.totals
    }
}

impl Sink for Profiler {
    type Part = Notes;

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        self.totals.absorb(from_state(state)?).map_err(Error::setting)
    }

    fn preparer(&self) -> Preparer<Notes> {
        let by = self.by.clone();
        Box::new(move |chunk, notes| {
            notes.take(chunk, by.as_ref());
            Ok(())
        })
    }

    fn commit(&mut self, chunk: &Chunk, notes: &mut Notes) -> Result<(), Error> {
        let (totals, Notes { list, text, hashes, names, seconds, hints, .. }) =
            (&mut self.totals, notes);
        let text = |part: &Text| &text[part.start as usize..part.end as usize];
        let (mut names, mut events) = (names.drain(..), Vec::<Slot>::new());
        let starts_column = |note: &Note| {
            matches!(note, Note::Event { .. } | Note::Field { .. } | Note::NewField { .. })
        };
        for column in list.chunk_by(|_, next| !starts_column(next)) {
            let (id, slot) = match column[0] {
                Note::Event { id, slot, count, times } => {
                    let slot = slot
                        .unwrap_or_else(|| totals.event_slot(names.next().expect("it was noted")));
                    totals.events[slot as usize].add(count.into(), times);
                    hints.insert(id, Hint::new(slot));
                    events.push(slot);
                    continue;
                }
                Note::Field { id, slot } => (id, slot),
                Note::NewField { id, event, ref path } => {
                    (id, totals.field_slot(events[event as usize], text(path)))
                }
                _ => unreachable!("a column starts with its name"),
            };
            let hint = totals.update(slot, |field, detail| {
                for note in &column[1..] {
                    match *note {
                        Note::Shape { shape, count, record, text: ref first } => {
                            let record = chunk.record(record as usize);
                            field.add_shape(shape, count.into(), record.rank(), || First {
                                place: Place::from(record.origin()),
                                text: text(first).into(),
                            });
                        }
                        Note::Value { hash, count, text: ref json } => {
                            field.values.add(hash, count.into(), text(json), detail)
                        }
                        Note::Hashes(ref part) => field
                            .values
                            .add_hashes(&hashes[part.start as usize..part.end as usize], detail),
                        Note::Sampled { priority, hash, text: ref json } => {
                            field.values.offer(priority, hash, text(json), detail)
                        }
                        _ => {}
                    }
                }
                Hint::of(slot, field)
            });
            hints.insert(id, hint);
        }
        seconds.iter().for_each(|&(second, count)| totals.timeline.add(second, count.into()));
        totals.fit();
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        self.totals.settle();
        Ok(to_state(&self.totals))
    }
}
