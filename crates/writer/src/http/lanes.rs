//! Deals a chunk's records out to connections, so that all those of one person share one.

use foldhash::HashMap;
use sareplay_core::View;
use sareplay_sensors::People;

/// The records of each lane, in input order.
///
/// Records that were derived from one input stay together too, so that it is never half delivered.
pub fn deal<'a>(records: Vec<View<'a>>, lanes: usize, people: &People) -> Vec<Vec<View<'a>>> {
    if lanes <= 1 {
        return vec![records];
    }
    let mut groups = Groups(Vec::from_iter(0..records.len()));
    let mut first_of = HashMap::default();
    for (index, person) in people.of(&records).into_iter().enumerate() {
        if index > 0 && records[index - 1].place() == records[index].place() {
            groups.join(index - 1, index);
        }
        if let Some(person) = person {
            groups.join(*first_of.entry(person).or_insert(index), index);
        }
    }

    let mut sizes = vec![0; records.len()];
    (0..records.len()).for_each(|index| sizes[groups.first(index)] += 1);
    let (mut loads, mut lane_of) = (vec![0; lanes], Vec::with_capacity(records.len()));
    let mut dealt = vec![Vec::new(); lanes];
    for (index, record) in records.into_iter().enumerate() {
        let emptiest = || (0..lanes).min_by_key(|&lane| loads[lane]).unwrap_or(0);
        let lane = lane_of.get(groups.first(index)).copied().unwrap_or_else(emptiest);
        loads[lane] += sizes[index];
        lane_of.push(lane);
        dealt[lane].push(record);
    }
    dealt
}

/// For each record, an earlier one of its group, or itself if it is the first.
struct Groups(Vec<usize>);

impl Groups {
    fn first(&mut self, mut index: usize) -> usize {
        while self.0[index] != index {
            self.0[index] = self.0[self.0[index]];
            index = self.0[index];
        }
        index
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.first(one), self.first(other));
        self.0[one.max(other)] = one.min(other);
    }
}
