//! What a checkpoint notices, and what it keeps whole.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::access_log;
use crate::daemon::{Daemon, eventually};
use crate::serve::{form, post};
use crate::server::{Reply, Server, status};
use crate::workdir::{Workdir, gzip};

/// Stops a run at a record whose `stop` is no object.
const BRAKE: &str =
    "[[stage]]\nuse = 'set'\nname = 'brake'\non_error = 'stop'\nfields.'stop.passed' = true\n";
const DEDUPE: &str = "[[stage]]\nuse = 'dedupe'\nkey = ['user']\n";
const OFTEN: &str = "--checkpoint-every 1e-9";

fn lines(numbers: std::ops::Range<u32>) -> String {
    let line = |n| match n % 10 {
        3 => format!("broken {n}\n"),
        _ => format!(
            "{{\"n\":{n},\"user\":{},\"event\":\"e{}\",\"_track_id\":{}}}\n",
            n % 25,
            n % 3,
            n % 25
        ),
    };
    String::from_iter(numbers.map(line))
}

/// Logs whose run stops at the second file until that is [mended](mend).
fn logs() -> Workdir {
    let dir = Workdir::new().with("logs/1", lines(0..20)).with("logs/2", "{\"stop\":1}\n");
    dir.with("chain.toml", format!("{BRAKE}{DEDUPE}"))
}

fn mend(dir: &Workdir) {
    dir.write("logs/2", lines(20..40));
}

#[test]
fn two_checkpoints_for_one_output_do_not_mix() {
    let dir = logs().with("other.toml", BRAKE);
    let run = |chain, state| {
        dir.run(&format!("run logs --chain {chain} -o out --checkpoint {state} {OFTEN}"))
    };
    run("chain.toml", "a").says("goes on from the checkpoint").exits(2);
    dir.write("other.toml", BRAKE.replace("true", "1234"));
    run("other.toml", "b").exits(2);
    mend(&dir);
    for (chain, state) in [("chain.toml", "a"), ("other.toml", "b")] {
        run(chain, state).exits(1);
        dir.run(&format!("run logs --chain {chain} -o unbroken")).exits(1);
        assert_eq!(dir.read("out"), dir.read("unbroken"));
        assert_eq!(dir.read("out.rejects.jsonl"), dir.read("unbroken.rejects.jsonl"));
    }
}

#[test]
fn a_stopped_run_leaves_the_old_output_and_its_rejects() {
    let dir = logs();
    dir.run("run logs/1 --limit 5 -o out").exits(1);
    let results = || [dir.read("out"), dir.read("out.rejects.jsonl")];
    let old = results();
    dir.run(&format!("run logs --chain chain.toml -o out --checkpoint state {OFTEN}")).exits(2);
    assert_eq!(results(), old);
}

#[test]
fn what_changes_the_result_is_noticed_and_nothing_else() {
    let lookup = "[[stage]]\nuse = 'lookup'\nfile = 'users.csv'\nfrom = 'user'\ncolumn = 'id'";
    let dir = logs()
        .with("chain.toml", format!("{BRAKE}{lookup}"))
        .with("users.csv", "id,tier\n1,gold\n");
    let run = |flags: &str| {
        dir.run(&format!("run --chain chain.toml -o out --checkpoint state {OFTEN} {flags}"))
    };
    run("logs").exits(2);
    mend(&dir);
    for (flags, what) in [
        ("--timezone UTC", "another --timezone"),
        ("--now 2025-01-01T00:00:00Z", "another --now"),
        ("--request ip=192.0.2.1", "another --request"),
        ("--encoding gbk", "another way of reading"),
        ("--since 2020-01-01", "another chain (in `time`"),
        ("--diff", "another report"),
    ] {
        run(&format!("logs {flags}")).says(what).says("--accept-changes").exits(2);
    }
    dir.write("users.csv", "id,tier\n1,tin\n");
    run("logs").says("another chain (in `lookup`").exits(2);
    dir.write("users.csv", "id,tier\n1,gold\n");
    dir.rename("logs", "moved");
    run("moved --threads 3 --mmap --summary summary").says("40 read").exits(1);

    dir.write("rows.csv", "id,n\nu1,1\nu2,2\n");
    let import = |flags| {
        dir.run(&format!("import csv_profile -f rows.csv -df id -O rows --checkpoint s {flags}"))
    };
    import("--threads 1 --limit 1").exits(0);
    import("--is_login").says("another way of reading").exits(2);
    import("--threads 2").says("2 read").exits(0);
    assert_eq!(dir.column("rows", "/distinct_id"), r#"["u1","u2"]"#);
}

#[test]
fn the_reports_of_a_resumed_run_are_those_of_an_unbroken_one() {
    for (command, report) in [
        ("run logs --chain chain.toml -o out --diff", "report.json"),
        ("run logs --chain chain.toml -o out", "report.html"),
        ("check logs --chain brake.toml --now 2025-01-01T00:00:00Z", "report.json"),
        ("diff logs --old brake.toml --new chain.toml", "report.html"),
        ("profile logs --chain brake.toml", "report.json"),
    ] {
        let dir = logs().with("brake.toml", BRAKE);
        let run = |flags: &str| {
            dir.run(&format!("{command} --report {report} --summary summary --rejects r {flags}"))
        };
        let results = |flags| {
            let ran = run(flags);
            assert_eq!(ran.status, 1, "{ran:?}");
            let (counts, rest) = ran.stderr.split_once(" in ").unwrap();
            let said = [counts, rest.split_once('\n').unwrap().1].concat();
            [said, ran.stdout.clone(), dir.read(report), dir.read("summary"), dir.read("r")]
        };
        let resumable = format!("--checkpoint state {OFTEN}");
        run(&resumable).exits(2);
        assert!(String::from_utf8_lossy(&dir.bytes("state")).contains(r#""count":20,"#));
        mend(&dir);
        assert_eq!(results(&resumable), results(""), "{command}");
    }
}

#[test]
fn accepted_changes_keep_the_place_and_the_state_of_unchanged_stages() {
    let by_event = "[[stage]]\nuse = 'dedupe'\nname = 'events'\nkey = ['event']\nwhen.n.min = 0\n";
    let dir =
        Workdir::new().with("chain.toml", DEDUPE).with("logs/a", "{\"user\":1}\n{\"user\":2}\n");
    let run = |flags| {
        dir.run(&format!("run logs --follow --chain chain.toml -o out --checkpoint state {flags}"))
    };
    run("--limit 2").exits(0);
    let renamed = "name = 'users'\nbatch_size = 7\n[[stage]]\nuse = 'set'\nfields.new = true";
    dir.write("chain.toml", format!("{by_event}{DEDUPE}{renamed}"));
    dir.append("logs/a", "{\"user\":2}\n{\"user\":3}\n");
    run("--limit 4").says("--accept-changes").exits(2);
    let ran = run("--limit 4 --accept-changes");
    ran.says("stage `events` starts afresh").says("stage `users` keeps its state").exits(0);
    assert_eq!(dir.read("out"), "{\"user\":1}\n{\"user\":2}\n{\"user\":3,\"new\":true}\n");
    dir.append("logs/a", "{\"user\":3}\n{\"user\":4}\n");
    run("--limit 6").says("6 read   4 written").exits(0);
}

#[test]
fn a_finished_run_takes_no_changes() {
    let dir = Workdir::new().with("log", "{}\n").with("chain.toml", DEDUPE);
    let run = |flags| dir.run(&format!("run log -o out --checkpoint state {flags}"));
    run("").exits(0);
    run("--chain chain.toml --accept-changes").says("this run has finished").exits(2);
    run("").says("finished already").exits(0);
}

#[test]
fn what_would_lose_records_is_refused() {
    let dir = Workdir::new().with("rows.csv", "id\nu1\nu2\n");
    let import = "csv_profile -f rows.csv -df id";
    dir.run(&format!("import {import} -O out --skip_cnt 1 --shard 2/2"))
        .says("--skip_cnt must see")
        .exits(2);
    dir.run(&format!("run --import '{import}' --encoding gbk")).says("--file_encoding").exits(2);
    dir.run("serve --listen 0 -o out --resume 3").says("never come again").exits(2);
}

#[test]
fn nothing_acknowledged_is_sent_again_after_a_kill_and_a_rotation() {
    let log = String::from_iter((0..1500).map(|n| format!("{{\"n\":{}}}\n", n / 2)));
    let rotations: [fn(&Workdir); 2] = [
        |dir| dir.rename("logs/a.log", "logs/a.log.1"),
        |dir| {
            dir.write("logs/a.log.1.gz", gzip(dir.bytes("logs/a.log")));
            std::fs::remove_file(dir.path("logs/a.log")).unwrap();
        },
    ];
    for rotate in rotations {
        let server =
            Server::new(|request| if request.number == 9 { Reply::Stall } else { status(200) });
        let dir = Workdir::new().with("logs/a.log", &log);
        let command = format!(
            "run logs --follow -o {}/sa --no-check --connections 1 --batch-size 25 --checkpoint state",
            server.origin
        );
        let daemon = Daemon::start(&dir, &command);
        assert!(eventually(|| server.requests().len() == 10));
        drop(daemon);
        rotate(&dir);
        dir.run(&format!("{command} --limit 1500")).exits(0);
        assert!(
            server.stored().iter().map(|it| it["n"].as_u64().unwrap()).eq((0..1500).map(|n| n / 2))
        );
    }
}

#[test]
fn another_writers_lines_stay_in_an_appended_output() {
    let rows =
        |range: std::ops::Range<u32>| String::from_iter(range.map(|n| format!("u{n},{n}\n")));
    let dir =
        Workdir::new().with("rows.csv", format!("id,n\n{}u,1,2\n{}", rows(0..50), rows(50..60)));
    // The run stops at the bad row, long before its second checkpoint.
    let command =
        "import csv_profile -f rows.csv -df id -O out -Q --checkpoint state --checkpoint-every 999";
    dir.run(command).exits(1);
    assert_eq!(dir.json_lines("out").len(), 50);
    dir.append("out", "{\"distinct_id\":\"theirs\"}\n");
    dir.write("rows.csv", format!("id,n\n{}", rows(0..60)));
    dir.run(command).exits(0);
    let ids =
        Vec::from_iter(["theirs".to_owned()].into_iter().chain((0..60).map(|n| format!("u{n}"))));
    assert_eq!(dir.column("out", "/distinct_id"), json!(ids).to_string());
    assert_eq!(dir.names(), ["out", "rows.csv", "state"]);
}

#[test]
fn an_appended_output_may_be_rotated_after_a_crash() {
    let dir = Workdir::new().with("rows.csv", "id,n\nu1,1\nu,1,2\n");
    let command =
        "import csv_profile -f rows.csv -df id -O out -Q --checkpoint state --checkpoint-every 999";
    dir.run(command).exits(1);
    dir.rename("out", "out.1");
    dir.write("rows.csv", "id,n\nu1,1\nu2,2\n");
    dir.run(command).exits(0);
    assert_eq!(
        [dir.column("out.1", "/distinct_id"), dir.column("out", "/distinct_id")],
        ["[]", r#"["u1","u2"]"#]
    );
}

#[test]
fn a_job_with_a_script_and_a_file_for_each_day_goes_on() {
    let job = json!({"job": {"content": [{
        "reader": {"name": "streamreader", "parameter": {"sliceRecordCount": 6, "column": [{"value": "u"}]}},
        "writer": {"name": "sahistorywriter", "parameter": {
            "type": "user", "sdkDataAddress": "day", "user": {"distinctIdColumn": "id"},
            "column": [{"name": "id", "index": 0}, {"name": "n", "index": 0, "dataConverters": [
                {"type": "IfElse", "param": {"sharedPool": "var count = 0", "if": "return true", "value": "return ++count"}}
            ]}],
        }},
    }]}});
    let dir = Workdir::new().with("job.json", job.to_string());
    let command = "job job.json --now 2025-01-01T12:00:00Z --checkpoint state";
    dir.run(&format!("{command} --limit 2")).exits(0);
    dir.run(command).exits(0);
    dir.run("job job.json --now 2025-01-01T12:00:00Z -o unbroken").exits(0);
    assert_eq!(dir.read("day.2025-01-01"), dir.read("unbroken"));
    assert_ne!(
        dir.json_lines("unbroken")[0]["properties"],
        dir.json_lines("unbroken")[5]["properties"]
    );
}

#[test]
fn a_receiver_keeps_its_state_and_all_that_it_has_answered_through_a_kill() {
    let dir = Workdir::new().with("chain.toml", DEDUPE);
    for users in [[1, 2], [2, 3]] {
        let (_killed, address) =
            Daemon::listen(&dir, "serve --chain chain.toml -o out --checkpoint state");
        for user in users {
            post(&address, "/sa", "", &form(json!({"user": user}))).is(200, "");
        }
    }
    let (daemon, _) = Daemon::listen(&dir, "serve --chain chain.toml -o out --checkpoint state");
    daemon.stop().says("4 read").exits(0);
    assert_eq!(dir.column("out", "/user"), "[1,2,3]");
}

#[test]
fn a_request_that_the_limit_cuts_gets_no_200() {
    let dir = Workdir::new();
    let (daemon, address) = Daemon::listen(&dir, "serve -o out --limit 1");
    post(&address, "/sa", "", &form(json!([{"n": 1}, {"n": 2}]))).is(503, "again");
    daemon.wait().exits(0);
}

#[test]
fn each_of_several_outputs_says_where_it_goes_on() {
    let server = Server::new(|request| status(if request.number == 2 { 404 } else { 200 }));
    let dir =
        Workdir::new().with("log", String::from_iter((0..9).map(|n| format!("{{\"n\":{n}}}\n"))));
    let send = format!("run log -o {}/sa --no-check --connections 1 --batch-size 2", server.origin);
    let ran = dir.run(&format!("{send} -o out")).says("has gained 4 records");
    let position = ran.stderr.split("--resume ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(dir.names(), ["log"]);
    dir.run(&format!("{send} --resume {position}")).exits(0);
    assert_eq!(server.stored(), dir.json_lines("log"));
}

#[test]
fn a_reject_from_an_access_log_keeps_its_request() {
    let data = BASE64_STANDARD.encode(r#"[{"type":"track","stop":1},{"type":"track","n":oops}]"#);
    let chain = "[[stage]]\nuse = 'set'\nfields.'stop.passed' = true\n\
                 [[stage]]\nuse = 'rename'\nfields.ip = 'sender'";
    let line = access_log::line("GET", &data, "-");
    let dir = Workdir::new().with("log", &line).with("chain.toml", chain);
    dir.run("run log --chain chain.toml -o out").says("2 rejected").exits(1);
    let rejects = dir.read("out.rejects.jsonl");
    assert!(!rejects.contains("hush"));
    dir.write("mended", rejects.replace("oops", "2").replace(r#"stop\":1"#, r#"n\":1"#));
    dir.run("run mended --chain chain.toml -o out").exits(0);

    let data = BASE64_STANDARD.encode(r#"[{"type":"track","n":1},{"type":"track","n":2}]"#);
    dir.write("log", access_log::line("GET", &data, "-"));
    dir.run("run log --chain chain.toml -o direct").exits(0);
    assert_eq!(dir.read("out"), dir.read("direct"));
    assert_eq!(dir.column("out", "/sender"), r#"["203.0.113.7","203.0.113.7"]"#);
}

#[test]
fn two_access_logs_are_compared_by_their_records() {
    let log = |n: u32| {
        let data = BASE64_STANDARD.encode(json!([{"n": 0}, {"n": n}]).to_string());
        access_log::line("OPTIONS", &data, "-") + &access_log::line("GET", &data, "-")
    };
    let dir = Workdir::new().with("old", log(1)).with("new", log(2));
    dir.run("diff old new --report report.json")
        .says("1 same   1 changed")
        .says("0 rejected")
        .exits(1);
    assert_eq!(dir.json("report.json")["changes"][0]["path"], Value::from("n"));
}
