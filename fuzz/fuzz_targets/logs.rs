//! A log in any form: indented, wrapped, packed, or an access log. Its first byte chooses the flags.

#![no_main]

use sareplay::{Input, Path};
use sareplay_fuzz::{plan, run};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = match bytes.first().map_or(0, |first| first % 8) {
        4 => Input::text(bytes).strip_prefix(),
        5 => Input::text(bytes).wrapped_in(Path::new("message")),
        6 => Input::text(bytes).wrapped_in(Path::new("message")).strip_prefix(),
        7 => Input::text(bytes).encoding("gbk"),
        _ => Input::text(bytes),
    };
    run(plan(input));
});
