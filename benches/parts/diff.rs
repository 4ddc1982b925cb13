//! Comparisons of two logs on one core, from memory.

use std::iter::repeat_n;
use std::num::NonZero;

use criterion::{Criterion, Throughput};
use sareplay_diff::{Lens, Logs, Outlets};
use sareplay_engine::{Options, Source};

use crate::chain::{CHUNKS, Repeat};

pub fn bench(criterion: &mut Criterion, events: &[u8]) {
    let mut group = criterion.benchmark_group("diff");
    group.throughput(Throughput::BytesDecimal((2 * events.len() * CHUNKS) as u64));
    let options = Options { threads: NonZero::<usize>::MIN, ..Options::default() };
    let text = str::from_utf8(events).unwrap();
    for (name, changed) in [("few changed", "\"苹果\""), ("all changed", "\"default\"")] {
        let new = text.replace(changed, "\"other\"");
        let open = || {
            [events, new.as_bytes()]
                .map(|side| Box::new(Repeat(repeat_n(side, CHUNKS))) as Box<dyn Source>)
        };
        let lens = &Lens::default();
        let logs = Logs {
            open: &open,
            can_reopen: true,
            keys: &[],
            lens,
            options: &options,
            tick: &|| {},
        };
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let outlets = Outlets { rejects: &mut |_| Ok(()), listing: &mut std::io::sink() };
                logs.compare(outlets).unwrap()
            });
        });
    }
}
