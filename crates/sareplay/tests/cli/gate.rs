//! `diff --old --new` as a gate.

use serde_json::Value;

use crate::workdir::{Workdir, numbered};

/// The path and the stage of each group.
fn blame(log: &str, old: &[&str], new: &[&str]) -> Vec<String> {
    let chain = |stages: &[&str]| format!("stage = [{}]", stages.join(","));
    let dir = Workdir::new().with("log", log).with("old", chain(old)).with("new", chain(new));
    dir.run("diff log --old old --new new --report r.json").exits(1);
    let describe = |it: &Value| format!("{} {}", it["path"], it["stage"]).replace('"', "");
    dir.json("r.json")["changes"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn chains_that_agree_pass_on_a_log_with_lines_that_both_reject() {
    let chain =
        "stage = [{ use = 'compute', fields = { at = 'now()', id = 'uuid()', half = '1 / n' } }]";
    let dir = Workdir::new().with("log", numbered(20_000) + "broken\n").with("c", chain);
    assert_eq!(
        dir.run("diff log --old c --new c").exits(0),
        "no differences; both chains reject 2 records\n"
    );

    dir.feed("diff - --old c --new c", b"broken\n").says("nothing was compared").exits(1);
    dir.write("drops", chain.replace("[{", "[{ use = 'drop', when.n = 0 }, {"));
    assert!(
        dir.run("diff log --old drops --new c").exits(1).contains(r#""dropped" -> "rejected""#)
    );
}

#[test]
fn a_stage_that_only_passes_a_change_on_is_not_to_blame() {
    let [one, two] = [1, 2].map(|it| format!("{{ use = 'set', name = 'rate', fields.a = {it} }}"));
    let other = "{ use = 'set', name = 'other', fields.z = 0 }";
    let double = "{ use = 'compute', fields.a = 'a * 2' }";
    let (copy, rename) =
        ("{ use = 'compute', fields.b = 'a + 1' }", "{ use = 'rename', fields.a = 'c' }");
    let drop = "{ use = 'drop', when.a = 2 }";
    let log = "{\"n\":1}\n";
    assert_eq!(blame(log, &[&one, double], &[&two, double]), ["a rate"]);
    assert_eq!(
        blame(log, &[&one, copy, rename], &[&two, other, copy, rename]),
        ["b rate", "c rate", "z other"]
    );
    assert_eq!(blame(log, &[&one, drop], &[&two, other, drop]), [" rate"]);
    assert_eq!(blame(log, &[&two, drop], &[&one, other, drop]), [" rate"]);
    assert_eq!(blame(log, &[&one, double], &[&one, &double.replace('2', "3")]), ["a compute"]);
}

#[test]
fn records_that_resume_leaves_out_are_on_neither_side() {
    let dir = Workdir::new()
        .with("log", numbered(9))
        .with("c", "stage = [{ use = 'dedupe', key = ['n'] }]");
    dir.run("diff log --old c --new c --resume 4").says("5 same").exits(0);
}
