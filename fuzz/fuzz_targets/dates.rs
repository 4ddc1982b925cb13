//! A pattern on the first line, and then a text. Nothing may panic.

#![no_main]

use jiff::tz::TimeZone;
use sareplay_converters::date::{Pattern, year_first};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let ((pattern, text), zone) =
        (input.split_once('\n').unwrap_or((input, "")), TimeZone::fixed(jiff::tz::offset(8)));
    year_first(text).map(|moment| moment.millisecond(&zone));
    for pattern in
        [Pattern::java_input(pattern, 2025), Pattern::python(pattern)].into_iter().flatten()
    {
        pattern.millisecond(text, &zone);
    }
    let written = Pattern::java(pattern)
        .and_then(|it| it.format(text.parse().unwrap_or(1_735_660_800_123), &zone));
    if let (Ok(written), Ok(reader)) = (written, Pattern::java_input(pattern, 2025)) {
        reader.millisecond(&written, &zone);
    }
});
