//! Whole chains on one core, from memory to the null device.

use std::num::NonZero;
use std::path::Path;

use criterion::{Criterion, Throughput};
use sareplay_core::Feed;
use sareplay_diff::{Ledger, Lens};
use sareplay_engine::{BatchWait, Chain, Error, Options, Sinks, Source, replay};
use sareplay_processors::Registry;
use sareplay_writer::{Records, Target};

pub const CHUNKS: usize = 50;

/// A source that gives one chunk again and again.
pub struct Repeat<'a>(pub std::iter::RepeatN<&'a [u8]>);

impl Source for Repeat<'_> {
    fn fill(&mut self, feed: &mut Feed, _: BatchWait) -> Result<bool, Error> {
        Ok(self.0.next().map(|events| events.clone_into(&mut feed.bytes)).is_some())
    }
}

pub fn bench(criterion: &mut Criterion, events: &[u8]) {
    let mut group = criterion.benchmark_group("chain");
    group.throughput(Throughput::BytesDecimal((events.len() * CHUNKS) as u64));
    let options = Options { threads: NonZero::<usize>::MIN, ..Options::default() };
    let load = |name| {
        let file = format!("{}/chains/{name}.toml", env!("CARGO_MANIFEST_DIR"));
        (name, Registry::new().load_chain(Path::new(&file)).unwrap())
    };
    let chains = ["classify", "samples", "rewrite", "ten"].map(load);
    for (name, chain) in [("empty", Chain::default())].into_iter().chain(chains) {
        for (suffix, has_ledger) in [("", false), (" with diff", true)] {
            group.bench_function(format!("{name}{suffix}"), |bencher| {
                bencher.iter(|| {
                    let mut records =
                        Records::new(Target::new(Path::new("/dev/null")), None).unwrap();
                    let mut ledger = Ledger::new(Lens::of(&chain), std::io::sink());
                    let mut sinks = Sinks::default().with("records", &mut records);
                    if has_ledger {
                        sinks.push("changes", &mut ledger);
                    }
                    let mut source = Repeat(std::iter::repeat_n(events, CHUNKS));
                    replay(&mut source, &chain, &mut sinks, &options, None).unwrap()
                });
            });
        }
    }
}
