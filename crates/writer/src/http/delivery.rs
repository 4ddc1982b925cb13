use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use sareplay_core::{Chunk, Counts, View};
use sareplay_engine::{Error, Position, Preparer, Sink};
use sareplay_sensors::People;

use super::body::Encoder;
use super::{Endpoint, Receipts, lanes};
use crate::Throttle;

/// Servers take bodies of 8 MB. A batch ends early once its JSON is this long.
const FULL_BATCH: usize = 1 << 20;

/// Posts records in batches. A chunk is committed only when the server has acknowledged all of it.
pub struct Delivery {
    endpoint: Endpoint,
    batch_size: usize,
    throttle: Throttle,
    people: Arc<People>,
    /// The number of the next chunk's first record.
    next: u64,
    position: Position,
    counts: Counts,
    receipts: Option<Arc<Receipts>>,
}

/// The requests for one chunk, by connection.
#[derive(Default)]
pub struct Requests {
    lanes: Vec<Vec<Request>>,
    /// For each place in the chunk, if receipts are kept.
    receipts: Vec<u64>,
    encoder: Encoder,
}

struct Request {
    form: String,
    /// For each record, the place in the chunk of what it was made from.
    places: Vec<u32>,
}

impl Delivery {
    /// `people` must have met a chunk's records before it is prepared. `skipped` is what the run
    /// leaves out.
    pub fn new(
        endpoint: Endpoint,
        batch_size: usize,
        throttle: Throttle,
        people: Arc<People>,
        skipped: Position,
    ) -> Delivery {
        Delivery {
            endpoint,
            batch_size,
            throttle,
            people,
            next: 0,
            position: skipped,
            counts: Counts::default(),
            receipts: None,
        }
    }

    /// Notes in `receipts` what is acknowledged, and does not send what they have already.
    pub fn keep_receipts(&mut self, receipts: Arc<Receipts>) {
        self.receipts = Some(receipts);
    }

    /// What a run must skip to send the rest and nothing twice.
    pub fn position(&self) -> &Position {
        &self.position
    }

    /// The balance of the records up to there, in which `written` is what was acknowledged.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// Returns the requests that were acknowledged, and why the next was not.
    fn send<'a>(
        &self,
        lane: &'a [Request],
        receipts: &[u64],
        has_failed: &AtomicBool,
    ) -> (&'a [Request], Option<Error>) {
        for (sent, Request { form, places }) in lane.iter().enumerate() {
            if has_failed.load(Ordering::Relaxed) {
                return (&lane[..sent], None);
            }
            let turn = self.throttle.wait(places.len() as u64, form.len() as u64);
            let note = |kept: &Arc<Receipts>| {
                kept.add(places.iter().map(|&place| &receipts[place as usize]))
            };
            let posted = turn.and_then(|()| self.endpoint.post(form));
            if let Err(error) = posted.and_then(|()| self.receipts.iter().try_for_each(note)) {
                has_failed.store(true, Ordering::Relaxed);
                return (&lane[..sent], Some(error));
            }
        }
        (lane, None)
    }
}

impl Sink for Delivery {
    type Part = Requests;

    fn preparer(&self) -> Preparer<Requests> {
        let (size, connections) = (self.batch_size, self.endpoint.client.transport.connections);
        let (kept, people) = (self.receipts.clone(), Arc::clone(&self.people));
        Box::new(move |chunk, Requests { lanes, receipts, encoder }| {
            let mut records = Vec::from_iter(chunk.records());
            if let Some(kept) = &kept {
                *receipts = Receipts::of(chunk);
                kept.leave_out_delivered(&mut records, receipts);
            }
            let wanted = connections.min(records.len().div_ceil(size));
            let dealt = lanes::deal(records, wanted, &people);
            *lanes = dealt.iter().map(|lane| requests(lane, size, encoder)).collect();
            lanes.retain(|lane| !lane.is_empty());
            Ok(())
        })
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Requests) -> Result<(), Error> {
        let (has_failed, mut lanes) =
            (AtomicBool::new(false), part.lanes.iter().map(Vec::as_slice));
        let send = |lane| self.send(lane, &part.receipts, &has_failed);
        let (acknowledged, errors): (Vec<_>, Vec<_>) = thread::scope(|scope| {
            let own = lanes.next();
            let others = Vec::from_iter(lanes.map(|lane| scope.spawn(move || send(lane))));
            let others =
                others.into_iter().map(|other| other.join().expect("sending does not panic"));
            own.map(send).into_iter().chain(others).unzip()
        });
        let Some(error) = errors.into_iter().flatten().next() else {
            self.position.advance(self.next + chunk.places());
            self.position.witness(chunk, self.next);
            self.next += chunk.places();
            self.counts += chunk.counts();
            self.receipts.iter().for_each(|kept| kept.pass(&part.receipts));
            return Ok(());
        };
        for place in acknowledged.into_iter().flatten().flat_map(|request| &request.places) {
            let number = self.next + u64::from(*place);
            let is_derived = self.position.contains(number);
            *if is_derived { &mut self.counts.added } else { &mut self.counts.read } += 1;
            self.counts.written += 1;
            self.position.insert(number);
        }
        self.position.advance(self.next);
        self.position.witness(chunk, self.next);
        Err(error)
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
