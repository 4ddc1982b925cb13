//! `serve` and `--follow` as services: metrics, reloads, and the file as a buffer.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::{Value, json};

use crate::daemon::{Daemon, eventually};
use crate::serve::{event, form, post};
use crate::server::{Server, status};
use crate::workdir::{Workdir, log_of};

const DEDUPE: &str = "[[stage]]\nuse = 'dedupe'\nkey = ['distinct_id']\n";
const LOOKUP: &str =
    "[[stage]]\nuse = 'lookup'\nfile = 'events.csv'\nfrom = 'event'\ncolumn = 'event'\n";

fn send(address: &str, user: &str) {
    post(address, "/sa?token=secret", "", &form(json!([event(user)]))).is(200, "");
}

/// The value of the series with this name and these labels.
fn metric(address: &str, series: &str) -> Option<f64> {
    let text = post(address, "/metrics", "", "").body;
    let value =
        |line: &str| line.strip_prefix("sareplay_")?.strip_prefix(series)?.trim().parse().ok();
    text.lines().find_map(value)
}

#[track_caller]
fn reload(daemon: &Daemon, address: &str, outcome: &str) {
    let series = format!("reloads_total{{outcome=\"{outcome}\"}}");
    let before = metric(address, &series).unwrap();
    daemon.hang_up();
    assert!(eventually(|| metric(address, &series) == Some(before + 1.0)));
}

/// A server that answers with the status that is stored.
fn moody_server() -> (Server, Arc<AtomicU16>) {
    let mood = Arc::new(AtomicU16::new(503));
    let own = Arc::clone(&mood);
    (Server::new(move |_| status(own.load(Ordering::Relaxed))), mood)
}

/// The text at `pointer` in each line of `file`, with spaces between.
fn words(dir: &Workdir, file: &str, pointer: &str) -> String {
    serde_json::from_str::<Vec<String>>(&dir.column(file, pointer)).unwrap().join(" ")
}

fn users(server: &Server) -> String {
    let id = |record: &Value| record["distinct_id"].as_str().unwrap().to_owned();
    let mut users = Vec::from_iter(server.stored().iter().map(id));
    users.sort();
    users.join(" ")
}

#[test]
fn metrics_count_requests_and_records_and_quote_neither() {
    let dir = Workdir::new().with("chain.toml", DEDUPE);
    let (_daemon, address) = Daemon::listen(&dir, "serve --chain chain.toml -o out --token secret");
    post(&address, "/health", "", "").is(200, "ok");
    ["user1", "user1", "user2"].iter().for_each(|user| send(&address, user));
    post(&address, "/sa?token=guess", "", "").is(403, "");
    for (series, count) in [
        (r#"requests_total{status="200"}"#, 3.0),
        (r#"requests_total{status="403"}"#, 1.0),
        (r#"records_total{outcome="written"}"#, 2.0),
        (r#"stage_records_total{outcome="dropped",stage="dedupe"}"#, 1.0),
    ] {
        assert!(eventually(|| metric(&address, series) == Some(count)), "{series}");
    }
    let text = post(&address, "/metrics", "", "").body;
    assert!(["user1", "secret", "guess"].iter().all(|word| !text.contains(word)), "{text}");
}

#[test]
fn a_reload_takes_new_tables_and_stages_and_keeps_the_state_of_the_others() {
    for checkpoint in ["", "--checkpoint state"] {
        let dir = Workdir::new().with("chain.toml", [DEDUPE, LOOKUP].concat());
        dir.write("events.csv", "event,team\nView,red\n");
        let command = format!("serve --chain chain.toml -o out --rejects rejects {checkpoint}");
        let (daemon, address) = Daemon::listen(&dir, &command);
        send(&address, "u1");

        dir.write("chain.toml", "[[stage]]\nuse = 'nonsense'");
        reload(&daemon, &address, "failed");
        send(&address, "u2");

        let picky = "[[stage]]\nuse = 'drop'\nname = 'picky'\nwhen = \"distinct_id = 'bad' AND event > 1\"\n";
        dir.write("chain.toml", [picky, LOOKUP, DEDUPE].concat());
        dir.write("events.csv", "event,team\nView,blue\n");
        reload(&daemon, &address, "loaded");
        ["u1", "u3", "bad"].iter().for_each(|user| send(&address, user));
        daemon.stop().says("the old one goes on").says("`dedupe` keeps its state").exits(1);
        assert_eq!(words(&dir, "out", "/distinct_id"), "u1 u2 u3");
        assert_eq!(words(&dir, "out", "/properties/team"), "red red blue");
        assert_eq!(words(&dir, "rejects", "/stage"), "picky");

        if !checkpoint.is_empty() {
            let (daemon, address) = Daemon::listen(&dir, &command);
            ["u2", "u4"].iter().for_each(|user| send(&address, user));
            daemon.stop().exits(0);
            assert_eq!(words(&dir, "out", "/distinct_id"), "u1 u2 u3 u4");
        }
    }
}

#[test]
fn a_reload_is_refused_where_a_start_would_be_another_run() {
    let dir = Workdir::new().with("chain.toml", DEDUPE);
    let (daemon, address) = Daemon::listen(&dir, "serve --chain chain.toml -o out");
    dir.write("chain.toml", "[[stage]]\nuse = 'mask_ids'\nkey_env = 'PATH'");
    reload(&daemon, &address, "failed");
    daemon.stop().says("needs a restart").exits(0);
}

#[test]
fn reloads_under_load_lose_and_double_nothing() {
    let chain = |lap| format!("[[stage]]\nuse = 'set'\nfields.'properties.lap' = {lap}");
    let dir = Workdir::new().with("chain.toml", chain(0)).with("log", "");
    let command = "run log --follow --chain chain.toml -o out --checkpoint state --metrics 0";
    let (daemon, address) =
        Daemon::announcing(dir.command(command), ["metrics are at", "/metrics"]);
    let users = |lap| (0..2000).map(move |n| format!("u{lap}-{n}"));
    for lap in 1..=5 {
        dir.append("log", log_of(users(lap).map(|user| event(&user))));
        dir.write("chain.toml", chain(lap));
        reload(&daemon, &address, "loaded");
    }
    assert!(eventually(|| metric(&address, r#"records_total{outcome="written"}"#) == Some(1e4)));
    daemon.stop().exits(0);
    assert_eq!(
        words(&dir, "out", "/distinct_id"),
        Vec::from_iter((1..=5).flat_map(users)).join(" ")
    );
}

#[test]
fn a_follower_outlasts_its_server_and_says_how_far_it_is_behind() {
    let ((server, mood), line) = (moody_server(), |user| log_of([event(user)]));
    let dir = Workdir::new().with("log", line("u1"));
    let command = format!("run log --follow -o {}/sa --time-free --metrics 0", server.origin);
    let (daemon, address) =
        Daemon::announcing(dir.command(&command), ["metrics are at", "/metrics"]);
    assert!(eventually(|| metric(&address, "delivery_retries_total") >= Some(5.0)));
    dir.append("log", line("u2"));
    assert_eq!(metric(&address, "behind_bytes"), Some(dir.bytes("log").len() as f64));
    assert!(metric(&address, "behind_seconds") > Some(1.0));

    for (rotated, user) in [("log.1", "u3"), ("log.2", "u4")] {
        dir.rename("log", rotated);
        dir.write("log", line(user));
    }
    assert_eq!(metric(&address, "behind_bytes"), Some(4.0 * line("u1").len() as f64));
    mood.store(200, Ordering::Relaxed);
    assert!(eventually(|| users(&server) == "u1 u2 u3 u4"), "{}", users(&server));
    assert!(eventually(|| metric(&address, "behind_bytes") == Some(0.0)));
    daemon.stop().exits(0);
}

#[test]
fn a_receivers_file_holds_the_records_while_its_server_is_down() {
    for checkpoint in ["", "--checkpoint state"] {
        let (server, mood) = moody_server();
        let dir = Workdir::new().with("out", log_of([event("earlier")]));
        let command = format!("serve -o out -o {}/sa --time-free {checkpoint}", server.origin);
        let (daemon, address) = Daemon::listen(&dir, &command);
        send(&address, "u1");
        assert!(eventually(|| metric(&address, "delivery_retries_total") > Some(0.0)));
        assert!(metric(&address, "behind_bytes") > Some(0.0));
        drop(daemon);

        dir.rename("out", "out.1");
        let (daemon, address) = Daemon::listen(&dir, &command);
        send(&address, "u2");
        mood.store(200, Ordering::Relaxed);
        assert!(eventually(|| users(&server) == "u1 u2"), "{}", users(&server));
        send(&address, "u3");
        daemon.stop().exits(0);
        assert_eq!(users(&server), "u1 u2 u3");
        assert_eq!(words(&dir, "out", "/distinct_id"), "u2 u3");
    }
}

#[test]
fn what_a_wrong_address_has_kept_goes_to_the_right_one() {
    let (wrong, right) = (Server::new(|_| status(404)), Server::new(|_| status(200)));
    let dir = Workdir::new();
    let serve = |to: &Server| {
        Daemon::listen(&dir, &format!("serve -o out -o {}/sa --time-free", to.origin))
    };
    let (daemon, address) = serve(&wrong);
    send(&address, "u1");
    daemon.stop().says("check the path").says("not delivered yet").exits(0);
    serve(&right).0.stop().exits(0);
    assert_eq!(users(&right), "u1");
}

#[test]
fn a_delivery_counts_its_requests() {
    let server = Server::new(|request| status(if request.number == 1 { 503 } else { 200 }));
    let dir = Workdir::new().with("log", log_of(["u1", "u2", "u3"].map(event)));
    let flags = "--time-free --batch-size 1 --connections 1 --summary summary";
    dir.run(&format!("run log -o {}/sa {flags}", server.origin)).says("4 requests").exits(0);
    let summary = dir.json("summary");
    let figures = ["requests", "retries", "statuses"].map(|key| &summary[key]);
    assert_eq!(json!(figures), json!([4, 1, {"200": 3, "503": 1}]));
    assert!(summary["seconds"].as_f64().unwrap() > 0.01);
}

#[test]
fn no_rotations_and_restarts_during_one_outage_lose_a_record() {
    type Rotate = fn(&Workdir, u32);
    let shifted: Rotate = |dir, count| {
        (1..count)
            .rev()
            .for_each(|n| dir.rename(&format!("a.log.{n}"), &format!("a.log.{}", n + 1)));
        dir.rename("a.log", "a.log.1");
    };
    let dated: Rotate = |dir, count| dir.rename("a.log", &format!("a-2025010{count}.log"));
    let copied: Rotate = |dir, count| {
        dir.write(&format!("a.log.{count}"), dir.bytes("a.log"));
        dir.write("a.log", "");
    };
    for (style, rotate) in [shifted, dated, copied].into_iter().enumerate() {
        let ((server, mood), dir) = (moody_server(), Workdir::new());
        let command = format!("serve -o a.log -o {}/sa --time-free", server.origin);
        for count in 1..=3 {
            let (_daemon, address) = Daemon::listen(&dir, &command);
            send(&address, &format!("u{count}"));
            rotate(&dir, count);
        }
        let (daemon, _) = Daemon::listen(&dir, &command);
        mood.store(200, Ordering::Relaxed);
        assert!(eventually(|| server.stored().len() >= 3), "{style}: {}", users(&server));
        daemon.stop().exits(0);
        assert_eq!(users(&server), "u1 u2 u3", "{style}");
    }
}

#[test]
fn copies_that_were_made_while_a_follower_waited_are_all_read() {
    let ((server, mood), line) = (moody_server(), |user| log_of([event(user)]));
    let dir = Workdir::new().with("log", line("u1"));
    let _daemon =
        Daemon::start(&dir, &format!("run log --follow -o {}/sa --time-free", server.origin));
    assert!(eventually(|| server.requests().len() >= 6));
    for (copy, user) in [("log.1", "u2"), ("log.2", "u3")] {
        dir.write(copy, dir.bytes("log"));
        dir.write("log", line(user));
    }
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    std::fs::File::open(dir.path("log")).unwrap().set_modified(later).unwrap();
    mood.store(200, Ordering::Relaxed);
    assert!(eventually(|| users(&server) == "u1 u2 u3"), "{}", users(&server));
}

#[test]
fn only_the_buffer_is_forwarded_whatever_lies_beside_it() {
    let ((server, mood), dir) = (moody_server(), Workdir::new().with("a-2.log", ""));
    // File times move in steps.
    std::thread::sleep(std::time::Duration::from_millis(20));
    let command = format!("serve -o a.log -o a.log.gz -o {}/sa --time-free", server.origin);
    for user in ["u1", "u2"] {
        let (_daemon, address) = Daemon::listen(&dir, &command);
        send(&address, user);
        dir.append("a-2.log", log_of([event("stranger")]));
    }
    let (daemon, _) = Daemon::listen(&dir, &command);
    mood.store(200, Ordering::Relaxed);
    assert!(eventually(|| server.stored().len() >= 2));
    daemon.stop().exits(0);
    assert_eq!(users(&server), "u1 u2");
}
