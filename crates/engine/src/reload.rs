//! Replaces the chain of a live run between two chunks.
//!
//! The source pauses until all its chunks are through. The steps are then laid out again, around the
//! same source, position and sinks.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sareplay_core::Processor;

use crate::Chain;

/// A chain that is to take over.
pub struct Successor {
    /// All its stages.
    pub chain: Chain,
    /// For each, its index in the chain that is running, if it is to keep its state and counts.
    pub earlier: Vec<Option<usize>>,
    /// Is called as it takes over, while no chunk is under way.
    pub on_start: Box<dyn FnOnce() + Send>,
}

/// Where a [`Successor`] waits. Clones share it.
#[derive(Clone, Default)]
pub struct NextChain(Arc<Mutex<Option<Successor>>>);

impl NextChain {
    /// Has `successor` take over soon. No other may be waiting.
    pub fn offer(&self, successor: Successor) {
        *self.slot() = Some(successor);
    }

    /// Whether one is waiting.
    pub fn is_waiting(&self) -> bool {
        self.slot().is_some()
    }

    /// Gives the chain that was waiting, and its `earlier`.
    pub(crate) fn start(&self) -> Option<(Chain, Vec<Option<usize>>)> {
        let mut slot = self.slot();
        let Successor { chain, earlier, on_start } = slot.take()?;
        on_start();
        Some((chain, earlier))
    }

    fn slot(&self) -> MutexGuard<'_, Option<Successor>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for NextChain {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("NextChain")
    }
}

/// Holds the processor of an ordered stage, and so its state, from one chain to the next.
#[derive(Default)]
pub struct Berth(Mutex<Option<Box<dyn Processor + Send>>>);

impl Berth {
    pub fn replace(
        &self,
        processor: Option<Box<dyn Processor + Send>>,
    ) -> Option<Box<dyn Processor + Send>> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), processor)
    }
}

/// What each stage of a new chain inherits of `items`, which are by the stages of the old one.
pub fn inherited<T: Default>(mut items: Vec<T>, earlier: &[Option<usize>]) -> Vec<T> {
    let take = |index: &Option<usize>| index.map(|it| std::mem::take(&mut items[it]));
    earlier.iter().map(take).map(Option::unwrap_or_default).collect()
}
