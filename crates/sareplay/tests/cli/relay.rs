//! Receiving and then delivering gives a server what sending to it directly would have.

use serde_json::{Value, json};

use crate::access_log;
use crate::daemon::Daemon;
use crate::serve::{form, post};
use crate::server::{Server, status};
use crate::workdir::Workdir;

const NOW: &str = "--now 2025-01-01T00:00:00Z";
const ARRIVAL: i64 = 1_735_689_600_000;
const HOUR: i64 = 3_600_000;
const HEADERS: &str =
    "X-Forwarded-For: 203.0.113.7\r\nUser-Agent: A \"phone\"\r\nCookie: id=hush\r\n";

fn event(lib: &str, more: Value) -> Value {
    let mut event =
        json!({"type": "track", "event": "View", "distinct_id": "u", "lib": {"$lib": lib}});
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

/// What an SDK sent, each with what the server makes of it.
fn cases() -> Vec<(Value, Value)> {
    let of_request = json!({"$ip": "203.0.113.7", "$user_agent": "A \"phone\""});
    let stored = |lib, time: i64| {
        event(lib, json!({"time": time, "project": "shop", "properties": of_request}))
    };
    let off_by = |skew: i64| json!({"time": ARRIVAL + skew - 5000, "_flush_time": ARRIVAL + skew});
    let own = json!({"time": ARRIVAL, "project": "shop", "properties": {"$ip": "192.0.2.1", "$user_agent": "own"}});
    let profile = json!({"type": "profile_set", "distinct_id": "u", "time": ARRIVAL});
    let mut stored_profile = profile.clone();
    stored_profile["project"] = json!("shop");
    vec![
        (event("Android", off_by(-3 * HOUR)), stored("Android", ARRIVAL - 5000)),
        (event("iOS", off_by(3 * HOUR)), stored("iOS", ARRIVAL - 5000)),
        (event("js", off_by(-30_000)), stored("js", ARRIVAL - 35_000)),
        (event("Java", off_by(-3 * HOUR)), stored("Java", ARRIVAL - 3 * HOUR - 5000)),
        (event("js", json!({"project": "", "properties": {"$ip": null}})), stored("js", ARRIVAL)),
        (event("Java", own.clone()), event("Java", own)),
        (profile, stored_profile),
    ]
}

fn assert_delivers(dir: &Workdir, input: &str, expected: &[Value]) {
    let (server, later) = (Server::new(|_| status(200)), "--now 2025-01-01T00:30:00Z");
    dir.run(&format!("run {input} {later} -o {}/sa?project=shop", server.origin)).exits(0);
    assert_eq!(server.stored(), expected);
}

#[test]
fn through_serve() {
    let (dir, (sent, expected)): (_, (Vec<_>, Vec<_>)) =
        (Workdir::new(), cases().into_iter().unzip());
    let (daemon, address) = Daemon::listen(&dir, &format!("serve -o out {NOW} --report r.html"));
    post(&address, "/sa?project=shop&token=hush", HEADERS, &form(json!(sent))).is(200, "");
    daemon.stop().exits(0);
    assert!(!dir.read("out").contains("hush") && !dir.read("r.html").contains("hush"));
    assert_eq!(dir.json_lines("out")[0]["otime"], sent[0]["time"]);
    assert_delivers(&dir, "out", &expected);
}

#[test]
fn through_an_access_log() {
    let (sent, expected): (Vec<_>, Vec<_>) = cases().into_iter().unzip();
    let line = access_log::line("POST", "-", &form(json!(sent)))
        .replace("1735660800.125", "1735689600.000");
    assert_delivers(&Workdir::new().with("log", line), "log", &expected);
}

#[test]
fn a_processor_is_handed_the_ip_and_the_project_and_may_withhold_them() {
    let chain = "[[stage]]\nuse = 'map'\nfrom = 'ip'\nto = 'place'\nvalues = { '203.0.113.7' = 'office' }\n\
        when = { project = 'shop' }\n[[stage]]\nuse = 'remove'\nfields = ['properties.$ip']\n\
        [[stage]]\nuse = 'set'\nfields = { 'bad.x' = 1 }";
    let dir = Workdir::new().with("chain", chain);
    let (daemon, address) = Daemon::listen(&dir, "serve -o out --chain chain");
    let sent = json!([event("js", json!({})), event("js", json!({"bad": 1}))]);
    post(&address, "/sa?project=shop", HEADERS, &form(sent)).is(200, "");
    daemon.stop().exits(1);
    assert!(dir.json("out")["place"] == "office" && !dir.read("out").contains("203.0.113.7"));

    dir.run("run out.rejects.jsonl -o mended").exits(0);
    let mended = dir.json("mended");
    assert!(mended["project"] == "shop" && mended["properties"]["$ip"] == "203.0.113.7");
}
