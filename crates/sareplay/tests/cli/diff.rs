//! `sareplay diff`.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::workdir::{Workdir, gzip};

/// The counts of same, changed, added and removed records, and each group as `kind path count`.
fn summarize(report: &Value) -> ([u64; 4], Vec<String>) {
    let counts =
        ["same", "changed", "added", "removed"].map(|key| report["records"][key].as_u64().unwrap());
    let describe = |group: &Value| {
        format!("{} {} {}", group["kind"], group["path"], group["count"]).replace('"', "")
    };
    (counts, report["changes"].as_array().unwrap().iter().map(describe).collect())
}

#[track_caller]
fn diff(left: &str, right: &str, flags: &str) -> ([u64; 4], Vec<String>) {
    let dir = Workdir::new().with("left", left).with("right", right);
    let ran = dir.run(&format!("diff left right --report r.json {flags}"));
    let (counts, groups) = summarize(&dir.json("r.json"));
    ran.exits(i32::from(!groups.is_empty()));
    (counts, groups)
}

#[test]
fn records_are_compared_by_value() {
    let left = r#"{"a":1.0,"s":"苹果","o":{"x":1,"y":[1e2]}}"#;
    assert_eq!(
        diff(left, r#"{"o": {"y": [100], "x": 0, "x": 1}, "s": "\u82f9\u679c", "a": 1}"#, "").0,
        [1, 0, 0, 0]
    );
    let (_, groups) = diff(
        r#"{"id":9007199254740993,"d":2.5,"k":1,"k":2}"#,
        r#"{"id":9007199254740992,"d":"2.5","k":1}"#,
        "",
    );
    assert_eq!(groups, ["retyped d 1", "changed id 1", "changed k 1"]);
}

#[test]
fn the_form_of_a_log_is_no_difference() {
    let dir = Workdir::new()
        .with("left/1", "\u{FEFF}{\r\n  \"n\": 1\r\n}\r\n\r\n[{\"n\":2},{\"n\":3}]")
        .with("left/2.gz", gzip("{\"payload\":{\"n\":4}}\r\n"));
    let right = b"{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n{\"n\":4}";
    for flags in ["", "--key n"] {
        assert_eq!(
            dir.feed(&format!("diff left - {flags}"), right).says("4 same").exits(0),
            "no differences\n"
        );
    }
}

#[test]
fn repeated_keys_pair_equal_records_first_and_the_rest_in_order() {
    let log = |values: &[(u8, &str)]| {
        String::from_iter(values.iter().map(|(k, v)| format!("{{\"k\":{k},\"v\":{v}}}\n")))
    };
    let left = log(&[(1, "1"), (1, "2"), (2, "3"), (1, "4")]);
    assert_eq!(
        diff(&left, &log(&[(1, "2.0"), (1, "4.0"), (2, "3"), (1, "1.0")]), "--key k").0,
        [4, 0, 0, 0]
    );
    assert_eq!(diff(&left, &log(&[(1, "9"), (1, "1"), (3, "3")]), "--key k").0, [1, 1, 1, 2]);
    assert_eq!(
        diff(&left, &log(&[(1, "9"), (1, "1"), (3, "3")]), "--key k --key v").0,
        [1, 0, 2, 3]
    );
}

#[test]
fn a_key_that_comes_again_late_in_a_long_log_still_pairs_equal_records_first() {
    let log = |w: u8| String::from_iter((0..60_000).map(|k| format!("{{\"k\":{k},\"w\":{w}}}\n")));
    // The last two records have changed places, and their spelling.
    let left = log(0) + "{\"k\":-1,\"w\":1}\n{\"k\":-1,\"w\":2}\n";
    let right = log(1) + "{\"k\":-1,\"w\":2.0}\n{\"k\":-1,\"w\":1.0}\n";
    assert_eq!(diff(&left, &right, "--key k").0, [2, 60_000, 0, 0]);
    let right = log(1) + "{\"k\":59000,\"w\":0.0}\n";
    assert_eq!(diff(&log(0), &right, "--key k").0, [1, 59_999, 1, 0]);
}

#[test]
fn a_changed_line_among_identical_ones_is_one_change() {
    let log = |changed| {
        String::from_iter((0..20).map(|n| format!("{{\"v\":{}}}\n", u8::from(n == changed))))
    };
    assert_eq!(diff(&log(99), &log(3), "").0, [19, 1, 0, 0]);
}

#[test]
fn a_drop_shifts_nothing_when_most_of_what_sets_records_apart_has_changed() {
    let log =
        |from, salt| {
            String::from_iter((from..300).map(|n| {
                format!("{}\n", json!({"id": salt + n, "time": 5 * salt + n, "order": n}))
            }))
        };
    assert_eq!(diff(&log(0, 1000), &log(1, 2000), "--ignore id --ignore time").0, [299, 0, 0, 1]);
    assert_eq!(
        diff(&log(0, 1000), &log(1, 2000), "").1,
        ["changed id 299", "changed time 299", "removed  1"]
    );
}

#[test]
fn a_drop_shifts_nothing_when_only_one_log_has_envelopes() {
    let record = |id| format!(r#"{{"type":"track","id":{id}}}"#);
    let left = String::from_iter((0..40).map(|id| record(id) + "\n"));
    let right = String::from_iter((1..40).map(|id| format!("{{\"payload\":{}}}\n", record(id))));
    assert_eq!(diff(&left, &right, "").0, [39, 0, 0, 1]);
}

#[test]
fn a_sample_of_a_log_differs_only_by_what_is_left_out() {
    let dir = Workdir::new().with_fixture("shop");
    let log = dir.run("run fixtures/shop/logs").exits(0);
    for step in [2, 5, 10, 30, 100] {
        let (sample, kept) =
            (Vec::from_iter(log.lines().step_by(step)).join("\n"), 371_u64.div_ceil(step as u64));
        assert_eq!(diff(&log, &sample, "").0, [kept, 0, 0, 371 - kept]);
        assert_eq!(diff(&sample, &log, "").0, [kept, 0, 371 - kept, 0]);
    }
}

#[test]
fn one_unchanged_record_that_has_moved_far_shifts_nothing() {
    let log = |state| {
        String::from_iter((0..900).map(|n| format!("{}\n", json!({"id": n, "state": state}))))
    };
    assert_eq!(diff(&(log(1) + "{}\n"), &("{}\n".to_owned() + &log(2)), "").0, [0, 900, 1, 1]);
}

#[test]
fn a_pattern_reaches_into_an_object_that_only_one_side_has() {
    let (left, right) = ("{}", r#"{"lib":{"x":1,"y":2}}"#);
    assert_eq!(diff(left, right, "--ignore lib.*").0, [1, 0, 0, 0]);
    assert_eq!(diff(left, right, "--ignore lib.x").1, ["added lib 1"]);
    let listed = Workdir::new()
        .with("left", left)
        .with("right", right)
        .run("diff left right --field lib.x")
        .exits(1);
    assert!(listed.contains("+  lib"), "{listed}");
}

#[test]
fn ignored_paths_take_wildcards() {
    let record = |v| {
        json!({"time": v, "lib": {"a": v}, "p": {"$x": v, "y": v, "q": {"id": v}}, "a.b": v, "times": v}).to_string()
    };
    let changed = |flags| {
        diff(&record(1), &record(2), flags).1.join(" ").replace("changed ", "").replace(" 1", "")
    };
    assert_eq!(
        changed(r"--ignore time --ignore lib --ignore p.$* --ignore 'a\.b'"),
        "p.q.id p.y times"
    );
    assert_eq!(changed("--ignore **.id --ignore *.a --ignore t*"), r"a\\.b p.$x p.y");
    assert_eq!(changed("--ignore **"), "");
}

#[test]
fn the_page_leaves_out_ignored_fields() {
    let dir = Workdir::new()
        .with("left", r#"{"a":"shown","t":"hidden-value"}"#)
        .with("right", r#"{"a":1,"t":1}"#);
    dir.run("diff left right --ignore t --report r.html").exits(1);
    assert!(dir.read("r.html").contains("shown") && !dir.read("r.html").contains("hidden-value"));
}

#[test]
fn an_unreadable_line_is_a_finding_that_shifts_nothing() {
    let dir = Workdir::new()
        .with("left", "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n")
        .with("right", "{\"n\":1}\n{\"n\":\n{\"n\":3}\n");
    for flags in ["", "--key n"] {
        dir.run(&format!("diff left right --rejects r {flags}"))
            .says("2 same   0 changed   0 added   1 removed   1 rejected")
            .exits(1);
        assert_eq!(
            ["file", "line", "raw"].map(|key| dir.json("r")[key].clone()),
            [json!("right"), json!(2), json!("{\"n\":")]
        );
    }
}

#[test]
fn a_new_line_that_is_much_like_the_old_is_still_read_as_any_other() {
    let old = r#"{"type":"track","k":1,"properties":{"a":1,"b":"x"}}"#;
    let cases = [
        (old.replace(":1,\"b", ":01,\"b"), [0, 0, 0, 1]),
        (old.replace("\"x\"", "\"x\","), [0, 0, 0, 1]),
        (old.replace("\"x\"", &format!("{}{}", "[".repeat(127), "]".repeat(127))), [0, 0, 0, 1]),
        (old.replace("\"x\"", "\"y\",\"b\":\"x\""), [1, 0, 0, 0]),
        (old.replace("\"k\":1", "\"k\":2"), [0, 0, 1, 1]),
        (old.replace("\"type\":\"track\"", &format!("\"payload\":{old}")), [1, 0, 0, 0]),
    ];
    for (new, counts) in cases {
        assert_eq!(diff(old, &new, "--key k").0, counts, "{new}");
    }
}

#[test]
fn mistakes_are_no_differences() {
    let dir = Workdir::new().with("left", "{\"n\":1}").with("right", "{\"n\":2}");
    dir.run("diff left right --key m").says("no record has the key m").exits(2);
    dir.feed("diff left - --key m", b"{\"n\":1}\n{}")
        .says("no record that differs has the key")
        .exits(1);
    dir.run("diff left").says("give two logs").exits(2);
    dir.run("diff - -").says("only one log").exits(2);
    dir.run("diff left right --report r.txt").says("must end in .json, .html or .md").exits(2);
}

#[test]
fn the_record_view_can_be_narrowed_to_a_field() {
    let dir = Workdir::new()
        .with("left", "{\"k\":1,\"a\":\"梨\",\"b\":1}\n{\"k\":2,\"b\":1}\n{\"k\":3}\n")
        .with("right", "\n{\"k\":1,\"a\":\"苹果\",\"b\":2}\n{\"k\":2,\"b\":2}\n");
    assert_eq!(
        dir.run("diff left right --field a").exits(1),
        "left:1 -> right:2\n  ~  a  \"梨\" -> \"苹果\"\n"
    );
    dir.run("diff left right --field k").says("no difference is in k;").exits(1);
    assert!(
        dir.run("diff left right --records")
            .exits(1)
            .ends_with("left:2 -> right:3\n  ~  b  1 -> 2\nleft:3\n  -  {\"k\":3}\n")
    );
}

#[test]
fn two_chains_are_compared_on_one_reading_with_the_stage_behind_each_difference() {
    let dir = Workdir::new()
        .with("old", "stage = [{ use = 'set', name = 'both', fields = { a = 1, b = 1 } }, { use = 'set', name = 'gone', fields = { c = 1 } }, { use = 'drop', when = { n = 1 } }]")
        .with("new", "stage = [{ use = 'set', name = 'both', fields = { a = 1, b = 2 } }, { use = 'set', name = 'strict', fields = { n.x = 1 }, when = { n = 2 } }]");
    let table =
        dir.feed("diff - --old old --new new --rejects r", b"{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n");
    insta::assert_snapshot!(
        table.says("0 same   1 changed   1 added   1 removed   1 rejected").exits(1)
    );
    assert_eq!(dir.feed("diff - --old old --new old", b"{}").exits(0), "no differences\n");
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Kept,
    Changed,
    Dropped,
    FollowedByNew,
}

/// Runs of fates. A drop is never next to an insertion, as that is fairly read as a change.
fn fates() -> impl Strategy<Value = Vec<Fate>> {
    let fate = prop_oneof![
        Just(Fate::Kept),
        Just(Fate::Changed),
        Just(Fate::Dropped),
        Just(Fate::FollowedByNew)
    ];
    let run = (fate, prop_oneof![6 => 1..4_usize, 1 => 20..400_usize]);
    prop::collection::vec(run, 1..12).prop_map(|runs| {
        runs.into_iter()
            .flat_map(|(fate, len)| std::iter::repeat_n(fate, len).chain([Fate::Changed]))
            .collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_inserted_dropped_or_changed_record_is_one_difference(fates in fates(), is_respelled: bool, stride in 0..50_usize) {
        let record = |n: usize, state: &str, is_respelled: bool| {
            let (id, user) = (n * 7919, n % 5);
            if is_respelled {
                format!(r#"{{"properties": {{"state": "{state}"}}, "time": {n}.0, "user": {user}, "id": {id}}}"#)
            } else {
                format!(r#"{{"id":{id},"user":{user},"time":{n},"properties":{{"state":"{state}"}}}}"#)
            }
        };
        let (mut left, mut right) = (Vec::new(), Vec::new());
        for (n, &fate) in fates.iter().enumerate() {
            left.push(record(n, "old", false));
            right.extend((fate != Fate::Dropped).then(|| record(n, if fate == Fate::Changed { "new" } else { "old" }, is_respelled)));
            right.extend((fate == Fate::FollowedByNew).then(|| record(n + 100_000, "old", is_respelled)));
        }
        let count = |fate| fates.iter().filter(|&&it| it == fate).count() as u64;
        let expected = [count(Fate::Kept) + count(Fate::FollowedByNew), count(Fate::Changed), count(Fate::FollowedByNew), count(Fate::Dropped)];
        let left = left.join("\n");
        prop_assert_eq!(diff(&left, &right.join("\n"), "").0, expected);
        prop_assert_eq!(diff(&left, &right.join("\n"), "--key id").0, expected);

        let mut shuffled = Vec::from_iter(right.iter().enumerate());
        shuffled.sort_by_key(|&(index, _)| index * stride % 53);
        let shuffled = Vec::from_iter(shuffled.into_iter().map(|(_, line)| &**line)).join("\n");
        prop_assert_eq!(diff(&left, &shuffled, "--key id").0, expected);
        prop_assert_eq!(diff(&left, &shuffled, "--key user").0[0], expected[0]);
    }

    /// Logs from a pipe are always sorted by key, so they show what early pairs must come to.
    #[test]
    fn records_that_share_a_key_pair_as_they_do_after_sorting(
        records in prop::collection::vec((0..3_u8, 0..12_u8, 0..6_u8), 1..12),
    ) {
        let (mut left, mut right) = (String::new(), String::new());
        for (key, value, change) in records {
            let record = |v: &str, w| format!("{{\"k\":{key},\"properties\":{{\"v\":{v},\"w\":{w}}}}}\n");
            left += &record(&value.to_string(), 0);
            right += &match change {
                0 => record(&format!("{value}.0"), 0),
                1 | 2 => record(&format!("{}.0", value + 1), 0),
                _ => record(&value.to_string(), change),
            };
        }
        let dir = Workdir::new().with("left", &left).with("right", &right);
        dir.run("diff left right --key k --report early.json");
        dir.feed("diff left - --key k --report sorted.json", right.as_bytes());
        prop_assert_eq!(summarize(&dir.json("early.json")), summarize(&dir.json("sorted.json")));
    }
}
