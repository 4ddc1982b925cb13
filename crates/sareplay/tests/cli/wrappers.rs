//! Logs of containers, shippers and loggers.

use serde_json::json;

const TIME: &str = "2025-01-01T00:00:00.123456789Z";

/// Every seventh is long enough to be split.
fn log(len: usize) -> String {
    let record = |n: usize| {
        let text = "北京 \"x\" \\ <b> ".repeat(if n % 7 == 3 { 2_000 } else { 1 });
        json!({"type": "track", "distinct_id": format!("u{n}"), "properties": {"text": text}})
    };
    crate::workdir::log_of((0..len).map(record))
}

fn docker_line(stream: &str, text: &str) -> String {
    let text = json!(text).to_string().replace('<', r"\u003c");
    format!("{{\"log\":{text},\"stream\":\"{stream}\",\"time\":\"{TIME}\"}}\n")
}

/// `between` comes between the pieces of a line.
pub fn docker(log: &str, between: &str) -> String {
    let pieces = |mut line: &str| {
        let mut pieces = Vec::new();
        while !line.is_empty() {
            let (piece, rest) = line.split_at(line.floor_char_boundary(16 << 10));
            pieces.push(docker_line("stdout", piece));
            line = rest;
        }
        pieces.join(between)
    };
    log.split_inclusive('\n').map(pieces).collect()
}

/// Its pieces end within characters.
fn cri(log: &str) -> Vec<u8> {
    let mut out = Vec::new();
    for line in log.lines() {
        let pieces = Vec::from_iter(line.as_bytes().chunks(16 << 10));
        for (index, piece) in pieces.iter().enumerate() {
            let tag = if index + 1 == pieces.len() { 'F' } else { 'P' };
            out.extend([format!("{TIME} stdout {tag} ").as_bytes(), piece, b"\n"].concat());
        }
    }
    out
}

fn filebeat(log: &str) -> String {
    let wrap = |line| json!({"@timestamp": TIME, "log": {"offset": 0}, "message": line});
    crate::workdir::log_of(log.lines().map(wrap))
}

fn log4j(log: &str) -> String {
    log.lines().map(|line| format!("[main] INFO {{traceId=7}} Tracker - {line}\n")).collect()
}

#[test]
fn a_wrapped_log_reads_as_the_plain_one() {
    let plain = log(200);
    let respelt =
        docker(&plain, "").replace(r#"","stream":"#, r#"", "attrs": {"a":"b"}, "stream": "#);
    for (wrapped, flags) in [
        (docker(&plain, "").into_bytes(), ""),
        (format!("\u{FEFF}{}", docker(&plain, "").replace('\n', "\r\n")).into(), ""),
        (docker(&plain, &docker_line("stderr", "\n")).into(), ""),
        (respelt.into(), ""),
        (cri(&plain), ""),
        (filebeat(&plain).into(), "--unwrap message"),
        (format!("\u{FEFF}{}", filebeat(&plain)).into(), "--unwrap message"),
        (
            plain
                .lines()
                .map(|it| format!("{{\"a\":{{\"b\":{it}}}}}\n"))
                .collect::<String>()
                .into(),
            "--unwrap a.b",
        ),
        (log4j(&plain).into(), "--strip-prefix"),
        (docker(&log4j(&plain), "").into(), "--strip-prefix"),
        (filebeat(&log4j(&plain)).into(), "--unwrap message --strip-prefix"),
        (plain.clone().into(), "--unwrap message --strip-prefix"),
    ] {
        let dir = super::workdir().with("log", &wrapped).with("plain", &plain);
        let start = String::from_utf8_lossy(&wrapped[..80]);
        assert!(dir.run(&format!("run log {flags}")).exits(0) == plain, "{start}");
        assert!(dir.feed(&format!("run - {flags}"), &wrapped).exits(0) == plain, "{start}");
        assert!(dir.run(&format!("run log {flags} --follow --limit 200")).exits(0) == plain);
        let shard = |n| dir.run(&format!("run log {flags} --shard {n}/7")).exits(0);
        assert!(String::from_iter((1..=7).map(shard)) == plain, "{start} in shards");
        dir.run(&format!("diff log plain {flags}")).says("200 same").exits(0);
    }
}

#[test]
fn records_keep_the_lines_that_they_start_on() {
    let lines = [
        "{\"n\":0}\n".to_owned(),
        docker_line("stdout", "{\"n\":"),
        docker_line("stderr", "Starting up\n"),
        docker_line("stdout", "1}\n"),
        docker_line("stdout", "{\n"),
        docker_line("stdout", "  \"n\": 2\n"),
        docker_line("stdout", "}\n"),
        docker_line("stdout", "{\"n\":\"\u{FFFD}"),
        docker_line("stdout", "\u{FFFD}\u{FFFD}\"}\n"),
        docker_line("stdout", "{\"n\":\"cut"),
    ];
    let dir = super::workdir().with("log", lines.concat());
    assert_eq!(dir.run("run log --rejects r").exits(1), "{\"n\":0}\n{\"n\":1}\n{\"n\":2}\n");
    assert_eq!(dir.column("r", "/line"), "[3,8,10]");
    assert_eq!(dir.json_lines("r")[0]["raw"], "Starting up");
    assert!(dir.column("r", "/reason").contains("within a character"));
}

#[test]
fn a_log_that_needs_a_flag_names_it_and_its_rejects_take_it() {
    let plain = log(3);
    for (wrapped, flag) in [
        (filebeat(&plain), "--unwrap message"),
        (log4j(&plain), "--strip-prefix"),
        (filebeat(&log4j(&plain)), "--unwrap message --strip-prefix"),
    ] {
        let dir = super::workdir().with("log", wrapped);
        assert_eq!(dir.run("run log --rejects r").says(&format!("give {flag}")).exits(1), "");
        assert_eq!(dir.run(&format!("run r {flag}")).exits(0), plain);
    }
    let dir = super::workdir().with("log", filebeat(&plain));
    dir.run("run log --unwrap msg --rejects r").says("no text in `msg`").exits(1);
    dir.run("run r --unwrap msg --rejects again").says("3 rejected").exits(1);
    assert_eq!(dir.run("run again --unwrap message").exits(0), plain);
}

#[test]
fn a_record_that_only_looks_like_a_wrapper_is_kept() {
    let inner = log(1);
    let records = crate::workdir::log_of([
        json!({"distinct_id": "u", "message": inner}),
        json!({"properties": {"message": inner}}),
        json!({"log": "a\n", "stream": "stdout", "time": TIME, "type": "track"}),
    ]);
    assert_eq!(super::workdir().with("log", &records).run("run log").exits(0), records);
}

#[test]
fn an_array_of_wrapped_lines_is_no_array_of_records() {
    let line = docker_line("stdout", "{\"type\":\"track\",\"distinct_id\":\"u1\"}\n");
    let dir = crate::workdir::Workdir::new().with("log", format!("[{}]", line.trim()));
    assert_eq!(dir.run("run log").says("holds wrapped records").exits(1), "");
}
