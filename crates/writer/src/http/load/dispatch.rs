//! Sends each request when it is due, on a connection that is free or else on a new one.
//!
//! A request may go out late for two reasons. If every connection that is allowed was waiting for
//! the server, the delay is the server's, and counts as latency. Any other delay is ours, and never does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};
use sareplay_report::load::Load;

use super::tally::{Answer, Tally};
use super::{OnSecond, Request, Timetable, milliseconds};
use crate::Endpoint;
use crate::http::transport::{describe, status_of};

/// How often a wait looks for a stop.
const BEAT: Duration = Duration::from_millis(50);
const STACK_LEN: usize = 256 << 10;

pub struct Dispatcher {
    endpoint: Endpoint,
    timetable: Arc<Timetable>,
    stop: Arc<AtomicBool>,
    tally: Mutex<Tally>,
}

/// A request, and how long the server has delayed it already.
type Order = (Request, Duration);

/// The connections, each of which has a thread.
struct Pool {
    orders: Vec<Sender<Order>>,
    /// The one that was used last is used first, so that the others may go cold.
    free: Vec<usize>,
    freed: (Sender<usize>, Receiver<usize>),
}

/// How the sending has gone.
#[derive(Default)]
struct Sending {
    records: u64,
    /// From the start until the last request went out.
    elapsed: Duration,
    /// How much of the lateness of that request was the server's.
    backlog: Duration,
    most_backlog: Duration,
    most_own_delay: Duration,
    connections: usize,
    is_cut_short: bool,
}

impl Dispatcher {
    pub fn new(endpoint: Endpoint, timetable: Arc<Timetable>, stop: Arc<AtomicBool>) -> Dispatcher {
        Dispatcher { endpoint, timetable, stop, tally: Mutex::default() }
    }

    pub fn run(self, requests: Receiver<Request>, on_second: &OnSecond) -> Load {
        let (running, ended) = bounded::<()>(0);
        let sending = thread::scope(|scope| {
            scope.spawn(|| {
                while ended.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                    let line = self.tally().take_line();
                    line.iter().for_each(|line| on_second(line));
                }
            });
            // This scope ends once all the answers are in.
            let sending = thread::scope(|scope| self.dispatch(requests, scope));
            drop(running);
            sending
        });

        // The last records of a rate have their share of time too.
        let Timetable { rate, duration, .. } = *self.timetable;
        let planned = match (rate, duration) {
            _ if sending.is_cut_short => 0.0,
            (Some(rate), _) => sending.records as f64 / rate,
            (None, duration) => duration.unwrap_or_default().as_secs_f64(),
        };
        let mut load = self.tally().finish(planned.max(sending.elapsed.as_secs_f64()));
        (load.asked_rate, load.connections) = (rate, sending.connections as u64);
        load.is_cut_short = sending.is_cut_short;
        load.own_delay_ms = milliseconds(sending.most_own_delay);
        load.queued_ms = milliseconds(sending.most_backlog);
        load
    }

    fn dispatch<'s>(&'s self, requests: Receiver<Request>, scope: &'s Scope<'s, '_>) -> Sending {
        let mut pool = Pool { orders: Vec::new(), free: Vec::new(), freed: unbounded() };
        let mut sending = Sending::default();
        for request in &requests {
            // A request is due when its last record is.
            let (start, start_time) = self.timetable.start();
            let due = start
                + match self.timetable.rate {
                    Some(rate) => Duration::from_secs_f64(
                        (sending.records + request.records - 1) as f64 / rate,
                    ),
                    None => Duration::from_millis((request.time - start_time).unsigned_abs()),
                };
            let (free, waited) = if self.wait_until(due) {
                self.connection(&mut pool, scope)
            } else {
                Default::default()
            };
            let now = Instant::now();
            let late = now.saturating_duration_since(due);
            sending.elapsed = now.saturating_duration_since(start);
            sending.backlog = late.min(sending.backlog + waited);
            sending.most_backlog = sending.most_backlog.max(sending.backlog);
            sending.most_own_delay = sending.most_own_delay.max(late - sending.backlog);
            let Some(connection) = free else {
                sending.is_cut_short = true;
                break;
            };
            sending.records += request.records;
            pool.orders[connection].send((request, sending.backlog)).expect("it is waiting");
        }
        self.timetable.end();
        Sending { connections: pool.orders.len(), ..sending }
    }

    fn is_ended(&self) -> bool {
        self.stop.load(Ordering::Relaxed) || self.timetable.is_too_late()
    }

    /// Says whether the test lasts until then.
    fn wait_until(&self, due: Instant) -> bool {
        while !self.is_ended() {
            match due.checked_duration_since(Instant::now()) {
                Some(left) => thread::sleep(left.min(BEAT)),
                None => return true,
            }
        }
        false
    }

    /// A free connection, unless the test ends first, and how long the server has made us wait for one.
    fn connection<'s>(
        &'s self,
        pool: &mut Pool,
        scope: &'s Scope<'s, '_>,
    ) -> (Option<usize>, Duration) {
        pool.free.extend(pool.freed.1.try_iter());
        if let Some(free) = pool.free.pop().or_else(|| self.open(pool, scope)) {
            return (Some(free), Duration::ZERO);
        }
        let started = Instant::now();
        while !self.is_ended() {
            if let Ok(free) = pool.freed.1.recv_timeout(BEAT) {
                return (Some(free), started.elapsed());
            }
        }
        (None, started.elapsed())
    }

    fn open<'s>(&'s self, pool: &mut Pool, scope: &'s Scope<'s, '_>) -> Option<usize> {
        if pool.orders.len() >= self.endpoint.client.transport.connections {
            return None;
        }
        let ((sender, orders), freed, index) =
            (bounded(1), pool.freed.0.clone(), pool.orders.len());
        let work = move || {
            let agent = self.endpoint.client.new_agent();
            for (Request { form, records, .. }, backlog) in orders {
                let started = Instant::now();
                let result = self.endpoint.post_once(&agent, &form);
                let latency = backlog + started.elapsed();
                let _ = freed.send(index);
                let status = status_of(&result);
                let failure = match result {
                    Ok(reply) if reply.is_success() => None,
                    Ok(reply) => Some(reply.to_string()),
                    Err(error) => Some(describe(&error)),
                };
                let sent_at = started.saturating_duration_since(self.timetable.start().0);
                self.tally().add(Answer { sent_at, records, status, failure, latency });
            }
        };
        thread::Builder::new().stack_size(STACK_LEN).spawn_scoped(scope, work).ok()?;
        pool.orders.push(sender);
        Some(index)
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
