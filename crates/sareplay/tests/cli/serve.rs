//! The receiver, through its socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::daemon::{Daemon, eventually};
use crate::workdir::{Workdir, gzip, repository};

#[derive(Debug)]
pub struct Answer {
    status: u16,
    head: String,
    pub body: String,
}

impl Answer {
    fn read(stream: &TcpStream) -> Answer {
        let mut stream = BufReader::new(stream);
        let head = Vec::from_iter(
            (&mut stream).lines().map(Result::unwrap).take_while(|it| !it.is_empty()),
        );
        let len = head
            .iter()
            .find_map(|it| it.strip_prefix("content-length: "))
            .map_or(0, |it| it.parse().unwrap());
        let mut body = vec![0; len];
        stream.read_exact(&mut body).unwrap();
        Answer {
            status: head[0][9..12].parse().unwrap(),
            head: head.join("\n"),
            body: String::from_utf8_lossy(&body).into(),
        }
    }

    #[track_caller]
    pub fn is(&self, status: u16, text: &str) {
        assert!(self.status == status && self.body.contains(text), "{self:?}");
    }
}

fn open(address: &str, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(bytes.as_ref()).unwrap();
    stream
}

fn request(target: &str, headers: &str, body: &str) -> String {
    format!(
        "POST {target} HTTP/1.1\r\nHost: test\r\n{headers}Content-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

pub fn post(address: &str, target: &str, headers: &str, body: &str) -> Answer {
    Answer::read(&open(address, request(target, headers, body)))
}

pub fn form(json: impl ToString) -> String {
    format!("gzip=1&data_list={}", BASE64_STANDARD.encode(gzip(json.to_string())))
}

pub fn event(user: &str) -> Value {
    json!({"type": "track", "event": "View", "distinct_id": user, "time": 1735660800000_u64, "properties": {}})
}

/// What a record has of its own. `relay.rs` tests the rest.
fn without_request(mut record: Value) -> Value {
    let fields = record.as_object_mut().unwrap();
    if let Some(own_time) = fields.remove("otime") {
        fields["time"] = own_time;
    }
    fields.retain(|key, _| key != "project" && key != "_flush_time");
    let properties = fields.get_mut("properties").and_then(Value::as_object_mut);
    properties.into_iter().for_each(|it| it.retain(|key, _| key != "$ip" && key != "$user_agent"));
    record
}

#[test]
fn every_real_request_gives_its_records() {
    let (dir, folder) = (Workdir::new(), repository().join("fixtures/http"));
    let (daemon, address) =
        Daemon::listen(&dir, "serve -o out --token demo_token --now 2027-01-02T08:00:00Z");
    let (mut stored, mut tried, mut count) = (Vec::new(), Vec::new(), 0);
    for entry in std::fs::read_dir(&folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let Some(stem) = name.strip_suffix(".decoded.json") else { continue };
        let [mut sent, decoded] = [format!("{stem}.http"), name.clone()]
            .map(|it| std::fs::read_to_string(folder.join(it)).unwrap());
        if sent.starts_with("OPTIONS") {
            let answer = Answer::read(&open(&address, &sent));
            assert!(
                answer.status == 204 && answer.head.contains("allow-origin: http://shop.example"),
                "{answer:?}"
            );
            sent = sent.replacen("OPTIONS", "GET", 1);
        }
        Answer::read(&open(&address, &sent)).is(200, "");
        let records = match serde_json::from_str(&decoded).unwrap() {
            Value::Array(records) => records,
            record => vec![record],
        };
        if sent.to_lowercase().contains("\ndry-run: true") { &mut tried } else { &mut stored }
            .extend(records);
        let written = Vec::from_iter(dir.json_lines("out").into_iter().map(without_request));
        assert_eq!(written, Vec::from_iter(stored.iter().cloned().map(without_request)), "{stem}");
        count += 1;
    }
    let told = daemon.stop().exits(0);
    let told = Vec::from_iter(
        told.lines()
            .filter_map(|it| serde_json::from_str::<Value>(it.strip_prefix("  out ")?).ok()),
    );
    let told = Vec::from_iter(told.into_iter().map(without_request));
    assert!(count == 13 && !tried.is_empty());
    assert!(tried.into_iter().all(|record| told.contains(&without_request(record))));
}

#[test]
fn debug_answers_with_the_code_and_a_dry_run_leaves_no_trace() {
    let chain = "[[stage]]\nuse = 'dedupe'\nkey = ['distinct_id']\n[[stage]]\nuse = 'set'\nfields.seen = true\ntimeout = 3600";
    let dir = Workdir::new().with("chain", chain);
    let (daemon, address) =
        Daemon::listen(&dir, "serve -o out --chain chain --now 2025-01-01T00:00:00Z");
    let dry =
        |record: Value| post(&address, "/debug?project=shop", "Dry-Run: true\r\n", &form(record));
    dry(event("a")).is(200, "");
    dry(json!({"type": "track", "event": "View", "time": 1735660800000_u64}))
        .is(400, r#""type":"DISTINCT_ID_IS_NULL""#);
    post(&address, "/sa", "X-Forwarded-For: 203.0.113.7\r\n", &form(event("a"))).is(200, "");
    dry(event("a")).is(200, "");
    assert_eq!(dir.column("out", "/properties/$ip"), r#"["203.0.113.7"]"#);
    let told = daemon.stop().says("1 read").exits(0);
    for text in [
        "received:1 (dry run)\n  in   {",
        "\"project\":\"shop\"",
        "+  seen  true  set",
        "rejected by check: DISTINCT",
        "dropped by dedupe",
    ] {
        assert!(told.contains(text), "{told}");
    }
    assert_eq!(dir.names(), ["chain", "out"]);
}

#[test]
fn a_bad_request_is_told_why() {
    let dir = Workdir::new();
    let (daemon, address) = Daemon::listen(&dir, "serve -o out --token secret --summary s");
    let stalled =
        open(&address, "POST /sa?token=secret HTTP/1.1\r\nContent-Length: 99\r\n\r\ndata=");
    let send = |body: &str| post(&address, "/debug?token=secret", "", body);
    send("data=!").is(400, "not base64");
    send("gzip=1&data=e30=").is(400, "not gzip");
    send(&form("[{},{]")).is(400, "INVALID_JSON");
    send(&form("[{},7]")).is(400, "JSON object");
    send("").is(400, "NO_DATA");
    send(&format!("gzip=1&data={}", BASE64_STANDARD.encode(gzip(vec![b' '; 1 << 20]).repeat(65))))
        .is(413, "64 MB");
    Answer::read(&open(
        &address,
        "POST /sa?token=secret HTTP/1.1\r\nContent-Length: 9000000\r\n\r\n",
    ))
    .is(413, "8 MB");
    post(&address, "/sa?token=secrets", "", &form("{}")).is(403, "token");
    post(&address, "/other", "", "").is(404, "/sa");
    Answer::read(&stalled).is(408, "slowly");
    post(&address, "/sa?token=secret", "", "").is(400, "NO_DATA");
    Answer::read(&open(&address, "nonsense\r\n\r\n")).is(400, "");
    let ran = daemon.stop().says("refused a request from 127.0.0.1: 403 INVALID_IMPORT_TOKEN");
    assert!(!ran.stderr.contains("secret"), "{ran:?}");
    ran.says("requests refused: 12 (7 with 400, 1 with 403, ").exits(0);
    assert_eq!(
        dir.json("s")["refused_requests"],
        json!({"400": 7, "403": 1, "404": 1, "408": 1, "413": 2})
    );
    assert_eq!(dir.read("out"), "");
}

#[test]
fn what_was_acknowledged_outlives_a_kill_and_a_stop_drains() {
    let dir = Workdir::new();
    let (daemon, address) = Daemon::listen(&dir, "serve -o out");
    post(&address, "/sa", "", &form(json!([{"n": 1}, {"n": 2}]))).is(200, "");
    drop(daemon);

    let ((daemon, address), body) = (Daemon::listen(&dir, "serve -o out"), form(json!({"n": 3})));
    let whole = request("/sa", "Expect: 100-continue\r\n", &body);
    let mut begun = open(&address, whole.strip_suffix(&body).unwrap());
    Answer::read(&begun).is(100, "");
    daemon.terminate();
    std::thread::sleep(std::time::Duration::from_millis(300));
    begun.write_all(body.as_bytes()).unwrap();
    Answer::read(&begun).is(200, "");
    drop(daemon);
    assert_eq!(dir.column("out", "/n"), "[1,2,3]");
}

#[test]
fn a_receiver_that_cannot_keep_up_says_so() {
    let dir = Workdir::new();
    // Nobody reads its standard output, so the chain is held up once that pipe is full.
    let (_daemon, address) = Daemon::listen(&dir, "serve -o out --threads 1");
    let _held = open(&address, request("/debug", "", &form(json!({"text": "x".repeat(200_000)}))));
    assert!(eventually(|| dir.path("out.rejects.jsonl").exists()));
    post(&address, "/sa", "", &form("{}")).is(503, "again later");
}

#[test]
fn the_vendors_live_trial_prints_both_sides() {
    let command = "preprocessor run_with_real_time_data -c SamplePreProcessor --when_exception_use_original NO";
    let record = r#"{"properties":{"product_name":"苹果"}}"#;
    let dir = Workdir::new().with("logs/a", format!("{record}\nbad\n"));
    let (listening, address) = Daemon::listen(&dir, command);
    post(&address, "/sa", "", &form(record)).is(200, "");
    let following = Daemon::start(&dir, &format!("{command} --follow logs --rejects bad"));
    assert!(eventually(|| dir.path("bad").exists()));
    for told in [listening.stop().exits(0), following.stop().exits(1)] {
        assert!(
            told.contains(&format!("  in   {record}\n  out  ")) && told.contains("水果"),
            "{told}"
        );
    }
}

#[test]
fn a_bad_record_does_not_cost_its_batch() {
    let dir = Workdir::new();
    let (daemon, address) = Daemon::listen(&dir, "serve -o out");
    let send = |json: &[u8]| {
        let body = format!("gzip=1&data_list={}", BASE64_STANDARD.encode(gzip(json)));
        post(&address, "/sa", "", &body).is(200, "");
    };
    send(br#"[{"n":1,"s":"],\"{"},{"n":NaN},7,{"n":2}]"#);
    send(b"[\n {\"n\":\n-Infinity},\n {\"s\":\"\xB1\"},\n {\"n\":\n3}, {\"n\":");
    let ran = daemon.stop().says("rejected received:").says("JSON has no NaN").says("5 rejected");
    ran.exits(1);
    assert_eq!(dir.column("out", "/n"), "[1,2,3]");
    dir.write("mended", dir.read("out.rejects.jsonl").replace(":NaN", ":4"));
    assert_eq!(dir.run("run mended --rejects r").exits(1), "{\"n\":4}\n");
}

#[test]
fn a_request_that_cannot_be_decoded_is_kept_without_its_secrets() {
    let dir = Workdir::new();
    let (daemon, address) = Daemon::listen(&dir, "serve -o out");
    let send =
        |body: &str| post(&address, "/sa?project=shop&token=hush", "Cookie: id=hush\r\n", body);
    let good = BASE64_STANDARD.encode(event("u").to_string());
    let bodies = [
        (format!("data=!{good}"), "not base64"),
        ("gzip=1&data=e30=".to_owned(), "not gzip"),
        ("gzip=9&data_list=%5B%7B%22ekey%22%3A1%7D%5D".to_owned(), "encrypted"),
        ("data_list=%5B%7B%22ekey%22%3A1%7D%5D&gzip=13".to_owned(), "encrypted"),
        (event("u").to_string(), "neither data nor data_list"),
    ];
    bodies.iter().for_each(|(body, _)| send(body).is(200, ""));
    daemon.stop().exits(1);
    let rejects = dir.json_lines("out.rejects.jsonl");
    for (reject, (_, reason)) in rejects.iter().zip(&bodies) {
        assert!(reject["reason"].as_str().unwrap().contains(reason), "{reject}");
    }
    assert!(rejects.len() == 5 && !dir.read("out.rejects.jsonl").contains("hush"));

    dir.write("mended", dir.read("out.rejects.jsonl").replace("data=!", "data="));
    dir.run("run mended -o again").says("4 rejected").exits(1);
    assert_eq!(dir.json("again")["project"], "shop");
}

#[test]
fn what_cannot_be_decoded_does_not_fill_the_disk() {
    let dir = Workdir::new();
    let (_daemon, address) = Daemon::listen(&dir, "serve -o out");
    let junk = format!("gzip=9&data={}", "x".repeat(7_000_000));
    let statuses = [(); 4].map(|()| post(&address, "/sa", "", &junk).status);
    assert_eq!(statuses, [200, 200, 200, 503]);
    post(&address, "/sa", "", &form(event("u"))).is(200, "");
}

#[test]
fn a_hangup_ends_neither_a_receiver_nor_a_follower() {
    let dir = Workdir::new().with("logs/a", "{}\n");
    let (receiver, address) = Daemon::listen(&dir, "serve -o received");
    let follower = Daemon::start(&dir, "run logs --follow -o followed");
    assert!(eventually(|| dir.path("followed").exists()));
    receiver.hang_up();
    follower.hang_up();
    std::thread::sleep(std::time::Duration::from_millis(500));
    post(&address, "/sa", "", &form("{}")).is(200, "");
    dir.append("logs/a", "bad\n{}\n");
    assert!(eventually(|| dir.read("followed") == "{}\n{}\n"));
    follower.stop().says("rejected logs/a:2: invalid JSON").exits(1);
}
