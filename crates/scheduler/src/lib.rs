//! Passes items through parallel and ordered steps on a pool of threads, with back-pressure.
//!
//! A worker takes an item from the source and carries it as far as it can, so the item stays in
//! that core's cache. No worker waits for its turn at an ordered step: it leaves the item there,
//! and whoever finishes the item before it runs that one too. Workers with nothing to do park.
//!
//! ```
//! use std::num::NonZero;
//! use sareplay_scheduler::{Flow, Pipeline, Supply};
//!
//! let (mut numbers, mut squares) = (1..=4, Vec::new());
//! Pipeline::<u32, ()>::new(|item| {
//!     Ok(numbers.next().map_or(Supply::End, |next| {
//!         *item = next;
//!         Supply::Item(4)
//!     }))
//! })
//! .parallel(|| |item: &mut u32| Ok(*item *= *item))
//! .ordered(|item| {
//!     squares.push(*item);
//!     Ok(Flow::Continue)
//! })
//! .run(NonZero::new(2).unwrap())?;
//! assert_eq!(squares, [1, 4, 9, 16]);
//! # Ok::<(), ()>(())
//! ```

mod gate;
mod load;
mod spares;
mod worker;

use std::num::NonZero;

/// A greater number is a slip of the keyboard.
const MAX_THREADS: usize = 1024;

/// What a source did with the item that it was handed.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Supply {
    /// It filled the item, which now holds about this many bytes.
    Item(usize),
    /// It has no more.
    End,
}

/// Whether an ordered step wants more items.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Flow {
    /// It does.
    Continue,
    /// This item is the last. It still goes through the remaining steps.
    Last,
}

type Source<'a, T, E> = Box<dyn FnMut(&mut T) -> Result<Supply, E> + Send + 'a>;
type Parallel<'a, T, E> = Box<dyn FnMut(&mut T) -> Result<(), E> + 'a>;
type MakeParallel<'a, T, E> = Box<dyn Fn() -> Parallel<'a, T, E> + Sync + 'a>;
type Ordered<'a, T, E> = Box<dyn FnMut(&mut T) -> Result<Flow, E> + Send + 'a>;

enum Step<'a, T, E> {
    Parallel(MakeParallel<'a, T, E>),
    Ordered(Ordered<'a, T, E>),
}

/// A source and the steps after it. Items are used again, so a source is handed old ones.
pub struct Pipeline<'a, T, E> {
    source: Source<'a, T, E>,
    steps: Vec<Step<'a, T, E>>,
}

/// The most items that are under way at once on this many threads.
pub fn window(threads: NonZero<usize>) -> usize {
    threads.get().min(MAX_THREADS) * 2 + 2
}

/// How many bytes of items may be under way at once, apart from one item that is larger.
pub fn budget(threads: NonZero<usize>) -> usize {
    threads.get().clamp(32, MAX_THREADS) * (512 << 10)
}

impl<'a, T: Default + Send, E: Send> Pipeline<'a, T, E> {
    /// Starts a pipeline. A source that waits for input should return now and then, with an empty
    /// item if need be, because a run cannot end while it is being called.
    pub fn new(source: impl FnMut(&mut T) -> Result<Supply, E> + Send + 'a) -> Self {
        Pipeline { source: Box::new(source), steps: Vec::new() }
    }

    /// Adds a step that takes items in any order. Each worker calls `make` for one of its own.
    pub fn parallel<F>(mut self, make: impl Fn() -> F + Sync + 'a) -> Self
    where
        F: FnMut(&mut T) -> Result<(), E> + 'a,
    {
        self.steps.push(Step::Parallel(Box::new(move || Box::new(make()))));
        self
    }

    /// Adds a step that takes items one at a time, in the source's order.
    pub fn ordered(mut self, step: impl FnMut(&mut T) -> Result<Flow, E> + Send + 'a) -> Self {
        self.steps.push(Step::Ordered(Box::new(step)));
        self
    }

    /// Runs to the end on `threads` threads, of which the caller's is one.
    ///
    /// An error keeps its place in the order: every item before it goes through every step, no
    /// item after it reaches a later ordered step, and the earliest error is the one returned.
    /// A panic in a step stops all workers and is passed on.
    pub fn run(mut self, threads: NonZero<usize>) -> Result<(), E> {
        if !matches!(self.steps.last(), Some(Step::Ordered(_))) {
            self = self.ordered(|_| Ok(Flow::Continue));
        }
        worker::run(self, threads.get().min(MAX_THREADS), window(threads), budget(threads))
    }
}
