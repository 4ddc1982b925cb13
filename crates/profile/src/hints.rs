//! What the totals had a while ago, from which the workers know what they need not note. Hints only
//! spare work, so the result does not depend on how old they are.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use crate::Totals;
use crate::field::FieldTotals;
use crate::range::Inside;
use crate::totals::Slot;

/// Where names never repeat, many columns share a slot. So many of each kind are remembered.
const MAX_COLUMNS: usize = 50_000;

pub struct Hints {
    /// By the column's ID.
    columns: HashMap<u64, Hint>,
    insides: Vec<Inside>,
    /// That of the sample.
    pub bar: u64,
}

impl Default for Hints {
    fn default() -> Hints {
        Hints { columns: HashMap::default(), insides: Vec::new(), bar: u64::MAX }
    }
}

#[derive(Clone, Copy)]
pub struct Hint {
    /// That of the column's event or field.
    pub slot: Slot,
    /// A bit for each shape that has its first value already.
    pub shapes: u8,
    /// An index among the insides, if the values are too many to count.
    inside: Option<u16>,
}

impl Hint {
    /// One that spares nothing but the search for the `slot`.
    pub fn new(slot: Slot) -> Hint {
        Hint { slot, shapes: 0, inside: None }
    }
}

impl Hints {
    #[inline]
    pub fn get(&self, id: u64) -> Option<Hint> {
        self.columns.get(&id).copied()
    }

    /// What cannot widen the range of a field, if its values are too many to count.
    pub fn inside(&self, hint: Hint) -> Option<Inside> {
        hint.inside.map(|index| self.insides[usize::from(index)])
    }

    fn add_field(&mut self, id: u64, slot: Slot, FieldTotals { shapes, values }: &FieldTotals) {
        let shapes = shapes.iter().map(|seen| 1 << seen.shape as u8).sum();
        let inside = values.inside().zip(u16::try_from(self.insides.len()).ok());
        self.insides.extend(inside.map(|(inside, _)| inside));
        let inside = inside.map(|(_, index)| index);
        self.columns.insert(id, Hint { slot, shapes, inside });
    }
}

/// Gives the workers new hints whenever that would have saved more than it costs.
#[derive(Default)]
pub struct Hinter {
    latest: Arc<Mutex<Arc<Hints>>>,
    /// The slots of columns, by their IDs.
    events: HashMap<u64, Slot>,
    fields: HashMap<u64, Slot>,
    /// About how many notes fresh hints would have spared since the last were made.
    waste: usize,
}

impl Hinter {
    /// Gives the latest hints, on any thread.
    pub fn source(&self) -> impl Fn() -> Arc<Hints> + Sync + use<> {
        let latest = Arc::clone(&self.latest);
        move || Arc::clone(&latest.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn learn_event(&mut self, id: u64, slot: Slot) {
        self.waste += learn(&mut self.events, id, slot);
    }

    pub fn learn_field(&mut self, id: u64, slot: Slot) {
        self.waste += learn(&mut self.fields, id, slot);
    }

    pub fn add_waste(&mut self, notes: usize) {
        self.waste += notes;
    }

    pub fn refresh(&mut self, totals: &Totals) {
        let len = self.events.len() + self.fields.len();
        if self.waste < 8 * len {
            return;
        }
        let mut hints = Hints { bar: totals.sample.bar(), ..Hints::default() };
        hints.columns.reserve(len);
        hints.columns.extend(self.events.iter().map(|(&id, &slot)| (id, Hint::new(slot))));
        for (&id, &slot) in &self.fields {
            hints.add_field(id, slot, &totals.fields[slot as usize].totals);
        }
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(hints);
        self.waste = 0;
    }
}

/// Gives the waste of a column that had no hint. Its name has cost several notes.
fn learn(slots: &mut HashMap<u64, Slot>, id: u64, slot: Slot) -> usize {
    if slots.len() >= MAX_COLUMNS {
        return 0;
    }
    slots.insert(id, slot);
    8
}
