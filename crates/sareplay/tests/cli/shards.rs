//! A run in parts.

use crate::workdir::{gzip, numbered};

const CHAIN: &str =
    "[[stage]]\nuse = 'drop'\nwhen = { n = 7 }\n[[stage]]\nuse = 'set'\nfields = { text = 1.50 }";

#[test]
fn the_parts_add_up_to_the_whole() {
    let awkward = "\u{FEFF}{\"text\":null}\r\n\n[\n{\"n\":1},\n\n{\"n\":2}\n]\nbad\n{\n  \"n\": 3\n}\n[{},{}]\n{\"cut\":[1,\n{}\n{}";
    let dir = super::workdir().with("chain", CHAIN).with("logs/a", awkward).with("logs/b", "");
    let dir = dir.with("logs/c.gz", gzip(numbered(9))).with("logs/d", numbered(3) + "bad\n");
    let run = |name: &str, more: &str| {
        let ran = dir.run(&format!("run logs --chain chain --rejects {name}.r --summary {name}.s --report {name}.json {more}"));
        assert!(ran.status < 2, "{ran:?}");
        [ran.stdout, std::fs::read_to_string(dir.path(&format!("{name}.r"))).unwrap_or_default()]
    };
    let whole = run("whole", "");
    for count in [1, 2, 5, 17, 150] {
        let parts = Vec::from_iter((1..=count).map(|it| {
            run(&format!("{count}/{it:03}").replace('/', "-"), &format!("--shard {it}/{count}"))
        }));
        assert_eq!([0, 1].map(|at| String::from_iter(parts.iter().map(|part| &*part[at]))), whole);
        assert!(count == 1 || parts.iter().all(|part| part[0] != whole[0]));
        assert_eq!(dir.run(&format!("merge {count}-*.json")).exits(0), dir.read("whole.json"));
        dir.run(&format!("merge {count}-*.s -o sum")).exits(0);
        let [mut sum, mut wanted] = ["sum", "whole.s"].map(|name| dir.json(name));
        wanted["rejects_file"].take();
        sum["rejects_file"].take();
        assert_eq!(sum, wanted);
    }
    dir.run("merge 2-*.json -o page.html").exits(0);
    assert!(dir.read("page.html").contains("text"));
    dir.run("merge 2-001.s").says("shard 2/2 is missing").exits(2);
    dir.run("merge 2-001.json 2-*.json").says("each shard once").exits(2);
    dir.run("merge whole.s 2-*.s").says("whole.s is of no shard").exits(2);
    dir.run("merge whole.json whole.s").says("whole.s is not a report").exits(2);
}

#[test]
fn what_cannot_be_split_is_refused() {
    let dir = super::workdir()
        .with("log", "{}\n")
        .with("chain", "[[stage]]\nuse = 'dedupe'\nkey = ['n']");
    dir.run("run log --shard 1/2 --chain chain").says("`dedupe` must see every record").exits(2);
    dir.run("run - --shard 1/2").says("not a file").exits(2);
    dir.run("run log --shard 0/2").says("from 1 to N").exits(2);
    dir.run("run log --summary a").exits(0);
    dir.run("run log --summary b --chain chain").exits(0);
    dir.run("merge a b").says("another chain").exits(2);
}

#[test]
fn the_report_of_an_only_shard_merges() {
    let dir = super::workdir().with("log", numbered(3));
    for command in ["check", "profile"] {
        dir.run(&format!("{command} log --report whole.json"));
        dir.run(&format!("{command} log --shard 1/1 --report only.json"));
        dir.run("merge only.json -o sum.json").exits(0);
        assert_eq!(dir.json("sum.json"), dir.json("whole.json"));
    }
}
