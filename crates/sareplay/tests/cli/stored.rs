//! What earlier releases stored opens whole. See `fixtures/stored/README.md`.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::daemon::{Daemon, eventually};
use crate::databases::{datasource, postgres};
use crate::server::{Server, status};
use crate::workdir::{Ran, Workdir};

fn stored() -> Workdir {
    Workdir::new().with_content_of("stored/0.1")
}

/// A stopped run, and its command.
fn stopped(release: &str, kind: &str) -> (Workdir, String) {
    let dir = Workdir::new().with_content_of(&format!("stored/{release}/checkpoints/{kind}"));
    let command = dir.read("command");
    (dir, command)
}

/// A checkpoint knows its output by a hash of its place, and its files by their inodes. This gives
/// it those that it would have stored here.
fn relocate(dir: &Workdir, output: &str) {
    let bytes = dir.bytes("state");
    let (head, states) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').unwrap());
    let mut head: Value = serde_json::from_slice(head).unwrap();
    if head["version"] == 1 {
        head["identity"]["output"] = json!(xxh3_64(output.as_bytes()));
    } else {
        head["identity"]["outputs"] = json!(xxh3_64(format!("{output}\n").as_bytes()));
    }
    for file in ["records", "rejects"] {
        if head[file]["inode"].is_u64() {
            let path = dir.path(head[file]["path"].as_str().unwrap());
            head[file]["inode"] = json!(path.metadata().unwrap().ino());
        }
    }
    dir.write("state", [head.to_string().as_bytes(), states].concat());
}

/// Has `resume` go on with a run to a file, whose later records depend on the stages' states.
fn goes_on(kind: &str, resume: impl Fn(&Workdir, &str) -> Ran) {
    let (dir, command) = stopped("0.1", kind);
    let is_appended = dir.path("out").exists();
    // A run that started again would write over this mark.
    let mark = |text: String| text.replacen("fine", "kept", 1);
    let begun = if is_appended { "out" } else { ".partial.out" };
    dir.write(begun, mark(dir.read(begun)));
    let output = dir.path("").canonicalize().unwrap().join("out");
    relocate(&dir, &format!("{} {is_appended}", output.display()));

    let ran = resume(&dir, &command);
    assert!(ran.status < 2, "{kind}: {ran:?}");
    assert_eq!(dir.read("out"), mark(dir.read("expected")), "{kind}");
    if dir.path("expected.rejects").exists() {
        let places = |name| [dir.column(name, "/file"), dir.column(name, "/line")];
        assert_eq!(places("out.rejects.jsonl"), places("expected.rejects"), "{kind}");
    }
}

#[test]
fn checkpoints_of_finite_input() {
    for kind in ["files", "access-log", "start", "logagent", "csv", "nginx", "json", "txtfile"] {
        goes_on(kind, Workdir::run);
    }
    goes_on("pipe", |dir, command| {
        dir.feed(command, &[dir.bytes("logs/1.log"), dir.bytes("logs/2.log")].concat())
    });
}

#[test]
fn a_checkpoint_of_followed_files() {
    goes_on("follow", |dir, command| {
        let daemon = Daemon::start(dir, command);
        assert!(eventually(|| dir.read("out.rejects.jsonl").lines().count() == 2));
        daemon.stop()
    });
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn a_checkpoint_of_a_query() {
    goes_on("query", |dir, command| {
        postgres(&dir.read("table.sql"));
        let mut command = dir.command(command);
        command.env("SAREPLAY_DATASOURCE_SHOP", datasource("postgresql")).spawn().unwrap().into()
    });
}

#[test]
fn a_checkpoint_of_a_delivery_with_its_receipts() {
    let (server, (dir, command)) = (Server::new(|_| status(200)), stopped("0.1", "delivery"));
    let url = format!("{}/sa?project=shop", server.origin);
    relocate(&dir, &url);
    dir.run(&command.replace("URL", &url)).exits(1);
    assert_eq!(server.stored(), dir.json_lines("expected"));
}

#[test]
fn a_case() {
    stored().run("test case").exits(0);
}

#[test]
fn rejects() {
    let dir = stored();
    let mend = |name: &str, old: &str, new: &str| {
        dir.write("mended", dir.read(&format!("rejects/{name}.jsonl")).replace(old, new));
    };
    mend("log", r#"\"pa""#, r#"\"pay\"}""#);
    dir.run("run mended --encoding gbk -o out").exits(0);
    assert_eq!(dir.column("out", "/event"), r#"["Pay","pay",null]"#);
    assert_eq!(dir.column("out", "/city"), r#"[null,null,"北京"]"#);

    mend("access", "!yJ", "eyJ");
    dir.run("run mended -o out").exits(0);
    assert_eq!(dir.json("out")["distinct_id"], "u0");

    mend("import", r#""raw":""#, r#""raw":"u2"#);
    dir.run("import csv_profile -f mended -df uid -O out --overwrite").exits(0);
    assert_eq!(dir.json("out")["properties"], json!({"zip": "310000", "n": 2}));

    mend("job", r#""raw":""#, r#""raw":"u3"#);
    dir.run("job rejects/job.json --from-rejects mended -o out").exits(0);
    assert_eq!(dir.json("out")["properties"]["note"], "late");
}

#[test]
fn summaries_and_reports() {
    let dir = stored();
    for (shards, whole) in [("summaries", "summary.json"), ("reports", "report.json")] {
        dir.run(&format!("merge {shards} -o sum.json")).exits(0);
        assert_eq!(dir.json("sum.json"), dir.json(whole));
    }
}

#[test]
fn a_baseline() {
    let command = "bench log --chain chain.toml --threads 1 --runs 1 --baseline baseline.json";
    let verdict = stored().run(&format!("{command} --threshold 1e12")).exits(0);
    assert!(verdict.contains("no regression"), "{verdict}");
}

#[test]
fn the_installed_chain() {
    let dir = stored();
    assert_eq!(dir.run("preprocessor info").exits(0), dir.read("installed.txt"));
    let pear = r#"{"properties":{"product_name":"梨"}}"#;
    assert!(dir.feed("run - --chain installed", pear.as_bytes()).exits(0).contains("吃的"));
}

#[test]
fn a_checkpoint_of_version_2() {
    let (dir, command) = stopped("0.2", "files");
    relocate(
        &dir,
        &format!("{} false", dir.path("").canonicalize().unwrap().join("out").display()),
    );
    dir.run(&command).exits(1);
    assert!(!dir.path(".partial.out").exists(), "it started again");
    assert_eq!(dir.read("out"), dir.read("expected"));
    assert_eq!(dir.read("out.rejects.jsonl"), dir.read("expected.rejects"));
}

#[test]
fn profiles_and_a_tracking_plan() {
    let dir = Workdir::new().with_content_of("stored/0.2");
    dir.run("merge profiles -o sum.json").exits(0);
    assert_eq!(dir.json("sum.json")["events"], dir.json("profile.json")["events"]);
    dir.write("sorted.json", dir.json("profile.json").to_string());
    for name in ["profile.json", "sorted.json"] {
        assert!(dir.run(&format!("profile log --against {name}")).exits(0).contains("(4 records)"));
    }

    let check = "check log --plan plan.toml --now 2025-01-03";
    dir.run(check).exits(0);
    dir.write("log", dir.read("log").replace("product_id", "sku"));
    assert!(dir.run(check).exits(1).contains("properties.sku"));
}
