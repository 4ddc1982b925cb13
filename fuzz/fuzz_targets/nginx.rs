//! A format on the first line, and then a log. Each row has every cell or a reason.

#![no_main]

use sareplay_tables::{Format, LogFormat};

const COLUMNS: [&str; 8] = [
    "a",
    "status",
    "request",
    "__request_path",
    "__request_param_k",
    "__request_method",
    "__a_netloc",
    "__a_param_k",
];

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((Ok(mut format), mut log)) =
        input.split_once('\n').map(|(format, log)| (LogFormat::new(format), log))
    else {
        return;
    };
    let columns = COLUMNS.iter().filter(|name| format.add_column(name, &["a"]).is_ok()).count();
    while !log.is_empty() {
        let mut cells = Vec::new();
        let split = format.split(log, &mut cells);
        assert!(split.len > 0 && (split.skip.is_some() || cells.len() == columns));
        log = &log[split.len..];
    }
});
