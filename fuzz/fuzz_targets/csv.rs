//! A CSV file, with the guessing of its header, delimiter and types. Its length chooses the flags.

#![no_main]

const IMPORTS: [&str; 3] = [
    "csv_profile -df uid",
    "csv_event -df uid -ef act -tf at",
    r"csv_profile -df uid --csv_delimiter \t",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    sareplay_fuzz::import("in.csv", bytes, IMPORTS[bytes.len() % IMPORTS.len()]);
});
