//! Records, through the stages that parse values, and into each report.

#![no_main]

use std::sync::LazyLock;

use sareplay::{Chain, Input, Registry};
use sareplay_fuzz::{plan, run};

const STAGES: [&str; 7] = [
    "use = 'mask_ids'\nkey_env = 'PATH'",
    "use = 'url_params'\nfrom = 'properties.$url'\nnames = ['utm_source', 'a']",
    "use = 'shift_time'\nby = '7d'\nfields = ['properties.at']",
    "use = 'explode'\nfield = 'properties.tags'",
    "use = 'logagent'\nproject = 'shop'",
    "use = 'keep'\nnames = ['$*', 'price']",
    "use = 'remove'\nfields = ['**.a*']",
];

static CHAINS: LazyLock<[Chain; STAGES.len()]> = LazyLock::new(|| {
    STAGES.map(|stage| {
        Registry::new().parse_chain(&format!("[[stage]]\n{stage}"), "chain".as_ref()).unwrap()
    })
});

libfuzzer_sys::fuzz_target!(|log: &str| {
    let chain = CHAINS[log.len() % CHAINS.len()].clone();
    run(plan(Input::text(log)).chain(chain).changes().check().profile());
});
