//! Deals a chunk's records out to connections, so that all those of one person share one.

use std::sync::Arc;

use foldhash::HashMap;
use sareplay_core::View;
use sareplay_sensors::People;

use super::body::Encoder;

/// Makes requests of records.
#[derive(Clone)]
pub struct Packer {
    pub batch_size: usize,
    pub connections: usize,
    pub people: Arc<People>,
}

/// What one connection has of a chunk.
pub struct Lane {
    pub requests: Vec<Request>,
    /// Whose records those are.
    pub people: Vec<u32>,
}

pub struct Request {
    pub form: String,
    /// For each record, the place in the chunk of what it was made from.
    pub places: Vec<u32>,
}

impl Packer {
    /// A lane for each connection, from the first, or fewer if there are few records.
    pub fn pack(&self, records: Vec<View<'_>>, encoder: &mut Encoder) -> Vec<Lane> {
        if self.connections == 1 {
            return vec![Lane { requests: self.requests(&records, encoder), people: Vec::new() }];
        }
        let people = self.people.of(&records);
        let count = self.connections.min(records.len().div_ceil(self.batch_size));
        let mut lanes = vec![(Vec::new(), Vec::new()); count];
        for ((lane, record), person) in
            deal(&records, &people, count).into_iter().zip(records).zip(people)
        {
            lanes[lane].0.push(record);
            lanes[lane].1.extend(person);
        }
        lanes
            .into_iter()
            .map(|(records, people)| Lane { requests: self.requests(&records, encoder), people })
            .collect()
    }

    fn requests(&self, lane: &[View<'_>], encoder: &mut Encoder) -> Vec<Request> {
        let (mut requests, mut places) = (Vec::new(), Vec::new());
        let mut inputs = lane.chunk_by(|one, other| one.place() == other.place()).peekable();
        while let Some(records) = inputs.next() {
            for record in records {
                encoder.add(*record);
                places.push(record.place());
            }
            if inputs
                .peek()
                .is_none_or(|next| places.len() + next.len() > self.batch_size || encoder.is_full())
            {
                let form = encoder.take_batch();
                requests.push(Request { form, places: std::mem::take(&mut places) });
            }
        }
        requests
    }
}

/// The lane of each record, whose `people` these are.
///
/// A person has the same lane in every chunk, so that no lane need wait for another, unless that
/// would overfill it. Records that were derived from one input stay together too, so that it is
/// never half delivered.
fn deal(records: &[View<'_>], people: &[Option<u32>], lanes: usize) -> Vec<usize> {
    let mut groups = Groups(Vec::from_iter(0..records.len()));
    let mut first_of = HashMap::default();
    for (index, person) in people.iter().enumerate() {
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
    let has_room = |load: usize| load * lanes * 2 <= records.len() * 3;
    for (index, person) in people.iter().enumerate() {
        let usual = person
            .map(|it| it as usize % lanes)
            .filter(|&lane| has_room(loads[lane] + sizes[index]));
        let emptiest = || (0..lanes).min_by_key(|&lane| loads[lane]).unwrap_or(0);
        let lane = lane_of.get(groups.first(index)).copied().or(usual).unwrap_or_else(emptiest);
        loads[lane] += sizes[index];
        lane_of.push(lane);
    }
    lane_of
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
