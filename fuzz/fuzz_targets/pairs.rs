//! A line that is compared without being parsed is a valid record, and differs as it does by value.

#![no_main]

use sareplay_core::{Chunk, Difference, Differences, Json, compare};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut lines = bytes.split(|&byte| byte == b'\n');
    let (Some(old), Some(new)) = (lines.next(), lines.next()) else { return };
    let mut chunk = Chunk::default();
    chunk.refill().bytes = [old, b"\n"].concat();
    chunk.parse();
    let mut differences = Differences::default();
    let Some(old) = chunk.records().next().filter(|it| it.compare_line(new, &mut differences))
    else {
        return;
    };
    let new = Json::parse(str::from_utf8(new).unwrap()).unwrap();
    let describe = |it: Difference<'_>| (it.path.to_owned(), it.kind());
    let (mut found, mut expected) = (Vec::from_iter(differences.iter().map(describe)), Vec::new());
    compare(Some(old.whole()), Some(new.value()), &mut String::new(), &mut |it| {
        expected.push(describe(it))
    });
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
});
