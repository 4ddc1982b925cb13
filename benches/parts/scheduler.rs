//! What the scheduler costs an item, with steps that do next to nothing.

use std::num::NonZero;

use criterion::{BenchmarkId, Criterion, Throughput};
use sareplay_scheduler::{Flow, Pipeline, Supply};

const ITEMS: u64 = 100_000;

pub fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("scheduler");
    group.throughput(Throughput::Elements(ITEMS));
    for threads in [1, 2, 8].into_iter().filter_map(NonZero::new) {
        group.bench_function(BenchmarkId::new("threads", threads), |bencher| {
            bencher.iter(|| assert_eq!(count_through(threads), ITEMS));
        });
    }
}

fn count_through(threads: NonZero<usize>) -> u64 {
    let (mut turns, mut total) = (0..ITEMS, 0);
    Pipeline::<u64, ()>::new(|_| Ok(turns.next().map_or(Supply::End, |_| Supply::Item(8))))
        .parallel(|| {
            |item: &mut u64| {
                *item = 1;
                Ok(())
            }
        })
        .ordered(|item| {
            total += *item;
            Ok(Flow::Continue)
        })
        .run(threads)
        .unwrap();
    total
}
