//! Lines and requests that hold very many records, and so go through the stages in parts.

use serde_json::json;

use crate::workdir::{Workdir, numbered};

const CHAIN: &str = r#"
[[stage]]
use = "convert"
fields.n = [{ type = "Number2Long" }]

[[stage]]
use = "set"
fields = { seen = true }
"#;

/// Ten lines, an array of 2 MB with one bad record, and a bad line.
fn log() -> String {
    let records = numbered(30_000).replace("\"n\":20000,", "\"n\":[],");
    format!("{}[{}]\nbad\n", numbered(10), records.trim_end().replace('\n', ","))
}

#[test]
fn the_records_of_a_long_array_keep_their_order_and_their_line() {
    let dir = Workdir::new().with("log", log().repeat(2)).with("chain.toml", CHAIN);
    let expected = numbered(10) + &numbered(30_000);
    let kept = expected.lines().filter(|line| !line.starts_with("{\"n\":20000,"));
    let expected = String::from_iter(kept.map(|line| line.replace('}', ",\"seen\":true}\n")));
    for flags in ["--mmap --threads 4", "--no-mmap --threads 1", "--checkpoint state"] {
        let ran = dir.run(&format!("run log --chain chain.toml -o out {flags}"));
        ran.says("60,022 read   60,018 written").exits(1);
        assert!(dir.read("out") == expected.repeat(2), "{flags}");
        assert_eq!(dir.column("out.rejects.jsonl", "/line"), "[11,12,23,24]", "{flags}");
    }
}

#[test]
fn a_run_stops_and_goes_on_inside_a_long_array() {
    let dir = Workdir::new().with("log", log());
    dir.run("run log -o whole").exits(1);
    dir.run("run log -o out --limit 15000 --checkpoint state").says("15,000 read").exits(0);
    dir.run("run log -o out --checkpoint state").says("30,011 read").exits(1);
    assert!(dir.read("out") == dir.read("whole"));
}

#[cfg(unix)]
#[test]
fn a_long_request_is_answered_once_all_of_it_is_stored() {
    use crate::daemon::Daemon;
    use crate::serve::{event, form, post};

    let dir = Workdir::new();
    let (daemon, address) = Daemon::listen(&dir, "serve -o out");
    let batch = Vec::from_iter((0..20_000).map(|user| event(&user.to_string())));
    for (records, total) in [(json!(batch), 20_000), (json!([event("last")]), 20_001)] {
        post(&address, "/sa", "", &form(records)).is(200, "");
        assert_eq!(dir.read("out").lines().count(), total);
    }
    daemon.stop().says("20,001 written").exits(0);
}

#[test]
fn a_record_with_too_many_members_is_rejected() {
    let record = |members: usize| {
        let members = Vec::from_iter((0..members).map(|it| format!("\"k{it}\":1")));
        format!("{{{}}}\n", members.join(","))
    };
    let dir = Workdir::new().with("log", record(50_000) + &record(50_001));
    dir.run("run log -o out").says("log:2: the record is over the limit of 50,000").exits(1);
    assert!(dir.read("out") == record(50_000));
}
