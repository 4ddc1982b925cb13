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
    /// All the values as they are kept, end to end.
    text: String,
    /// A record with this priority, or a greater one, cannot join.
    bar: u64,
}

/// The field, the priority of the record, and where the value starts and ends in the text.
#[derive(Deserialize, Serialize)]
struct Sampled(Slot, Priority, u32, u32);

impl Sampled {
    fn value<'a>(&self, text: &'a str) -> &'a str {
        text.get(self.2 as usize..self.3 as usize).unwrap_or_default()
    }
}

impl Default for Sample {
    fn default() -> Sample {
        Sample { values: Vec::new(), text: String::new(), bar: u64::MAX }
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
            let start = self.text.len() as u32;
            self.text += text;
            self.values.push(Sampled(field, priority, start, self.text.len() as u32));
            if self.values.len() >= LEN + LEN / 4 {
                self.trim();
                self.compact();
            }
        }
        is_taken
    }

    /// `slots` has our slot for each of those of `other`.
    pub fn absorb(&mut self, other: Sample, slots: &[Slot]) {
        self.lower_bar(other.bar);
        self.compact();
        for sampled @ &Sampled(field, priority, ..) in &other.values {
            if let Some(&field) = slots.get(field as usize) {
                self.offer(field, priority, sampled.value(&other.text));
            }
        }
    }

    /// Makes it the same for the same records, as it must be to be read or stored.
    pub fn settle(&mut self) {
        self.trim();
        let text = &self.text;
        self.values.sort_unstable_by(|a, b| {
            (a.0, a.1).cmp(&(b.0, b.1)).then_with(|| a.value(text).cmp(b.value(text)))
        });
        self.compact();
    }

    /// The values of one `field`, once it is settled.
    pub fn of(&self, field: Slot) -> impl Iterator<Item = &str> {
        let from = &self.values[self.values.partition_point(|it| it.0 < field)..];
        from.iter().take_while(move |it| it.0 == field).map(|it| it.value(&self.text))
    }

    fn trim(&mut self) {
        if self.values.len() > LEN {
            // Sorting a copy keeps the values in the order of their text.
            let mut priorities = Vec::from_iter(self.values.iter().map(|it| it.1));
            let (_, &mut first_out, _) = priorities.select_nth_unstable(LEN);
            self.lower_bar(first_out.into());
        }
    }

    /// Drops the text of the values that have gone, and puts the rest in their order.
    fn compact(&mut self) {
        let mut text = String::with_capacity(self.text.len());
        for sampled in &mut self.values {
            let start = text.len() as u32;
            text += sampled.value(&self.text);
            (sampled.2, sampled.3) = (start, text.len() as u32);
        }
        self.text = text;
    }

    fn lower_bar(&mut self, bar: u64) {
        self.bar = self.bar.min(bar);
        self.values.retain(|it| u64::from(it.1) < bar);
    }
}
