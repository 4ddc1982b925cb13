//! Load tests, against servers whose delays are known. Only delays that a slow machine cannot
//! shorten are asserted.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::daemon::{Daemon, eventually};
use crate::server::{Reply, Server, status};
use crate::workdir::{Workdir, log_of};

/// Events that are `gap` milliseconds apart, years ago, and then a change of a profile.
fn log(events: u64, gap: u64) -> String {
    let event = |n| {
        json!({"type": "track", "event": "View", "distinct_id": format!("u{n}"), "_track_id": 7,
            "time": 1_500_000_000_000 + n * gap, "properties": {"n": n}})
    };
    let profile = json!({"type": "profile_set", "distinct_id": "u0", "time": 1_500_000_000_000_u64, "properties": {}});
    log_of((0..events).map(event).chain([profile]))
}

fn load(server: &Server, flags: &str) -> String {
    format!("load log -o {}/sa?project=test --summary summary {flags}", server.origin)
}

fn times(server: &Server) -> Vec<i64> {
    let mut times = Vec::from_iter(server.stored().iter().map(|it| it["time"].as_i64().unwrap()));
    times.sort_unstable();
    times
}

#[test]
fn each_lap_is_of_fresh_events_at_the_time_when_they_are_due() {
    let chain = "[[stage]]\nuse = 'set'\nfields.'properties.seen' = true";
    let dir = Workdir::new().with("log", log(7, 1000)).with("chain.toml", chain);
    let (server, before) = (Server::new(|_| status(200)), jiff::Timestamp::now().as_millisecond());
    let flags = "--rate 200 --duration 1s --chain chain.toml --report page.html";
    dir.run(&load(&server, flags)).says("only `track` events").exits(0);

    let (stored, times) = (server.stored(), times(&server));
    assert_eq!(BTreeSet::from_iter(stored.iter().map(|it| it["_track_id"].as_i64())).len(), 200);
    assert!(stored.iter().all(|it| it["type"] == "track" && it["properties"]["seen"] == true));
    assert!(times[0] >= before && times[0] <= jiff::Timestamp::now().as_millisecond());
    assert_eq!(times[199] - times[0], 995);
    let summary = dir.json("summary");
    let figures = ["version", "requests", "records", "statuses"].map(|key| &summary[key]);
    assert_eq!(json!(figures), json!([1, 4, 200, {"200": 4}]));
    assert!(summary["records_per_second"].as_f64().unwrap() <= 200.0);
    assert!(dir.read("page.html").contains("p99 latency in"));
}

#[test]
fn a_pipe_and_an_import_loop_too() {
    let dir = Workdir::new().with("rows.csv", "uid,n\nu1,5\nu2,6\n");
    for source in ["-", "--import 'csv_event -f rows.csv -df uid -ed Pay'"] {
        let ready = "Sensors Analytics is ready to receive your data!";
        let server = Server::new(|_| Reply::Status(200, ready.into()));
        let command = load(&server, "--rate 100 --duration 0.5")
            .replace("load log", &format!("load {source}"));
        dir.feed(&command, log(2, 0).as_bytes()).exits(0);
        assert_eq!(server.stored().len(), 50);
    }
}

#[test]
fn a_pace_keeps_the_distances_from_lap_to_lap() {
    let (dir, server) = (Workdir::new().with("log", log(3, 1000)), Server::new(|_| status(200)));
    dir.run(&load(&server, "--pace 10 --duration 750ms")).exits(0);
    let times = times(&server);
    let offsets = Vec::from_iter(times.iter().map(|time| (time - times[0] + 5) / 100));
    assert_eq!(offsets, [0, 1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn without_a_duration_the_input_is_sent_once() {
    let (dir, server) =
        (Workdir::new().with("log", log(60, 1) + "{\n"), Server::new(|_| status(200)));
    dir.run(&load(&server, "--rate 1000 --all-types --rejects rejects")).exits(1);
    assert_eq!((server.stored().len(), dir.json_lines("rejects").len()), (61, 1));
}

#[test]
fn a_slow_answer_delays_no_other_request() {
    let server =
        Server::new(|request| if request.number == 0 { Reply::Stall } else { status(200) });
    let dir = Workdir::new().with("log", log(20, 1));
    dir.run(&load(&server, "--rate 20 --batch-size 1 --timeout 3")).exits(0);
    let requests = server.requests();
    assert!(requests[19].arrived - requests[0].arrived < Duration::from_secs(3));
    let summary = dir.json("summary");
    assert_eq!(summary["statuses"], json!({"200": 19, "timeout": 1}));
    assert!(summary["latency_ms"]["max"].as_f64().unwrap() >= 3000.0);
}

#[test]
fn a_stall_shows_in_p99_even_where_it_holds_requests_back() {
    for connections in [1, 900] {
        let has_stalled = AtomicBool::new(false);
        // The server has one lock, so it answers nobody meanwhile.
        let server = Server::new(move |request| {
            if request.number >= 20 && !has_stalled.swap(true, Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(600));
            }
            status(200)
        });
        let dir = Workdir::new().with("log", log(200, 1));
        let flags =
            format!("--rate 100 --batch-size 1 --connections {connections} --max-p99 300ms");
        dir.run(&load(&server, &flags)).says("failed: p99 is").exits(1);
        let latency = &dir.json("summary")["latency_ms"];
        assert!(latency["p90"].as_f64().unwrap() > 200.0, "{connections}: {latency}");
    }
}

#[test]
fn failures_are_counted_and_not_tried_again() {
    let dir = Workdir::new().with("log", log(40, 1));
    for (threshold, exit) in [("", 0), ("--max-errors 50%", 0), ("--max-errors 49%", 1)] {
        let server = Server::new(|request| match request.number % 4 {
            0 => status(503),
            1 => Reply::Drop,
            _ => status(200),
        });
        dir.run(&load(&server, &format!("--rate 40 --batch-size 1 {threshold}"))).exits(exit);
        let statuses = json!({"200": 20, "503": 10, "no_answer": 10});
        assert_eq!((&dir.json("summary")["statuses"], server.requests().len()), (&statuses, 40));
    }
    dir.run(&load(&Server::new(|_| status(404)), "--rate 1000"))
        .says("no request succeeded")
        .exits(1);
}

#[test]
fn our_own_slowness_is_told_and_is_no_latency() {
    let (dir, server) = (Workdir::new(), Server::new(|_| status(200)));
    let command = load(&server, "--rate 1000 --batch-size 1").replace("load log", "load -");
    let mut child = dir.command(&command).stdin(std::process::Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    for sent in [40, 80] {
        std::io::Write::write_all(&mut stdin, log(40, 1).as_bytes()).unwrap();
        assert!(eventually(|| server.requests().len() == sent));
        std::thread::sleep(Duration::from_secs(if sent == 40 { 3 } else { 0 }));
    }
    drop(stdin);
    assert!(crate::workdir::Ran::from(child).exits(0).contains("could not keep the rate"));
    let summary = dir.json("summary");
    let [own, latency] =
        [&summary["own_delay_ms"], &summary["latency_ms"]["max"]].map(Value::as_f64);
    assert!(own > Some(2900.0) && latency < Some(2900.0), "{summary}");
}

#[test]
fn a_test_that_is_stopped_has_its_figures() {
    let (dir, server) = (Workdir::new().with("log", log(5, 1)), Server::new(|_| status(200)));
    let daemon = Daemon::start(&dir, &load(&server, "--rate 100 --duration 1h"));
    assert!(eventually(|| !server.requests().is_empty()));
    daemon.stop().exits(0);
    assert_eq!(dir.json("summary")["records"], server.stored().len());
}

#[test]
fn the_summaries_of_shards_merge() {
    let (dir, server) = (Workdir::new().with("log", log(50, 1)), Server::new(|_| status(200)));
    for part in [1, 2] {
        dir.run(&load(&server, &format!("--rate 1000 --shard {part}/2"))).exits(0);
        dir.rename("summary", &format!("{part}.json"));
    }
    dir.run("merge 1.json 2.json -o all.json").exits(0);
    assert_eq!(dir.json("all.json")["records"], 50);
}

#[test]
fn nothing_is_stored_where_it_may_not_be_meant() {
    let server = Server::new(|_| status(200));
    let dir =
        Workdir::new().with("log", log(3, 1).replace("\"type", "\"project\":\"shop\",\"type"));
    let command = load(&server, "--rate 100 --duration 1h");
    dir.run(&command.replace("?project=test", "")).says("must name a project").exits(2);
    dir.run(&command).says("--to-project test").exits(2);
    dir.run(&format!("{command} --follow")).says("before they are due").exits(2);
    dir.run("load log -o file --rate 1").says("which is a server").exits(2);
    dir.write("log", "");
    dir.run(&command).says("no record to send").exits(2);
    assert!(server.requests().is_empty());
}

#[test]
fn a_test_that_runs_dry_ends_and_passes_no_threshold() {
    let chain = "[[stage]]\nuse = 'dedupe'\nkey = ['distinct_id']";
    let dir = Workdir::new().with("log", log(5, 1)).with("chain.toml", chain);
    let server = Server::new(|_| status(200));
    let ran = dir.run(&load(&server, "--rate 50 --duration 1h --chain chain.toml --max-errors 0"));
    assert!(ran.says("did not get all the load").exits(1).contains("ended early"));
    assert_eq!(server.stored().len(), 5);
}
