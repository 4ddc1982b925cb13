//! The indexer beside simd-json's tape. Each is charged one copy of the text, which simd-json
//! needs because it rewrites its input.

use criterion::{Criterion, Throughput};
use sareplay_parser::Document;

pub fn bench(criterion: &mut Criterion, events: &[u8]) {
    let mut group = criterion.benchmark_group("index");
    group.throughput(Throughput::BytesDecimal(events.len() as u64));

    let mut document = Document::default();
    group.bench_function("sareplay", |bencher| {
        bencher.iter(|| {
            let mut bytes = Vec::from(document.unload());
            events.clone_into(&mut bytes);
            document.load(bytes.into()).unwrap();
            assert!(document.lines().iter().all(|line| line.root.is_some()));
        });
    });

    let lengths: Vec<_> = events.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::len).collect();
    let (mut bytes, mut buffers) = (Vec::new(), simd_json::Buffers::default());
    group.bench_function("simd-json", |bencher| {
        bencher.iter(|| {
            events.clone_into(&mut bytes);
            let (mut rest, mut tape) = (&mut bytes[..], simd_json::Tape::null());
            for &len in &lengths {
                let line = rest.split_off_mut(..len).unwrap();
                simd_json::fill_tape(line, &mut buffers, &mut tape).unwrap();
            }
        });
    });
}
