//! The short texts that people type: addresses, templates, paths, positions and times. None is opened.

#![no_main]

use sareplay::{Clock, Output, Path, Position, Shard};
use sareplay_tables::sql::{databases_at, split_list};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = databases_at(text);
    let _ = split_list(text, ',');
    let _ = Output::named(text);
    let _ = text.parse::<Path>();
    let _ = text.parse::<Shard>();
    let _ = Clock::at(text);
    if let Ok(position) = text.parse::<Position>() {
        let written = position.to_string();
        assert_eq!(written.parse::<Position>().unwrap().to_string(), written);
    }
});
