//! Items that are through, and wait to be used again.

use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam_queue::ArrayQueue;

/// A heavier item is used again only while the source goes on giving heavy ones. Otherwise every
/// item would in time have the memory of a heavy one.
const MAX_LIGHT_WEIGHT: usize = 3 << 19;

pub struct Spares<T> {
    light: ArrayQueue<Box<T>>,
    heavy: ArrayQueue<Box<T>>,
    /// An item over this is always freed.
    max_weight: usize,
    was_last_heavy: AtomicBool,
}

impl<T: Default> Spares<T> {
    pub fn new(window: usize, budget: usize) -> Spares<T> {
        Spares {
            light: ArrayQueue::new(window),
            heavy: ArrayQueue::new(window),
            max_weight: budget / 2,
            was_last_heavy: AtomicBool::new(false),
        }
    }

    /// Notes the `weight` of the item that the source has just given.
    pub fn expect(&self, weight: usize) {
        // The margin keeps weights near the line from freeing items again and again.
        self.was_last_heavy.store(weight > MAX_LIGHT_WEIGHT / 2, Ordering::Relaxed);
    }

    /// An item for the source. `warm` is the one that is most likely in the caller's cache.
    pub fn take(&self, warm: &mut Option<Box<T>>) -> Box<T> {
        let heavy = self.heavy.pop().filter(|_| self.was_last_heavy.load(Ordering::Relaxed));
        heavy.or_else(|| warm.take()).or_else(|| self.light.pop()).unwrap_or_default()
    }

    /// Keeps `item` if there is room, and else frees it.
    pub fn put(&self, item: Box<T>, weight: usize, warm: &mut Option<Box<T>>) {
        if weight <= MAX_LIGHT_WEIGHT {
            if let Some(colder) = warm.replace(item) {
                let _ = self.light.push(colder);
            }
        } else if weight <= self.max_weight {
            let _ = self.heavy.push(item);
        }
    }
}
