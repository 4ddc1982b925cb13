//! A sample of the records, which says what is common in a field whose values are too many to count.
//!
//! Each record has a *priority*, and the sample is the values of those with the least. So it does not
//! depend on the order of the records, as a sketch of frequent items would.

use serde::{Deserialize, Serialize};

use crate::totals::Slot;

/// How many values it has, of all fields together.
const LEN: usize = 100_000;

/// A hash of a record's origin.
pub type Priority = u32;

#[derive(Deserialize, Serialize)]
pub struct Sample {
    /// There may be a quarter too many, until it is [settled](Sample::settle).
    values: Vec<Sampled>,
    /// A record with this priority, or a greater one, cannot join.
    bar: u64,
}

/// The field, the priority of the record, and the value as it is kept.
#[derive(Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
struct Sampled(Slot, Priority, Box<str>);

impl Default for Sample {
    fn default() -> Sample {
        Sample { values: Vec::new(), bar: u64::MAX }
    }
}

impl Sample {
    pub fn bar(&self) -> u64 {
        self.bar
    }

    /// Says whether it has taken the value.
    #[inline]
    pub fn offer(&mut self, field: Slot, priority: Priority, text: &str) -> bool {
        let is_taken = u64::from(priority) < self.bar;
        if is_taken {
            self.values.push(Sampled(field, priority, text.into()));
            if self.values.len() >= LEN + LEN / 4 {
                self.trim();
            }
        }
        is_taken
    }

    /// `slots` has our slot for each of those of `other`.
    pub fn absorb(&mut self, other: Sample, slots: &[Slot]) {
        self.lower_bar(other.bar);
        for Sampled(field, priority, text) in other.values {
            if let Some(&field) = slots.get(field as usize) {
                self.offer(field, priority, &text);
            }
        }
    }

    /// Makes it the same for the same records, as it must be to be read or stored.
    pub fn settle(&mut self) {
        self.trim();
        self.values.sort_unstable();
    }

    /// The values of one `field`, once it is settled.
    pub fn of(&self, field: Slot) -> impl Iterator<Item = &str> {
        let from = &self.values[self.values.partition_point(|it| it.0 < field)..];
        from.iter().take_while(move |it| it.0 == field).map(|it| &*it.2)
    }

    fn trim(&mut self) {
        if self.values.len() > LEN {
            let (_, &mut Sampled(_, first_out, _), _) =
                self.values.select_nth_unstable_by_key(LEN, |it| it.1);
            self.lower_bar(first_out.into());
        }
    }

    fn lower_bar(&mut self, bar: u64) {
        self.bar = self.bar.min(bar);
        self.values.retain(|it| u64::from(it.1) < bar);
    }
}
