//! A load test: requests go out when they are due, whatever has become of the earlier ones.
//!
//! The `timetable` stamps the records, this sink packs them into requests ahead of time, `dispatch`
//! sends each when it is due, and `tally` keeps what came of it.

mod dispatch;
mod tally;
mod timetable;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::Sender;
use sareplay_core::{Chunk, Path, View};
use sareplay_engine::{Error, Preparer, Sink};
use sareplay_report::load::Load;

use self::dispatch::Dispatcher;
pub use self::timetable::Timetable;
use super::Endpoint;
use super::body::Encoder;

/// No record waits longer for its batch to fill, in milliseconds.
const LINGER: i64 = 1000;
/// Requests are made ready a second ahead, and for no more than so many records.
const MAX_RECORDS_AHEAD: usize = 50_000;

/// Is given a line about each second of a test.
pub type OnSecond = Arc<dyn Fn(&str) + Send + Sync>;

/// The sink of a load test.
pub struct LoadTest {
    timetable: Arc<Timetable>,
    /// Gathers the records of chunks that are too short for a batch.
    batcher: Batcher,
    queue: Option<Sender<Request>>,
    dispatcher: Option<JoinHandle<Load>>,
    /// The current lap, and whether any record of it has come through the chain.
    lap: (u64, bool),
    has_run_dry: bool,
}

pub struct Request {
    form: String,
    records: u64,
    /// That of its last record, in milliseconds since the epoch.
    time: i64,
}

impl LoadTest {
    /// Nothing is sent before the first record. Setting `stop` ends the test early.
    pub fn start(
        endpoint: Endpoint,
        timetable: Arc<Timetable>,
        batch_size: usize,
        stop: Arc<AtomicBool>,
        on_second: OnSecond,
    ) -> LoadTest {
        let per_second = timetable.rate.map_or(usize::MAX, |rate| rate as usize);
        let size = batch_size.min(per_second).max(1);
        let (queue, requests) =
            crossbeam_channel::bounded((per_second.min(MAX_RECORDS_AHEAD) / size).max(4));
        let dispatcher = Dispatcher::new(endpoint, Arc::clone(&timetable), stop);
        let dispatcher = thread::spawn(move || dispatcher.run(requests, &on_second));
        LoadTest {
            timetable,
            batcher: Batcher::new(size),
            queue: Some(queue),
            dispatcher: Some(dispatcher),
            lap: (0, false),
            has_run_dry: false,
        }
    }

    /// Sends the rest, waits for the answers, and gives what was measured.
    pub fn finish(mut self) -> Load {
        let mut last = Vec::new();
        self.batcher.flush(&mut last);
        self.send(&mut last);
        self.queue = None;
        let dispatcher = self.dispatcher.take().expect("it has one");
        let mut load = dispatcher.join().expect("sending does not panic");
        load.has_run_dry = self.has_run_dry;
        load
    }

    fn send(&self, requests: &mut Vec<Request>) {
        let queue = self.queue.as_ref().expect("it has not finished");
        // If nobody listens, the test is over.
        requests.drain(..).for_each(|request| _ = queue.send(request));
    }
}

/// The requests of one chunk.
#[derive(Default)]
pub struct Part {
    batcher: Option<Batcher>,
    requests: Vec<Request>,
}

impl Sink for LoadTest {
    type Part = Part;

    fn preparer(&self) -> Preparer<Part> {
        let size = self.batcher.size;
        Box::new(move |chunk, Part { batcher, requests }| {
            if chunk.counts().written >= size as u64 {
                let batcher = batcher.get_or_insert_with(|| Batcher::new(size));
                chunk.records().for_each(|record| batcher.add(record, requests));
                batcher.flush(requests);
            }
            Ok(())
        })
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Part) -> Result<(), Error> {
        let mut gathered = Vec::new();
        if part.requests.is_empty() {
            chunk.records().for_each(|record| self.batcher.add(record, &mut gathered));
        } else {
            self.batcher.flush(&mut gathered);
        }
        self.send(&mut gathered);
        self.send(&mut part.requests);
        let (lap, has_records) = &mut self.lap;
        if chunk.feed().lap != *lap {
            // Once the time is up, the timetable drops them all.
            self.has_run_dry |= !*has_records && !self.timetable.is_over();
            (*lap, *has_records) = (chunk.feed().lap, false);
        }
        *has_records |= chunk.counts().written > 0;
        if self.has_run_dry {
            self.timetable.end();
        }
        Ok(())
    }
}

impl Drop for LoadTest {
    /// A run that fails must send no more.
    fn drop(&mut self) {
        if let Some(dispatcher) = self.dispatcher.take() {
            self.timetable.abandon();
            self.queue = None;
            let _ = dispatcher.join();
        }
    }
}

/// Packs records into requests.
struct Batcher {
    size: usize,
    time: Path,
    records: u64,
    /// The times of its first record and its last.
    times: (i64, i64),
    encoder: Encoder,
}

impl Batcher {
    fn new(size: usize) -> Batcher {
        Batcher {
            size,
            time: Path::new("time"),
            records: Default::default(),
            times: (0, 0),
            encoder: Default::default(),
        }
    }

    fn add(&mut self, record: View<'_>, out: &mut Vec<Request>) {
        let time = record.value(&self.time).and_then(|it| it.json().parse().ok());
        let time = time.expect("the timetable has set it");
        if time - self.times.0 >= LINGER {
            self.flush(out);
        }
        self.times = (if self.records == 0 { time } else { self.times.0 }, time);
        self.encoder.add(record);
        self.records += 1;
        if self.records >= self.size as u64 || self.encoder.is_full() {
            self.flush(out);
        }
    }

    fn flush(&mut self, out: &mut Vec<Request>) {
        if self.records > 0 {
            let form = self.encoder.take_batch();
            out.push(Request { form, records: self.records, time: self.times.1 });
            self.records = 0;
        }
    }
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
