use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam_channel::Receiver;
use foldhash::HashMap;
use sareplay_core::{Chunk, Counts, Fate};
use sareplay_engine::{Error, Preparer, Sink, State};
use sareplay_sensors::People;

use super::Endpoint;
use super::body::Encoder;
use super::connections::{Connections, Sent};
use super::lanes::{Lane, Packer};
use super::receipts::Receipts;
use crate::{Keeping, Taken, Throttle};

/// Posts records in batches.
///
/// A chunk is committed once the server has all of the one before it, so a connection that is done
/// with one chunk goes on to the next. A checkpoint, and a sender that is to be answered, wait
/// until the server has everything.
pub struct Delivery {
    connections: Connections,
    packer: Packer,
    /// The last chunk that was committed, unless it is in `taken`.
    in_flight: Option<Flight>,
    taken: Taken,
    /// Set while records may have been acknowledged in an earlier run. Which ones is settled in
    /// input order, so until then each chunk is packed as it is committed.
    has_inherited: Arc<AtomicBool>,
}

/// The requests for one chunk, by connection.
#[derive(Default)]
pub struct Requests {
    lanes: Option<Vec<Lane>>,
    encoder: Encoder,
}

/// A chunk whose requests are under way.
struct Flight {
    fingerprints: Arc<[u64]>,
    counts: Counts,
    /// Each person, and the connection that has their records.
    people: Vec<(u32, usize)>,
    pending: Vec<Receiver<Sent>>,
    sent: Vec<Sent>,
}

impl Delivery {
    /// `people` must have met a chunk's records before it is prepared.
    pub fn new(
        endpoint: Endpoint,
        batch_size: usize,
        throttle: Throttle,
        people: Arc<People>,
        keeping: Option<Keeping>,
    ) -> Delivery {
        let connections = endpoint.client.transport.connections;
        let receipts = keeping.map(|keeping| Receipts::new(keeping.journal));
        Delivery {
            connections: Connections::new(endpoint, throttle, receipts),
            packer: Packer { batch_size, connections, people },
            in_flight: None,
            taken: Taken::default(),
            has_inherited: Arc::default(),
        }
    }

    /// What the server has acknowledged, up to the last [`land`](Delivery::land).
    pub fn taken(&self) -> &Taken {
        &self.taken
    }

    /// Waits for the requests that are under way.
    pub fn land(&mut self) -> Result<(), Error> {
        let Some(mut flight) = self.in_flight.take() else { return Ok(()) };
        flight.wait();
        let is_done = flight.account(&mut self.taken.counts);
        self.taken.position.advance_partly(&flight.fingerprints, &is_done);
        flight.error().map_or(Ok(()), Err)
    }

    /// Starts the `lanes` of a chunk, and waits for the one before it.
    fn take_off(&mut self, chunk: &Chunk, lanes: Vec<Lane>) -> Flight {
        let mut flight = Flight {
            fingerprints: chunk.fingerprints().into(),
            counts: chunk.counts(),
            people: Vec::new(),
            pending: Vec::new(),
            sent: Vec::new(),
        };
        let is_held = self.held_lanes(&lanes);
        let mut lanes = Vec::from_iter(lanes.into_iter().zip(is_held).enumerate());
        lanes.sort_by_key(|&(_, (_, is_held))| is_held);
        for (connection, (Lane { requests, people }, is_held)) in lanes {
            if is_held {
                self.in_flight.iter_mut().for_each(Flight::wait);
            }
            flight.people.extend(people.into_iter().map(|person| (person, connection)));
            if !requests.is_empty() {
                flight.pending.push(self.connections.send(
                    connection,
                    requests,
                    &flight.fingerprints,
                ));
            }
        }
        self.in_flight.iter_mut().for_each(Flight::wait);
        flight
    }

    /// For each of the `lanes`, whether it has a person whose earlier records are on another
    /// connection. Two who were apart then may have been linked since.
    fn held_lanes(&self, lanes: &[Lane]) -> Vec<bool> {
        let earlier = self.in_flight.as_ref().map_or(&[][..], |flight| &flight.people);
        let later = lanes
            .iter()
            .enumerate()
            .flat_map(|(lane, it)| it.people.iter().map(move |&person| (person, lane)));
        let mut all = Vec::from_iter(earlier.iter().copied().chain(later));
        self.packer.people.update(all.iter_mut().map(|(person, _)| person));
        let (earlier, later) = all.split_at(earlier.len());
        // `None` stands for several.
        let mut lane_of = HashMap::default();
        for &(person, lane) in earlier {
            let known = lane_of.entry(person).or_insert(Some(lane));
            *known = known.filter(|&it| it == lane);
        }
        let mut is_held = vec![false; lanes.len()];
        for &(person, lane) in later {
            is_held[lane] |= lane_of.get(&person).is_some_and(|&it| it != Some(lane));
        }
        is_held
    }

    /// Notes what the server has after a failure: of the chunk in flight, and of the `chunk` that
    /// now reaches no other sink.
    fn fail(&mut self, chunk: &Chunk, mut flight: Flight) -> Error {
        flight.wait();
        let (mut earlier, counts) = (self.in_flight.take(), &mut self.taken.counts);
        let mut is_done = earlier.as_ref().map(|it| it.account(counts)).unwrap_or_default();
        let first = is_done.len();
        chunk.trace(|trace| is_done.push(trace.fate() == Fate::Skipped));
        for request in flight.sent.iter().flat_map(|sent| &sent.requests[..sent.acknowledged]) {
            for &place in &request.places {
                let is_derived = std::mem::replace(&mut is_done[first + place as usize], true);
                *if is_derived { &mut counts.added } else { &mut counts.read } += 1;
                counts.written += 1;
            }
        }
        let fingerprints =
            [earlier.as_ref().map_or(&[][..], |it| &it.fingerprints), &flight.fingerprints];
        self.taken.position.advance_partly(&fingerprints.concat(), &is_done);
        earlier
            .as_mut()
            .and_then(Flight::error)
            .or_else(|| flight.error())
            .expect("a request has failed")
    }
}

impl Flight {
    fn wait(&mut self) {
        self.sent
            .extend(self.pending.drain(..).map(|it| it.recv().expect("sending does not panic")));
    }

    /// Whether the server lacks some of what has been waited for.
    fn has_failed(&self) -> bool {
        self.sent.iter().any(|sent| sent.acknowledged < sent.requests.len())
    }

    fn error(&mut self) -> Option<Error> {
        self.sent.iter_mut().find_map(|sent| sent.error.take())
    }

    /// Says of each record that was read whether it is done, and adds those to `counts`. The
    /// other sinks have this chunk, so its drops and rejects are done.
    fn account(&self, counts: &mut Counts) -> Vec<bool> {
        let mut is_done = vec![true; self.fingerprints.len()];
        *counts += self.counts;
        for request in self.sent.iter().flat_map(|sent| &sent.requests[sent.acknowledged..]) {
            for &place in &request.places {
                let is_first = std::mem::replace(&mut is_done[place as usize], false);
                *if is_first { &mut counts.read } else { &mut counts.added } -= 1;
                counts.written -= 1;
            }
        }
        is_done
    }
}

impl Sink for Delivery {
    type Part = Requests;

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let Some(mut receipts) = self.connections.receipts() else { return Ok(()) };
        receipts.restore(state)?;
        self.has_inherited.store(receipts.has_inherited(), Ordering::Relaxed);
        Ok(())
    }

    fn preparer(&self) -> Preparer<Requests> {
        let (packer, has_inherited) = (self.packer.clone(), Arc::clone(&self.has_inherited));
        Box::new(move |chunk, Requests { lanes, encoder }| {
            let is_early = !has_inherited.load(Ordering::Relaxed);
            *lanes = is_early.then(|| packer.pack(chunk.records().collect(), encoder));
            Ok(())
        })
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Requests) -> Result<(), Error> {
        let lanes = part.lanes.take().unwrap_or_else(|| {
            let mut receipts = self.connections.receipts().expect("only they are inherited");
            let undelivered = receipts.undelivered(chunk);
            self.has_inherited.store(receipts.has_inherited(), Ordering::Relaxed);
            drop(receipts);
            self.packer.pack(undelivered, &mut part.encoder)
        });
        let mut flight = self.take_off(chunk, lanes);
        if chunk.feed().has_senders {
            flight.wait();
        }
        if flight.has_failed() || self.in_flight.as_ref().is_some_and(Flight::has_failed) {
            return Err(self.fail(chunk, flight));
        }
        self.land()?;
        self.in_flight = Some(flight);
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        self.land()?;
        Ok(self.connections.receipts().map(|mut receipts| receipts.save()).unwrap_or_default())
    }

    fn stored(&mut self) -> Result<(), Error> {
        self.connections.receipts().map_or(Ok(()), |mut receipts| receipts.stored())
    }

    fn seal(&mut self) -> Result<(), Error> {
        self.land()
    }
}
