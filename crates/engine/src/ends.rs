//! The two ends of a run.

use std::time::Duration;

use sareplay_core::{Chunk, Feed, Translation};

use crate::{Concurrency, Error};

/// How long a live source may hold records back.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// It need not wait for more records than this.
    pub records: usize,
    /// It must not keep a record for longer than this.
    pub timeout: Duration,
}

/// Where chunks come from.
pub trait Source: Send {
    /// Fills `feed`, or returns `false` at the end. It is called by one thread at a time, and not
    /// again after the end or an error.
    ///
    /// A source that waits for input must return a few times a second, with no bytes if need be,
    /// so that the run can be stopped.
    fn fill(&mut self, feed: &mut Feed, patience: Patience) -> Result<bool, Error>;

    /// Says how to make records of the bytes, unless they are JSON lines.
    fn translator(&self) -> Option<Translator> {
        None
    }

    /// Where it stands, if its input changes and so cannot be read again up to there.
    fn cursor(&self) -> Option<String> {
        None
    }

    /// Goes to what [`Source::cursor`] gave, before the first feed.
    fn seek(&mut self, _cursor: &str) -> Result<(), Error> {
        Ok(())
    }
}

/// Makes records of the rows in one feed.
pub type Translate = Box<dyn FnMut(&mut Feed, &mut Translation) -> Result<(), Error> + Send>;

/// The share of a source's work that is done by the workers.
pub struct Translator {
    /// How many instances run.
    pub concurrency: Concurrency,
    /// Makes one.
    pub make: Box<dyn Fn() -> Translate + Send + Sync>,
}

/// The share of a sink's work that is done on all cores. It is handed parts that it has filled
/// before, always for an earlier chunk.
pub type Preparer<Part> = Box<dyn Fn(&Chunk, &mut Part) -> Result<(), Error> + Sync>;

/// Where chunks go. A pair of sinks is a sink, and so are an optional one and `()`.
///
/// The engine never finishes a sink: its owner does, once the run has returned without an error.
pub trait Sink: Send {
    /// What is prepared from one chunk.
    type Part: Default + Send;

    /// Says how to prepare a chunk. By default there is nothing to prepare.
    fn preparer(&self) -> Preparer<Self::Part> {
        Box::new(|_, _| Ok(()))
    }

    /// Takes a chunk and its prepared part. It is called for each chunk in input order, even for
    /// an empty one, and not again after an error anywhere in the run up to that chunk.
    fn commit(&mut self, chunk: &Chunk, part: &mut Self::Part) -> Result<(), Error>;
}

impl Sink for () {
    type Part = ();

    fn commit(&mut self, _: &Chunk, (): &mut ()) -> Result<(), Error> {
        Ok(())
    }
}

impl<A: Sink<Part: 'static>, B: Sink<Part: 'static>> Sink for (A, B) {
    type Part = (A::Part, B::Part);

    fn preparer(&self) -> Preparer<Self::Part> {
        let (first, second) = (self.0.preparer(), self.1.preparer());
        Box::new(move |chunk, part| {
            first(chunk, &mut part.0)?;
            second(chunk, &mut part.1)
        })
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Self::Part) -> Result<(), Error> {
        self.0.commit(chunk, &mut part.0)?;
        self.1.commit(chunk, &mut part.1)
    }
}

impl<S: Sink> Sink for Option<S> {
    type Part = S::Part;

    fn preparer(&self) -> Preparer<Self::Part> {
        self.as_ref().map_or_else(|| Box::new(|_: &_, _: &mut _| Ok(())) as _, S::preparer)
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Self::Part) -> Result<(), Error> {
        self.as_mut().map_or(Ok(()), |sink| sink.commit(chunk, part))
    }
}

impl<S: Sink> Sink for &mut S {
    type Part = S::Part;

    fn preparer(&self) -> Preparer<Self::Part> {
        S::preparer(self)
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Self::Part) -> Result<(), Error> {
        S::commit(self, chunk, part)
    }
}

/// A sink that is not given the chunks of dry runs.
pub struct Lasting<S>(pub S);

impl<S: Sink<Part: 'static>> Sink for Lasting<S> {
    type Part = S::Part;

    fn preparer(&self) -> Preparer<Self::Part> {
        let prepare = self.0.preparer();
        Box::new(
            move |chunk, part| {
                if chunk.feed().is_dry_run() { Ok(()) } else { prepare(chunk, part) }
            },
        )
    }

    fn commit(&mut self, chunk: &Chunk, part: &mut Self::Part) -> Result<(), Error> {
        if chunk.feed().is_dry_run() { Ok(()) } else { self.0.commit(chunk, part) }
    }
}
