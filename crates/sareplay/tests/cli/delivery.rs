use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::server::{Reply, Server, status};
use crate::workdir::{Ran, Workdir};

const NOW: &str = "--now 2025-01-02T00:00:00Z";

/// Events of users who are anonymous until every 97th record signs one up.
fn log(len: usize) -> Workdir {
    let record = |n: usize| {
        let (user, properties) = (n * 7 % 211, json!({"n": n, "user": n * 7 % 211}));
        let mut record = json!({"type": "track", "event": "View", "time": 1_735_700_000_000_u64, "properties": properties});
        record["distinct_id"] = json!(format!("login{user}"));
        if n.is_multiple_of(97) {
            (record["type"], record["original_id"]) =
                (json!("track_signup"), json!(format!("anonymous{user}")));
        } else if n.is_multiple_of(2) {
            record["distinct_id"] = json!(format!("anonymous{user}"));
        }
        format!("{record}\n")
    };
    Workdir::new().with("in", String::from_iter((0..len).map(record)))
}

fn number(record: &Value) -> u64 {
    record["properties"]["n"].as_u64().unwrap()
}

#[track_caller]
fn assert_once_each_and_in_order(stored: &[Value], numbers: impl Iterator<Item = u64>) {
    let mut found = Vec::from_iter(stored.iter().map(number));
    found.sort();
    assert!(found.iter().copied().eq(numbers), "{} records arrived", found.len());
    let mut latest = BTreeMap::new();
    for record in stored {
        for id in ["distinct_id", "original_id"].iter().filter_map(|key| record[key].as_str()) {
            assert!(latest.insert(id, number(record)) <= Some(number(record)), "{record}");
        }
    }
}

pub fn resuming(ran: &Ran) -> String {
    let command = ran.stderr.lines().find(|line| line.contains(" --resume ")).expect(&ran.stderr);
    command.trim().split_once(' ').unwrap().1.to_owned()
}

#[test]
fn batches_share_a_few_connections() {
    let server = Server::new(|_| status(200));
    log(6000)
        .run(&format!("run in {NOW} -o {}/sa?project=shop", server.origin))
        .says("6,000 written")
        .exits(0);
    assert_once_each_and_in_order(&server.stored(), 0..6000);
    let requests = server.requests();
    assert!(requests.iter().all(|it| it.line == "POST /sa?project=shop" && it.records.len() <= 50));
    assert_eq!(requests[0].headers["content-type"], "application/x-www-form-urlencoded");
    let connections = BTreeSet::from_iter(requests.iter().map(|it| it.connection)).len();
    assert!(
        (2..=4).contains(&connections) && requests.len() < 140,
        "{connections} {}",
        requests.len()
    );
}

#[test]
fn nothing_is_lost_to_a_server_that_fails_stalls_and_drops() {
    let server = Server::new(|request| match request.number % 30 {
        3 => status(503),
        9 => Reply::Drop,
        15 => Reply::Stall,
        21 => status(429),
        _ => status(200),
    });
    log(3000)
        .run(&format!("run in {NOW} --timeout 2 -o {}/sa", server.origin))
        .says("trying again")
        .exits(0);
    assert_once_each_and_in_order(&server.stored(), 0..3000);
}

#[test]
fn a_stopped_delivery_resumes_with_nothing_twice() {
    let server = Server::new(|request| status(if request.number % 37 == 36 { 500 } else { 200 }));
    let dir = log(6000);
    dir.write("in", dir.read("in").replace(r#""n":5"#, r#""bad name":1,"n":5"#));
    let (mut command, mut written, mut runs) =
        (format!("run in {NOW} --retries 0 --summary s -o {}/sa?token=hush", server.origin), 0, 0);
    loop {
        let ran = dir.run(&command);
        (written, runs) = (written + dir.json("s")["written"].as_u64().unwrap(), runs + 1);
        assert!(written == server.stored().len() as u64 && !ran.stderr.contains("hush"), "{ran:?}");
        if ran.status != 2 {
            break;
        }
        command = resuming(&ran).replace("***", "hush");
        if command.contains('~') {
            dir.write("other", dir.read("in").split_once('\n').unwrap().1);
            dir.run(&command.replace("run in", "run other")).says("another input").exits(2);
        }
    }
    let is_bad = |n: &u64| n.to_string().starts_with('5');
    assert_once_each_and_in_order(&server.stored(), (0..6000).filter(|n| !is_bad(n)));
    let rejects = dir.names().into_iter().filter(|name| name.ends_with(".rejects.jsonl"));
    assert_eq!(
        rejects.map(|name| dir.json_lines(&name).len()).sum::<usize>(),
        (0..6000).filter(is_bad).count()
    );
    assert!(runs > 2);
}

#[test]
fn an_answer_that_would_not_change_is_not_tried_again() {
    for (code, says) in
        [(404, "usually /sa"), (302, "redirects are not followed"), (400, "answered 400")]
    {
        let server = Server::new(move |request| Reply::Status(code, request.line.clone()));
        let ran = log(5).run(&format!("run in {NOW} -o {}/x?token=hush", server.origin)).says(says);
        assert!(
            ran.status == 2 && server.requests().len() == 1 && !ran.stderr.contains("hush"),
            "{ran:?}"
        );
    }
}

#[test]
fn what_the_server_would_discard_or_move_is_dealt_with() {
    let event = r#"{"type":"track","event":"View","distinct_id":"u","time":1735700000000"#;
    let old = event.replace("17357", "16357");
    let dir = Workdir::new()
        .with("in", format!("{event},\"_flush_time\":1,\"la\":{{}}}}\n{{\"payload\":{old}}}}}\n"));
    let server = Server::new(|_| status(200));
    let command = format!("run in {NOW} -o {}/sa --diff --rejects r", server.origin);
    let diff = dir.run(&command).says("EXPIRED_RECORD").says("--time-free").exits(1);
    assert!(
        diff.lines().any(|line| line.contains("_flush_time") && line.contains("deliver")),
        "{diff}"
    );
    assert_eq!(server.stored(), [serde_json::from_str::<Value>(&format!("{event}}}")).unwrap()]);

    dir.run(&format!("run r {NOW} -o {}/sa --time-free", server.origin)).exits(0);
    assert_eq!(server.stored()[1]["time_free"], true);
    dir.run(&format!("{command} --no-check")).says("2 written").exits(0);
    dir.run("run in --time-free -o out").says("need a server's URL").exits(2);
}

#[test]
fn a_dry_run_stores_nothing() {
    let server = Server::new(|request| match number(&request.records[0]) {
        1 => Reply::Status(400, r#"{"type":"UNDEFINED_EVENT"}"#.to_owned()),
        _ => status(200),
    });
    let dir = log(3);
    dir.run(&format!("run in --debug --rejects r -o {}/x/sa?project=p", server.origin))
        .says("2 valid")
        .exits(1);
    assert!(
        server
            .requests()
            .iter()
            .all(|it| it.line == "POST /x/debug?project=p" && it.headers["dry-run"] == "true")
    );
    assert!(dir.json("r")["line"] == 2 && dir.read("r").contains("UNDEFINED_EVENT"));
    let down = Server::new(|_| status(502));
    dir.run(&format!("run in --debug --retries 0 -o {}/sa", down.origin)).says("502").exits(2);
}

#[test]
fn certificates_are_verified() {
    let [(right, right_pem), (wrong, wrong_pem)] =
        ["127.0.0.1", "other.example"].map(Server::with_tls);
    let dir = log(2).with("right.pem", right_pem).with("wrong.pem", wrong_pem);
    let run =
        |server: &Server, flags| dir.run(&format!("run in {NOW} -o {}/sa {flags}", server.origin));
    run(&right, "").says("--ca-file").exits(2);
    run(&wrong, "--ca-file wrong.pem").says("certificate").exits(2);
    run(&right, "--ca-file in").says("no certificate").exits(2);
    assert!(right.stored().is_empty() && wrong.stored().is_empty());
    run(&right, "--ca-file right.pem").exits(0);
    run(&wrong, "--insecure").exits(0);
    assert_eq!([right.stored().len(), wrong.stored().len()], [2, 2]);
}

#[test]
fn rates_hold_a_run_back() {
    for flags in ["--max-records 400", "--max-bytes 3000"] {
        let (server, started) = (Server::new(|_| status(200)), Instant::now());
        log(200).run(&format!("run in {NOW} -o {}/sa {flags}", server.origin)).exits(0);
        assert!(started.elapsed().as_millis() > 400, "{flags}");
    }
}

#[test]
fn any_success_is_one() {
    for code in [201, 202, 204] {
        let server = Server::new(move |_| status(code));
        log(5).run(&format!("run in {NOW} -o {}/sa", server.origin)).says("5 written").exits(0);
        log(5).run(&format!("run in --debug -o {}/sa", server.origin)).says("5 valid").exits(0);
    }
}

#[test]
fn a_server_is_left_alone_for_as_long_as_it_asks() {
    let date = "Date: Wed, 01 Jan 2025 00:00:00 GMT\r\nRetry-After: Wed, 01 Jan 2025 00:00:01 GMT";
    for header in ["Retry-After: 1", date] {
        let server = Server::new(move |request| match request.number {
            0 => Reply::Header(429, header.to_owned()),
            _ => status(200),
        });
        log(5).run(&format!("run in {NOW} -o {}/sa", server.origin)).exits(0);
        let requests = server.requests();
        assert!(requests[1].arrived - requests[0].arrived >= Duration::from_secs(1), "{header}");
    }
    let down = Server::new(|_| Reply::Header(503, "Retry-After: 86400".to_owned()));
    log(5).run(&format!("run in {NOW} -o {}/sa", down.origin)).says("a wait of 86400s").exits(2);
}

#[test]
fn pauses_are_not_all_alike() {
    let server = Server::new(|request| status(if request.number % 2 == 0 { 503 } else { 200 }));
    let ran =
        log(4).run(&format!("run in {NOW} --batch-size 1 --connections 1 -o {}/sa", server.origin));
    let pauses = ran.stderr.lines().filter_map(|line| line.split_once("trying again in "));
    assert!(BTreeSet::from_iter(pauses.map(|(_, pause)| pause)).len() > 1, "{ran:?}");
}

/// Each file is a chunk of its own, and only the first has the links.
#[test]
fn a_persons_records_keep_their_order_long_after_the_link() {
    let record = |n: usize, id: String, mut more: Value| {
        let event = json!({"type": "track", "event": "View", "distinct_id": id, "time": 1_735_700_000_000_u64});
        for (key, value) in event.as_object().unwrap() {
            more.as_object_mut().unwrap().entry(key).or_insert(value.clone());
        }
        more["properties"] = json!({"n": n});
        format!("{more}\n")
    };
    let link = |user: usize| match user % 3 {
        0 => json!({"type": "track_signup", "original_id": format!("a{user}")}),
        1 => json!({"identities": {"$identity_cookie_id": format!("a{user}")}}),
        _ => json!({"anonymous_id": format!("a{user}")}),
    };
    let later = |n: usize| record(n, format!("{}{}", ["a", "u"][n / 21 % 2], n % 21), json!({}));
    let dir = Workdir::new()
        .with("logs/1", String::from_iter((0..21).map(|n| record(n, format!("u{n}"), link(n)))))
        .with("logs/2", String::from_iter((21..600).map(later)));
    for (flags, first) in [("", 0), ("--resume 21", 21)] {
        let server = Server::slow(Duration::from_millis(20));
        dir.run(&format!("run logs {NOW} --batch-size 7 {flags} -o {}/sa", server.origin)).exits(0);
        let arrived = Vec::from_iter(server.stored().iter().map(number));
        assert!(arrived.len() == 600 - first && !arrived.is_sorted());
        for user in 0..21 {
            assert!(arrived.iter().filter(|&n| n % 21 == user).is_sorted(), "{flags}: {user}");
        }
    }
}

#[test]
fn a_record_does_not_slip_into_its_old_project() {
    let record = |more: &str| {
        format!(r#"{{"type":"profile_set","distinct_id":"u","time":1735700000000{more}}}"#) + "\n"
    };
    let projects =
        [r#","project":"shop","token":"t""#, r#","project":"test""#, r#","project":"""#, ""];
    let dir = Workdir::new()
        .with("logs/in", String::from_iter(projects.map(record)))
        .with("set", "[[stage]]\nuse = 'set'\nfields.project = 'copy'")
        .with("conf", "path=logs\npattern=*\nproject=shop");
    for (words, query, sent) in [
        ("logs", "?project=test", json!(["test", "", null])),
        ("logs --no-check", "?project=test", json!(["test", "", null])),
        ("--logagent conf", "?project=test", json!([])),
        ("logs", "", json!(["shop", "test", "", null])),
        ("logs --keep-project", "?project=test", json!(["shop", "test", "", null])),
        ("logs --to-project test", "?project=test", json!(["test", "test", "test", "test"])),
        ("logs --chain set", "?project=test", json!(["copy", "copy", "copy", "copy"])),
    ] {
        let server = Server::new(|_| status(200));
        let ran = dir.run(&format!("run {words} {NOW} --rejects r -o {}/sa{query}", server.origin));
        let stored = server.stored();
        assert_eq!(
            Value::from_iter(stored.iter().map(|it| it["project"].clone())),
            sent,
            "{words}"
        );
        if stored.len() < 4 {
            ran.says("--to-project test").says("--keep-project").exits(1);
        } else {
            assert_eq!(stored[0]["token"].is_null(), words.contains("--to-project"));
        }
    }
}

/// Each file is a chunk of its own. The first request is answered only once its time is up.
#[test]
fn connections_go_on_to_the_next_chunk_while_one_waits() {
    let server =
        Server::new(|request| if request.number == 0 { Reply::Stall } else { status(200) });
    let dir = log(0);
    for file in 0..2 {
        let record = |n| json!({"type": "profile_set", "distinct_id": format!("u{}", n % 400), "properties": {"n": n}});
        dir.write(
            &format!("logs/{file}"),
            String::from_iter((800 * file..800 * (file + 1)).map(|n| format!("{}\n", record(n)))),
        );
    }
    dir.run(&format!("run logs {NOW} --timeout 2 -o {}/sa", server.origin)).exits(0);
    assert_once_each_and_in_order(&server.stored(), 0..1600);
    let requests = server.requests();
    let retry = requests.iter().rposition(|it| it.body == requests[0].body).unwrap();
    let early = requests[..retry].iter().flat_map(|it| &it.records).filter(|it| number(it) >= 800);
    assert!(early.count() > 400);
}

#[test]
fn a_link_in_the_next_chunk_waits_for_both_of_its_ids() {
    let record = |n: usize, kind, id: String, original: Option<String>| {
        let properties = json!({"n": n, "user": n % 100});
        let record = json!({"type": kind, "event": "View", "distinct_id": id, "original_id": original, "time": 1_735_700_000_000_u64, "properties": properties});
        format!("{record}\n")
    };
    let dir = Workdir::new();
    for file in 0..20 {
        let id = |n: usize, file| format!("{file}-{}", n % 100);
        let signups = (200 * file..200 * file + 100)
            .map(|n| record(n, "track_signup", id(n, file + 1), Some(id(n, file))));
        let events =
            (200 * file + 100..200 * file + 200).map(|n| record(n, "track", id(n, file + 1), None));
        dir.write(&format!("logs/{file:02}"), String::from_iter(signups.chain(events)));
    }
    let server = Server::slow(Duration::from_millis(10));
    dir.run(&format!("run logs {NOW} --batch-size 20 -o {}/sa", server.origin)).exits(0);
    assert_once_each_and_in_order(&server.stored(), 0..4000);
}

#[test]
fn a_run_that_ends_early_still_waits_for_its_last_answers() {
    let dir = log(3000).with("rows.csv", "uid,n\nu1,1\n,2\nu3,3\n");
    for limit in [1, 5, 50, 2000] {
        let server = Server::new(|_| status(403));
        let command = format!("run in {NOW} --limit {limit} --summary s -o {}/sa", server.origin);
        dir.run(&command).says("the server acknowledged 0 records").exits(2);
        assert_eq!(dir.json("s")["written"], 0);
    }
    let server = Server::new(|_| status(403));
    let import = "import csv_profile -f rows.csv -df uid --quit_on_error";
    dir.run(&format!("{import} --url {}/sa", server.origin)).says("403").exits(2);
}
