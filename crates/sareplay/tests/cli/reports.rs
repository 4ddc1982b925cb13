//! Reports for people do not mislead. `scripts/browser_test.py` tries the pages in a browser.

use serde_json::json;

use crate::workdir::{Workdir, log_of, numbered};

#[test]
fn a_report_says_what_it_does_not_cover() {
    let event = |n: u32| json!({"type": "track", "event": "Pay", "distinct_id": "u", "time": 1_735_660_800_000_u64, "n": n / 9});
    let chain = "stage = [{ use = 'compute', fields.m = '1 / n' }]";
    let dir = Workdir::new().with("log", log_of((0..10).map(event))).with("c", chain);
    let check = "check log --chain c --now 2025-01-01T00:00:00Z --rejects r";
    assert!(dir.run(check).exits(1).starts_with("The chain rejected 9 records"));
    for name in ["r.html", "r.md"] {
        dir.run(&format!("{check} --report {name}")).exits(1);
        assert!(
            ["rejected 9 records", "Rejects", "log:9"].iter().all(|it| dir.read(name).contains(it))
        );
        assert!(!dir.read(name).contains("partial"));
        for command in ["run log -o out", "check log", "profile log", "diff log log"] {
            dir.run(&format!("{command} --limit 3 --report {name}")).says("partial");
            assert!(dir.read(name).contains("partial: it stopped at --limit 3"), "{command}");
            dir.run(&format!("{command} --limit 30 --report {name}"));
            assert!(!dir.read(name).contains("partial"), "{command}");
        }
    }
}

#[test]
fn a_merged_page_lists_the_rejects() {
    let dir = Workdir::new().with("log", "broken\n{}\n".repeat(250));
    for shard in 1..=5 {
        dir.run(&format!("run log -o out --shard {shard}/5 --report {shard}.json")).exits(1);
    }
    dir.run("merge ?.json -o page.html").exits(0);
    assert!(
        ["The first 100 of 250.", "log:199<"].iter().all(|it| dir.read("page.html").contains(it))
    );
}

#[test]
fn a_report_in_markdown() {
    let chain = "stage = [
        { use = 'set', name = '@team | <b>', fields = { a = '`[x](y)`', b = 1 } },
        { use = 'drop', when.n = 1 },
    ]";
    let dir = Workdir::new().with("log", numbered(3) + "<img>\n").with("c", chain);
    dir.run("run log --chain c -o out --report r.md").exits(1);
    insta::assert_snapshot!(dir.read("r.md"));

    let wide = |n| (format!("{n:0>99}"), json!("x".repeat(2000)));
    dir.write(
        "wide",
        log_of((0..3000).map(|n| json!({"properties": serde_json::Value::from_iter([wide(n)])}))),
    );
    for command in ["diff log wide", "check wide", "profile wide"] {
        dir.run(&format!("{command} --report r.md"));
        assert!(dir.read("r.md").len() < 65_536, "{command}");
    }
}

#[test]
fn examples_show_where_values_differ() {
    let long = "长".repeat(2000);
    let record = |values: [&str; 4]| {
        log_of([json!({"a": values[0], "b": values[1], "c": values[2], "d": values[3]})])
    };
    let dir = Workdir::new()
        .with("old", record(["x y", "xy", &format!("{long}end"), "abc"]))
        .with("new", record(["x  y", "x\u{200B}y", &format!("{long}END"), "\u{202E}cba"]));
    for name in ["r.md", "r.html"] {
        for shown in [dir.run(&format!("diff old new --report {name}")).exits(1), dir.read(name)] {
            assert!(
                ["␣", r"\u{200b}", r"\u{202e}", "END"].iter().all(|it| shown.contains(it)),
                "{shown}"
            );
            assert!(!shown.contains(['\u{200B}', '\u{202E}']));
        }
    }
}
