use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use sareplay_core::{Chunk, Fate, View};
use sareplay_engine::{Error, Preparer, Sink, State};
use sareplay_sensors::People;

use super::body::Encoder;
use super::receipts::Receipts;
use super::{Endpoint, lanes};
use crate::{Keeping, Taken, Throttle};

/// Servers take bodies of 8 MB. A batch ends early once its JSON is this long.
const FULL_BATCH: usize = 1 << 20;

/// Posts records in batches. A chunk is committed only when the server has acknowledged all of it.
pub struct Delivery {
    endpoint: Endpoint,
    packer: Packer,
    throttle: Throttle,
    taken: Taken,
    receipts: Option<Receipts>,
    /// Set while records may have been acknowledged in an earlier run. Which ones is settled in
    /// input order, so until then each chunk is packed as it is committed.
    has_inherited: Arc<AtomicBool>,
}

/// Deals records out to connections, and makes requests of them.
#[derive(Clone)]
struct Packer {
    batch_size: usize,
    connections: usize,
    people: Arc<People>,
}

/// The requests for one chunk, by connection.
#[derive(Default)]
pub struct Requests {
    lanes: Option<Vec<Vec<Request>>>,
    encoder: Encoder,
}

struct Request {
    form: String,
    /// For each record, the place in the chunk of what it was made from.
    places: Vec<u32>,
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
        Delivery {
            endpoint,
            packer: Packer { batch_size, connections, people },
            throttle,
            taken: Taken::default(),
            receipts: keeping.map(|keeping| Receipts::new(keeping.journal)),
            has_inherited: Arc::default(),
        }
    }

    /// What the server has acknowledged.
    pub fn taken(&self) -> &Taken {
        &self.taken
    }

    /// Returns the requests that were acknowledged, and why the next was not.
    fn send<'a>(
        &self,
        lane: &'a [Request],
        fingerprints: &[u64],
        has_failed: &AtomicBool,
    ) -> (&'a [Request], Option<Error>) {
        for (sent, request) in lane.iter().enumerate() {
            if has_failed.load(Ordering::Relaxed) {
                return (&lane[..sent], None);
            }
            if let Err(error) = self.post(request, fingerprints) {
                has_failed.store(true, Ordering::Relaxed);
                return (&lane[..sent], Some(error));
            }
        }
        (lane, None)
    }

    fn post(&self, Request { form, places }: &Request, fingerprints: &[u64]) -> Result<(), Error> {
        self.throttle.wait(places.len() as u64, form.len() as u64)?;
        self.endpoint.post(form)?;
        self.receipts.iter().try_for_each(|receipts| receipts.add(places, fingerprints))
    }

    /// Notes what the server has of a `chunk` that it did not take whole.
    fn take_partly<'a>(&mut self, chunk: &Chunk, acknowledged: impl Iterator<Item = &'a Request>) {
        let mut is_done = Vec::new();
        chunk.trace(|trace| is_done.push(trace.fate() == Fate::Skipped));
        let counts = &mut self.taken.counts;
        for &place in acknowledged.flat_map(|request| &request.places) {
            let is_derived = std::mem::replace(&mut is_done[place as usize], true);
            *if is_derived { &mut counts.added } else { &mut counts.read } += 1;
            counts.written += 1;
        }
        self.taken.position.advance_partly(chunk, |place| is_done[place as usize]);
    }
}

impl Sink for Delivery {
    type Part = Requests;

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let Some(receipts) = &mut self.receipts else { return Ok(()) };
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
            let receipts = self.receipts.as_mut().expect("only they are inherited");
            let undelivered = receipts.undelivered(chunk);
            self.has_inherited.store(receipts.has_inherited(), Ordering::Relaxed);
            self.packer.pack(undelivered, &mut part.encoder)
        });
        let (has_failed, fingerprints) = (AtomicBool::new(false), chunk.fingerprints());
        let send = |lane| self.send(lane, fingerprints, &has_failed);
        let (acknowledged, errors): (Vec<_>, Vec<_>) = thread::scope(|scope| {
            let mut lanes = lanes.iter().map(Vec::as_slice);
            let own = lanes.next();
            let others = Vec::from_iter(lanes.map(|lane| scope.spawn(move || send(lane))));
            let others =
                others.into_iter().map(|other| other.join().expect("sending does not panic"));
            own.map(send).into_iter().chain(others).unzip()
        });
        if let Some(error) = errors.into_iter().flatten().next() {
            self.take_partly(chunk, acknowledged.into_iter().flatten());
            return Err(error);
        }
        self.taken.add(chunk);
        Ok(())
    }

    fn save(&mut self) -> Result<State, Error> {
        Ok(self.receipts.as_mut().map(Receipts::save).unwrap_or_default())
    }

    fn stored(&mut self) -> Result<(), Error> {
        self.receipts.iter_mut().try_for_each(Receipts::stored)
    }
}

impl Packer {
    fn pack(&self, records: Vec<View<'_>>, encoder: &mut Encoder) -> Vec<Vec<Request>> {
        let wanted = self.connections.min(records.len().div_ceil(self.batch_size));
        let lanes = lanes::deal(records, wanted, &self.people);
        let lanes = lanes.iter().filter(|lane| !lane.is_empty());
        lanes.map(|lane| requests(lane, self.batch_size, encoder)).collect()
    }
}

fn requests(lane: &[View<'_>], size: usize, encoder: &mut Encoder) -> Vec<Request> {
    let (mut requests, mut json, mut places) = (Vec::new(), String::new(), Vec::new());
    let mut inputs = lane.chunk_by(|one, other| one.place() == other.place()).peekable();
    while let Some(records) = inputs.next() {
        for record in records {
            json.push(if json.is_empty() { '[' } else { ',' });
            json.push_str(record.whole().json());
            places.push(record.place());
        }
        if inputs
            .peek()
            .is_none_or(|next| places.len() + next.len() > size || json.len() >= FULL_BATCH)
        {
            json.push(']');
            let form = encoder.form("data_list", &json);
            requests.push(Request { form, places: std::mem::take(&mut places) });
            json.clear();
        }
    }
    requests
}
