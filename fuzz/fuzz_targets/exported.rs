//! What a server has exported. If the input is a log, also the flat tables that we write of it.

#![no_main]

use sareplay::{Input, Output, RejectsTo};
use sareplay_fuzz::{import, plan, run, scratch};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    import("export", bytes, "exported");
    let name = ["table.csv", "table.parquet"][bytes.len() % 2];
    let table = scratch(name);
    let mut writing = plan(Input::text(bytes)).to(Output::file(&table));
    writing.rejects = RejectsTo::Nowhere;
    if let Some(written) = run(writing) {
        let table_bytes = std::fs::read(&table).unwrap();
        if let Some(read) = import(name, &table_bytes, "exported") {
            assert!(read.counts.read <= written.counts.written);
        }
        std::fs::remove_file(table).unwrap();
    }
});
