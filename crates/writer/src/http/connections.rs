//! The threads that make a delivery's requests. Each has a queue, and goes through it in order.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use crossbeam_channel::{Receiver, Sender};
use sareplay_engine::Error;

use super::Endpoint;
use super::lanes::Request;
use super::receipts::Receipts;
use crate::Throttle;

pub struct Connections {
    shared: Arc<Shared>,
    /// Each thread starts with its first requests, and ends with its queue.
    queues: Vec<Option<Sender<Order>>>,
}

struct Shared {
    endpoint: Endpoint,
    throttle: Throttle,
    receipts: Option<Mutex<Receipts>>,
    /// Once one request has failed, no other starts.
    has_failed: AtomicBool,
}

struct Order {
    requests: Vec<Request>,
    /// Those of the chunk that the requests are from.
    fingerprints: Arc<[u64]>,
    reply: Sender<Sent>,
}

/// What became of some requests.
pub struct Sent {
    pub requests: Vec<Request>,
    /// How many of them, from the first, the server has acknowledged.
    pub acknowledged: usize,
    /// Why the next one failed, unless the failure was another connection's.
    pub error: Option<Error>,
}

impl Connections {
    pub fn new(endpoint: Endpoint, throttle: Throttle, receipts: Option<Receipts>) -> Connections {
        let queues = vec![None; endpoint.client.transport.connections];
        let receipts = receipts.map(Mutex::new);
        Connections {
            shared: Arc::new(Shared {
                endpoint,
                throttle,
                receipts,
                has_failed: AtomicBool::new(false),
            }),
            queues,
        }
    }

    pub fn receipts(&self) -> Option<MutexGuard<'_, Receipts>> {
        self.shared.receipts()
    }

    /// Queues `requests` on one `connection`. The result comes when it is done with them.
    pub fn send(
        &mut self,
        connection: usize,
        requests: Vec<Request>,
        fingerprints: &Arc<[u64]>,
    ) -> Receiver<Sent> {
        let queue = self.queues[connection].get_or_insert_with(|| {
            let ((queue, orders), shared) =
                (crossbeam_channel::unbounded(), Arc::clone(&self.shared));
            thread::spawn(move || orders.into_iter().for_each(|order| shared.carry_out(order)));
            queue
        });
        let (reply, result) = crossbeam_channel::bounded(1);
        let order = Order { requests, fingerprints: Arc::clone(fingerprints), reply };
        queue.send(order).expect("sending does not panic");
        result
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        self.shared.has_failed.store(true, Ordering::Relaxed);
    }
}

impl Shared {
    fn carry_out(&self, Order { requests, fingerprints, reply }: Order) {
        let (mut acknowledged, mut error) = (0, None);
        while acknowledged < requests.len() && !self.has_failed.load(Ordering::Relaxed) {
            match self.post(&requests[acknowledged], &fingerprints) {
                Ok(()) => acknowledged += 1,
                Err(failure) => {
                    self.has_failed.store(true, Ordering::Relaxed);
                    error = Some(failure);
                }
            }
        }
        // If nobody listens, the run has ended.
        let _ = reply.send(Sent { requests, acknowledged, error });
    }

    fn post(&self, Request { form, places }: &Request, fingerprints: &[u64]) -> Result<(), Error> {
        let transport = &self.endpoint.client.transport;
        if !transport.is_live && transport.stop.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        let (records, bytes) = (places.len() as u64, form.len() as u64);
        self.throttle.wait(records, bytes)?;
        self.throttle.excuse(records, bytes, self.endpoint.post(form)?);
        self.receipts().map_or(Ok(()), |mut receipts| receipts.add(places, fingerprints))
    }

    fn receipts(&self) -> Option<MutexGuard<'_, Receipts>> {
        self.receipts.as_ref().map(|it| it.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
