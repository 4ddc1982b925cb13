//! An expression on the first line, and then records. It computes a field, and it selects.

#![no_main]

use sareplay::{Input, Registry};
use sareplay_fuzz::{plan, run};

const RECORD: &str = r#"{"time":1735660800123,"a":19.9,"b":"苹果 x","c":[1,"2",null],"d":-7}"#;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (expression, records) = input.split_once('\n').unwrap_or((input, ""));
    let log = Input::text(format!("{RECORD}\n{records}"));
    let quoted = serde_json::to_string(expression).unwrap();
    let chain = format!("[[stage]]\nuse = 'compute'\nfields.x = {quoted}");
    if let Ok(chain) = Registry::new().parse_chain(&chain, "chain".as_ref()) {
        run(plan(log.clone()).chain(chain));
        run(plan(log.filter(expression)));
    }
});
