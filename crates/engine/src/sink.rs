//! Where the chunks of a run go.

use std::any::Any;

use sareplay_core::Chunk;

use crate::{Chain, Error, Summary};

/// What a sink or an ordered stage has saved for a checkpoint.
pub type State = Vec<u8>;

/// The share of a sink's work that is done on all cores. It is handed parts that it has filled
/// before, always for an earlier chunk.
pub type Preparer<Part> = Box<dyn Fn(&Chunk, &mut Part) -> Result<(), Error> + Sync>;

/// Where chunks go. Its methods are called in this order:
///
/// 1. [`restore`](Sink::restore), if the run goes on from a checkpoint.
/// 2. For each chunk, the [`preparer`](Sink::preparer) on any core, and then
///    [`commit`](Sink::commit) in input order. Once every sink has it, [`count`](Sink::count).
/// 3. Between two commits, for a checkpoint: [`save`](Sink::save) on every sink, and once the
///    checkpoint is on the disk, [`stored`](Sink::stored). For a reload:
///    [`set_chain`](Sink::set_chain).
/// 4. Only if the run has succeeded: [`seal`](Sink::seal) on every sink, and then
///    [`publish`](Sink::publish). A sink that is dropped without these leaves no half result.
pub trait Sink: Send {
    /// What is prepared from one chunk.
    type Part: Default + Send + 'static;

    /// Whether it is given the chunks of dry runs, which must leave no trace.
    const TAKES_DRY_RUNS: bool = false;

    /// Takes back what [`Sink::save`] gave, and undoes what it has done since.
    fn restore(&mut self, _state: &[u8]) -> Result<(), Error> {
        Ok(())
    }

    /// Says how to prepare a chunk. By default there is nothing to prepare.
    fn preparer(&self) -> Preparer<Self::Part> {
        Box::new(|_, _| Ok(()))
    }

    /// Takes a chunk and its prepared part. It is called even for an empty chunk, and not again
    /// after an error anywhere in the run up to that chunk.
    fn commit(&mut self, chunk: &Chunk, part: &mut Self::Part) -> Result<(), Error>;

    /// Is told what became of the records of the last chunk, stage by stage.
    fn count(&mut self, _: &Summary) {}

    /// Is told that the chunks from here on have been through another chain.
    fn set_chain(&mut self, _: &Chain) {}

    /// Puts on the disk what it has written, and gives all that it needs to go on from here. The
    /// first call comes before any record.
    fn save(&mut self) -> Result<State, Error> {
        Ok(State::new())
    }

    /// Is told that the last state is safe.
    fn stored(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Does all that can fail before its result appears.
    fn seal(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Makes its result appear.
    fn publish(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

/// The sinks of a run. Each call goes to them in the order in which they were added, and an error
/// keeps it from the rest.
#[derive(Default)]
pub struct Sinks<'a>(Vec<(String, &'a mut dyn AnySink)>);

/// What the sinks have prepared from one chunk, in their order.
pub(crate) type Parts = Vec<Box<dyn Any + Send>>;

impl<'a> Sinks<'a> {
    /// Adds `sink`, whose state a checkpoint keeps under `name`.
    pub fn push(&mut self, name: impl Into<String>, sink: &'a mut impl Sink) {
        self.0.push((name.into(), sink));
    }

    /// The same, for a chain of calls.
    pub fn with(mut self, name: &str, sink: &'a mut impl Sink) -> Sinks<'a> {
        self.push(name, sink);
        self
    }

    /// Adds all of `others`.
    pub fn append(&mut self, others: Sinks<'a>) {
        self.0.extend(others.0);
    }

    /// The same sinks, for a shorter time.
    pub fn reborrow(&mut self) -> Sinks<'_> {
        Sinks(self.0.iter_mut().map(|(name, sink)| (name.clone(), &mut **sink as _)).collect())
    }

    /// Restores each sink for whose name `state_of` has a state.
    pub fn restore<'s>(
        &mut self,
        state_of: impl Fn(&str) -> Option<&'s [u8]>,
    ) -> Result<(), Error> {
        for (name, sink) in &mut self.0 {
            if let Some(state) = state_of(name) {
                sink.restore(state)?;
            }
        }
        Ok(())
    }

    /// Seals them all.
    pub fn seal(&mut self) -> Result<(), Error> {
        self.0.iter_mut().try_for_each(|(_, sink)| sink.seal())
    }

    /// Publishes them all.
    pub fn publish(&mut self) -> Result<(), Error> {
        self.0.iter_mut().try_for_each(|(_, sink)| sink.publish())
    }

    pub(crate) fn preparer(&self) -> Preparer<Parts> {
        let preparers = Vec::from_iter(self.0.iter().map(|(_, sink)| sink.preparer()));
        Box::new(move |chunk, parts| {
            parts.resize_with(preparers.len(), || Box::new(()));
            preparers.iter().zip(parts).try_for_each(|(prepare, part)| prepare(chunk, part))
        })
    }

    pub(crate) fn commit(&mut self, chunk: &Chunk, parts: &mut Parts) -> Result<(), Error> {
        self.0.iter_mut().zip(parts).try_for_each(|((_, sink), part)| sink.commit(chunk, part))
    }

    pub(crate) fn count(&mut self, summary: &Summary) {
        self.0.iter_mut().for_each(|(_, sink)| sink.count(summary));
    }

    pub(crate) fn set_chain(&mut self, chain: &Chain) {
        self.0.iter_mut().for_each(|(_, sink)| sink.set_chain(chain));
    }

    pub(crate) fn save(&mut self) -> Result<Vec<(String, State)>, Error> {
        self.0.iter_mut().map(|(name, sink)| Ok((name.clone(), sink.save()?))).collect()
    }

    pub(crate) fn stored(&mut self) -> Result<(), Error> {
        self.0.iter_mut().try_for_each(|(_, sink)| sink.stored())
    }
}

type AnyPart = Box<dyn Any + Send>;

/// A [`Sink`] whose type of part is hidden, so that one list can hold any of them.
trait AnySink: Send {
    fn restore(&mut self, state: &[u8]) -> Result<(), Error>;
    fn preparer(&self) -> Preparer<AnyPart>;
    fn commit(&mut self, chunk: &Chunk, part: &mut AnyPart) -> Result<(), Error>;
    fn count(&mut self, summary: &Summary);
    fn set_chain(&mut self, chain: &Chain);
    fn save(&mut self) -> Result<State, Error>;
    fn stored(&mut self) -> Result<(), Error>;
    fn seal(&mut self) -> Result<(), Error>;
    fn publish(&mut self) -> Result<(), Error>;
}

impl<S: Sink> AnySink for S {
    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        Sink::restore(self, state)
    }

    fn preparer(&self) -> Preparer<AnyPart> {
        let prepare = Sink::preparer(self);
        Box::new(
            move |chunk, part| {
                if takes::<S>(chunk) { prepare(chunk, part_of::<S>(part)) } else { Ok(()) }
            },
        )
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut AnyPart) -> Result<(), Error> {
        if takes::<S>(chunk) { Sink::commit(self, chunk, part_of::<S>(part)) } else { Ok(()) }
    }

    fn count(&mut self, summary: &Summary) {
        Sink::count(self, summary);
    }

    fn set_chain(&mut self, chain: &Chain) {
        Sink::set_chain(self, chain);
    }

    fn save(&mut self) -> Result<State, Error> {
        Sink::save(self)
    }

    fn stored(&mut self) -> Result<(), Error> {
        Sink::stored(self)
    }

    fn seal(&mut self) -> Result<(), Error> {
        Sink::seal(self)
    }

    fn publish(&mut self) -> Result<(), Error> {
        Sink::publish(self)
    }
}

fn takes<S: Sink>(chunk: &Chunk) -> bool {
    S::TAKES_DRY_RUNS || !chunk.feed().is_dry_run()
}

/// The part is made at its first use.
fn part_of<S: Sink>(part: &mut AnyPart) -> &mut S::Part {
    if !part.is::<S::Part>() {
        *part = Box::new(S::Part::default());
    }
    part.downcast_mut().expect("it has this type now")
}
