use sareplay_core::Chunk;
use sareplay_engine::{Chain, Error, Options, Sink, replay};
use sareplay_reader::{Input, Reader};

/// What a chain made of a small input.
#[derive(Default)]
pub struct InMemory {
    /// The records, one a line.
    pub output: Vec<u8>,
    /// The place and the reason of the first reject.
    pub first_reject: Option<String>,
}

/// Runs `chain` over the lines of `input`.
pub fn in_memory(chain: &Chain, input: &[u8]) -> Result<InMemory, Error> {
    let mut reader = Reader::new(vec![Input::copy("input", |out| out.write_all(input))?]);
    let mut result = InMemory::default();
    replay(&mut reader, chain, &mut result, &Options::default()).map(|_| result)
}

impl Sink for InMemory {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        chunk.write(&mut self.output);
        let own =
            || chunk.rejects().next().map(|reject| format!("{}: {}", reject.origin, reject.reason));
        self.first_reject = self.first_reject.take().or_else(own);
        Ok(())
    }
}
