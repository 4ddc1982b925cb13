//! `sareplay profile`.

use serde_json::{Value, json};

use crate::workdir::{Workdir, log_of};

const TIME: u64 = 1_735_660_800_000;

fn profile(log: &str, flags: &str) -> Value {
    let dir = Workdir::new().with("log", log);
    dir.run(&format!("profile log --report r.json {flags}")).exits(0);
    dir.json("r.json")
}

#[track_caller]
fn field<'a>(of: &'a Value, path: &str) -> &'a Value {
    of["fields"].as_array().unwrap().iter().find(|field| field["path"] == path).expect(path)
}

/// Every tenth user is one and the same, and version 2.1 sends its prices as strings.
fn purchase(n: u64) -> Value {
    let (version, price) =
        if n % 50 == 7 { ("2.1", json!("9.90")) } else { ("2.0", json!(n % 400)) };
    let user = if n.is_multiple_of(10) { "undefined".to_owned() } else { format!("u{n}") };
    json!({
        "type": "track", "event": if n.is_multiple_of(4) { "View" } else { "Pay" }, "distinct_id": user,
        "time": TIME + n * 1000, "properties": {"$app_version": version, "price": price, "order": n * 3},
    })
}

#[test]
fn few_values_are_counted_exactly_by_their_meaning() {
    let log = r#"{"type":"track","event":"Pay","distinct_id":"a","time":1735660800,"properties":{"n":19.90,"s":"苹","l":["a", "b"]}}
{"type":"track","event":"P\u0061y","distinct_id":"b","time":1735660900000,"properties":{"n":1.99e1,"s":"\u82f9","l":["a","b"]}}
{"type":"track","event":"Pay","distinct_id":"a","properties":{"gone":1},"properties":{"n":"x","n":9007199254740993,"s":null}}
{"type":"track","event":"Pay","properties":{"n":9007199254740992,"a.b":{"c":"2025-01-02"}}}
{"type":"profile_set","distinct_id":"c","properties":{"n":"other table"}}
"#;
    let report = profile(log, "");
    let pay = &report["events"][0];
    let head = |event: &Value| {
        json!(["type", "event", "count", "first", "last", "users"].map(|key| &event[key]))
    };
    assert_eq!(head(pay), json!(["track", "Pay", 4, TIME, TIME + 100_000, 2]));
    assert_eq!(head(&report["events"][1]), json!(["profile_set", null, 1, null, null, 1]));
    assert_eq!(
        json!([report["version"], report["records"], report["users"], report["trouble"]]),
        json!([1, 5, 3, []])
    );
    assert_eq!(
        *field(pay, "properties.n"),
        json!({
            "path": "properties.n", "count": 4, "types": {"number": 4}, "datetimes": 0, "distinct": 3, "estimated": false,
            "examples": [{"type": "number", "file": "log", "line": 1, "value": 19.9}],
            "range": [19.9, 9007199254740993_u64], "histogram": null,
            "commonest": [{"value": 19.9, "count": 2}, {"value": 9007199254740992_u64, "count": 1}, {"value": 9007199254740993_u64, "count": 1}],
        })
    );
    assert_eq!(field(pay, "properties.s")["types"], json!({"string": 2, "null": 1}));
    assert_eq!(
        ["s", "l"].map(|name| &field(pay, &format!("properties.{name}"))["distinct"]),
        [1, 1]
    );
    assert_eq!(field(pay, r"properties.a\.b.c")["datetimes"], 1);
    assert!(!report.to_string().contains("gone"));
}

#[test]
fn many_values_are_estimated_and_their_counts_and_range_stay_exact() {
    let report = profile(&log_of((0..30_000).map(purchase)), "");
    let is_near = |found: &Value, truth: f64, error: f64| {
        (found.as_f64().unwrap() / truth - 1.0).abs() < error
    };
    let (order, user) = (field(&report, "properties.order"), field(&report, "distinct_id"));
    assert_eq!(
        json!([order["count"], order["estimated"], order["range"], order["commonest"]]),
        json!([30_000, true, [0, 89_997], []])
    );
    assert!(
        is_near(&order["distinct"], 30_000.0, 0.03) && is_near(&report["users"], 27_001.0, 0.03)
    );
    assert_eq!(user["commonest"][0]["value"], "undefined");
    assert!(is_near(&user["commonest"][0]["count"], 3000.0, 0.3), "{user}");
    let sum = |counts: &Value| {
        counts.as_array().unwrap().iter().map(|it| it.as_u64().unwrap()).sum::<u64>()
    };
    assert!(sum(&order["histogram"]["counts"]).abs_diff(30_000) < 30);
    assert_eq!(sum(&report["timeline"]["counts"]), 30_000);
    assert_eq!(report["timeline"]["edges"][0], "2025-01-01 00:00");
}

#[test]
fn one_command_says_which_version_sends_the_wrong_type() {
    let dir = Workdir::new().with("log", log_of((0..400).map(purchase)));
    insta::assert_snapshot!(dir.run("profile log --by 'properties.$app_version'").exits(0));
    dir.run("profile log --by app_version").says("no record has app_version").exits(0);
}

#[test]
fn threads_pipes_shards_and_checkpoints_give_one_profile() {
    // Enough events with values that never repeat for the detail to be lowered on the way.
    let record = |n: u64| json!({"event": format!("E{}", n % 90), "time": TIME + n * 77_777, "a": n, "b": format!("v{}", n * n % 9973), "c": n % 700, "d": [n], "e": n + 1, "f": n + 2, "g": n + 3});
    let log = log_of((0..80_000).map(record));
    let dir = Workdir::new().with("log", &log);
    dir.run("profile log --threads 1 --report whole.json").exits(0);
    let whole = dir.read("whole.json");
    assert_eq!(field(&dir.json("whole.json")["events"][0], "b")["estimated"], true);

    dir.run("profile log --threads 7 --report r.json").exits(0);
    assert!(dir.read("r.json") == whole);
    dir.run("profile log --checkpoint state --limit 20000").exits(0);
    dir.run("profile log --checkpoint state --report r.json").exits(0);
    assert!(dir.read("r.json") == whole);
    (1..=3).for_each(|it| {
        _ = dir.run(&format!("profile log --shard {it}/3 --report part{it}.json")).exits(0)
    });
    assert!(dir.run("merge part?.json").exits(0) == whole);
    dir.feed("profile - --report r.json", log.as_bytes()).exits(0);
    let exact = |report: Value| {
        ["a", "b"]
            .map(|path| ["count", "distinct", "range"].map(|key| field(&report, path)[key].clone()))
    };
    assert_eq!(exact(dir.json("r.json")), exact(dir.json("whole.json")));
}

#[test]
fn names_that_never_repeat_are_counted_together() {
    let keys = log_of((0..3000).map(|n| json!({"event": "E", format!("k{n}"): n})));
    let report = profile(&keys, "");
    assert_eq!(
        json!([report["truncated"], field(&report, "(other fields)")["count"]]),
        json!([true, 501])
    );

    let dir = Workdir::new().with("log", log_of((0..6000).map(|n| json!({"event": n}))));
    let screen = dir.run("profile log").exits(0);
    assert!(
        screen.contains("too many names") && screen.contains("(other events)    1,000"),
        "{screen}"
    );
    assert!(screen.lines().count() < 45, "{screen}");

    let split = profile(
        &log_of((0..3000).map(|n| json!({"event": if n < 2999 { "E" } else { "Late" }, "id": n}))),
        "--by id",
    );
    let ends = [&split["events"][0], split["events"].as_array().unwrap().last().unwrap()];
    assert_eq!(
        json!(ends.map(|it| [&it["event"], &it["by"], &it["count"]])),
        json!([["E", "(other values)", 499], ["Late", "(other values)", 1]])
    );
}

#[test]
fn a_few_wrong_clocks_do_not_squeeze_the_timeline() {
    let strays = [json!({"time": 5}), json!({"time": 1e300}), json!({"time": -1e300})];
    let report = profile(&log_of((0..100).map(purchase).chain(strays)), "--timezone UTC");
    let timeline = &report["timeline"];
    assert_eq!(
        json!([timeline["seconds"], timeline["outside"], timeline["edges"][0]]),
        json!([1, 3, "2024-12-31 16:00:00"])
    );
}
