//! Outputs whose names are templates.

use std::collections::{BTreeMap, HashSet};

use serde_json::json;

use crate::workdir::Workdir;

/// The text of each file inside `folder`, hidden ones too, by its name from there.
fn files(dir: &Workdir, folder: &str) -> BTreeMap<String, String> {
    let entries = walkdir::WalkDir::new(dir.path(folder)).into_iter().map(Result::unwrap);
    let paths = entries.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path);
    let file = |path: std::path::PathBuf| {
        let (name, bytes) =
            (path.strip_prefix(dir.path(folder)).unwrap(), std::fs::read(&path).unwrap());
        let is_packed = path.extension().is_some_and(|it| it == "zst");
        let bytes = if is_packed { zstd::decode_all(&bytes[..]).unwrap() } else { bytes };
        (name.to_str().unwrap().replace('\\', "/"), String::from_utf8(bytes).unwrap())
    };
    paths.map(file).collect()
}

/// A log in which half the records have the value 0, and what each of the `values` should get.
fn log(records: usize, values: usize, extension: &str) -> (String, BTreeMap<String, String>) {
    let (mut log, mut expected) = (String::new(), BTreeMap::<_, String>::new());
    for n in 0..records {
        let value = if n % 2 == 0 { 0 } else { n / 2 % values };
        let line =
            format!("{{\"n\":{n},\"v\":{value},\"text\":\"一条普通的记录，和别的记录差不多\"}}\n");
        log += &line;
        *expected.entry(format!("{value}{extension}")).or_default() += &line;
    }
    (log, expected)
}

#[test]
fn values_and_times_name_the_files() {
    let log = [
        json!({"project": "商城", "time": 1735660799999_u64}),
        json!({"project": "商城", "time": 1735660800}),
        json!({"project": "商城", "time": "2025-01-01 23:59:59"}),
        json!({"project": 5, "time": "soon"}),
        json!({"project": "", "time": null}),
        json!({}),
    ];
    let dir = Workdir::new().with("log", String::from_iter(log.map(|it| format!("{it}\n"))));
    dir.run("run log -o 'out/{project}/{time:%Y-%m-%d}.jsonl' -o out/all -o '{{x}}'").exits(0);
    let counts = files(&dir, "out")
        .into_iter()
        .map(|(name, text)| format!("{name} {}", text.lines().count()));
    let expected = [
        "5/@invalid.jsonl 1",
        "@absent/@absent.jsonl 1",
        "@empty/@absent.jsonl 1",
        "all 6",
        "商城/2024-12-31.jsonl 1",
        "商城/2025-01-01.jsonl 2",
    ];
    assert_eq!(Vec::from_iter(counts), expected);
    assert_eq!(dir.read("{x}"), dir.read("log"));
    dir.run("run log -o 'typo/{projcet}'").says("every record lacks a field of").exits(0);
}

#[test]
fn a_value_stays_text_and_shares_its_file_with_no_other() {
    let long = "长".repeat(200);
    let values = [
        "..",
        "../../x",
        "/etc/x",
        ".",
        "a\\b",
        "a\0b",
        "a\nb",
        "-rf",
        "nul",
        "a.",
        "a ",
        "Pay",
        "pay",
        "PAY",
        "é",
        "e\u{301}",
        "É",
        "ß",
        "ss",
        "%2E",
        "_temporary",
        "y.rejects",
        "@absent",
        "x-y",
        "x",
        "y",
        "y-y",
        &long,
        &(long.clone() + "a"),
    ];
    let pairs = values
        .iter()
        .flat_map(|a| [json!({"a": a}), json!({"a": a, "b": "y"}), json!({"a": a, "b": "y-y"})]);
    let log = String::from_iter(pairs.chain([json!({})]).map(|it| format!("{it}\n")));
    let dir = Workdir::new().with("log", &log);
    for template in ["{a}/{b}.jsonl", "{a}-{b}"] {
        dir.run(&format!("run log -o 'deep/out/{template}'")).exits(0);
        let found = files(&dir, "deep");
        let folded = HashSet::<_>::from_iter(found.keys().map(|name| name.to_uppercase()));
        assert_eq!(folded.len(), log.lines().count(), "{found:?}");
        assert!(found.keys().all(|name| name.starts_with("out/") && !name.contains("/.")));
        assert!(found.keys().any(|name| name.starts_with("out/Pay") && !name.contains('~')));
        dir.run(&format!("run log -o 'deep/out/{template}'")).exits(0);
        assert_eq!(files(&dir, "deep"), found);
        dir.write("deep/out/_SUCCESS", "");
        dir.run("run deep").says(&format!("{} read", log.lines().count())).exits(0);
        std::fs::remove_dir_all(dir.path("deep")).unwrap();
    }
    assert_eq!(dir.names(), ["log"]);
}

#[test]
fn mistakes_in_a_template_and_files_with_another_use_are_refused() {
    let dir = Workdir::new().with("in.jsonl", "{\"a\":\"x\"}\n{\"a\":\"in\"}\n");
    for (outputs, message) in [
        ("'out/{a'", "a brace has no partner"),
        ("'out/{a}/../x'", "no `..`"),
        ("'out/{a}/'", "end in the name of a file"),
        ("'{a}{b}'", "part it from the next"),
        ("'{time:%Q}'", "%Q is not understood"),
        ("'{a}.jsonl'", "is also the input in.jsonl"),
        ("'{a}.txt' -o x.txt", "a file of its own"),
        ("'{a}.txt' -o './{a}.txt'", "a file of its own"),
        ("'{a}.jsonl' --follow", "is among its inputs"),
    ] {
        dir.run(&format!("run in.jsonl -o {outputs}")).says(message).exits(2);
        assert_eq!(dir.names(), ["in.jsonl"], "{outputs}");
    }
}

#[test]
fn thousands_of_files_appear_whole_or_not_at_all() {
    let (log, expected) = log(30_000, 3000, ".zst");
    let dir = Workdir::new().with("log", log);
    dir.run("run log -o 'out/{v}.zst' --threads 3").exits(0);
    assert!(files(&dir, "out") == expected);
    dir.run("run log -o 'out/{n}.zst'").says("over 10,000 files").exits(2);
    assert!(files(&dir, "out") == expected);
}

#[test]
fn a_checkpoint_takes_the_files_on_from_where_they_were() {
    let (log, expected) = log(20_000, 100, "");
    let dir = Workdir::new().with("log", &log);
    dir.run("run log -o 'out/{v}' --checkpoint state --limit 50").exits(0);
    assert_eq!(files(&dir, "out").len(), 25);
    for _ in 0..2 {
        dir.run("run log -o 'out/{v}' --checkpoint state").exits(0);
        assert!(files(&dir, "out") == expected);
    }
}

#[cfg(unix)]
mod live {
    use std::io::Write;

    use super::{files, log};
    use crate::daemon::{Daemon, eventually};
    use crate::serve::{event, form, post};
    use crate::workdir::Workdir;

    #[test]
    fn a_killed_run_leaves_no_file_and_goes_on() {
        let (log, expected) = log(20_000, 100, "");
        for flags in ["--checkpoint state --checkpoint-every 0.001", ""] {
            let (dir, command) = (Workdir::new(), format!("run - -o 'out/{{v}}' {flags}"));
            let mut child = dir.command(&command).spawn().unwrap();
            child.stdin.as_ref().unwrap().write_all(&log.as_bytes()[..log.len() / 2]).unwrap();
            assert!(eventually(|| dir.path("out").exists() && files(&dir, "out").len() >= 100));
            child.kill().unwrap();
            child.wait().unwrap();
            assert!(files(&dir, "out").keys().all(|name| name.starts_with('.')));
            dir.feed(&command, log.as_bytes()).exits(0);
            assert!(files(&dir, "out") == expected, "{flags}");
        }
    }

    #[test]
    fn followed_records_are_in_their_files_once_after_a_kill() {
        let (log, expected) = log(2000, 100, "/log");
        let (dir, command) =
            (Workdir::new(), "run log --follow -o 'out/{v}/log' --checkpoint state");
        let half = log.match_indices('\n').nth(999).unwrap().0 + 1;
        dir.write("log", &log[..half]);
        let daemon = Daemon::start(&dir, &format!("{command} --checkpoint-every 1000"));
        let len = || files(&dir, "out").values().map(String::len).sum::<usize>();
        assert!(eventually(|| dir.path("out").exists() && len() == half));
        drop(daemon);
        dir.append("log", &log[half..]);
        let daemon = Daemon::start(&dir, command);
        assert!(eventually(|| len() >= log.len()));
        daemon.stop().exits(0);
        assert!(files(&dir, "out") == expected);
    }

    #[test]
    fn a_request_with_a_file_that_is_refused_is_in_none() {
        let dir = Workdir::new();
        let command = "serve -o 'out/{distinct_id}' --rejects out/bad --summary summary";
        let (daemon, address) = Daemon::listen(&dir, command);
        post(&address, "/sa", "", &form(serde_json::json!([event("good"), event("bad")])))
            .is(503, "");
        daemon.wait().says("a file of its own").exits(2);
        assert!(files(&dir, "out").is_empty());
    }

    #[test]
    fn a_request_is_in_its_files_when_it_is_answered() {
        let dir = Workdir::new().with("out/0.jsonl", "torn");
        let (daemon, address) = Daemon::listen(&dir, "serve -o 'out/{distinct_id}.jsonl'");
        let batch = Vec::from_iter((0..200).map(|user| event(&user.to_string())));
        post(&address, "/sa", "", &form(serde_json::json!(batch))).is(200, "");
        let found = files(&dir, "out");
        assert!(found.len() == 200 && found["0.jsonl"].starts_with("torn\n{"));
        daemon.stop().exits(0);
    }
}
