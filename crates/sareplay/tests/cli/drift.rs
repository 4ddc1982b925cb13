//! `sareplay profile --against`.

use serde_json::{Value, json};

use crate::workdir::{Workdir, log_of};

fn event(name: &str, properties: Value) -> Value {
    json!({"type": "track", "event": name, "properties": properties})
}

fn days() -> Workdir {
    let monday = (0..300).map(|n| match n % 3 {
        0 => event("Share", json!({})),
        _ => event("Pay", json!({"price": n, "coupon": "A", "city": "北京", "steady": 1})),
    });
    let friday = (0..300).map(|n| match n % 3 {
        0 => event("Refund", json!({"why": "late"})),
        _ => {
            let (price, city) =
                (if n == 1 { json!("1") } else { json!(n) }, (n % 2 == 0).then_some("北京"));
            event("Pay", json!({"price": price, "channel": "app", "city": city, "steady": 2}))
        }
    });
    Workdir::new().with("monday", log_of(monday)).with("friday", log_of(friday))
}

fn drift(report: &Value) -> Vec<String> {
    let describe =
        |it: &Value| format!("{} {} {}", it["kind"], it["event"], it["path"]).replace('"', "");
    report["drift"].as_array().unwrap().iter().map(describe).collect()
}

const DRIFT: [&str; 6] = [
    "removed Share ",
    "added Refund ",
    "retyped Pay properties.price",
    "removed Pay properties.coupon",
    "added Pay properties.channel",
    "presence Pay properties.city",
];

#[test]
fn what_came_went_or_changed_is_drift() {
    let dir = days();
    let screen = dir.run("profile friday --against monday --report r.json").exits(1);
    assert_eq!(drift(&dir.json("r.json")), DRIFT);
    insta::assert_snapshot!(screen.split("\n\n").next().unwrap());

    dir.append("monday", "broken\n");
    assert!(
        dir.run("profile monday --against monday")
            .exits(0)
            .starts_with("Drift since monday (300 records, and 1 rejected)\n  none")
    );
    dir.write("nothing", "");
    dir.run("profile nothing --against monday").exits(1);
    dir.write("damaged", dir.read("monday") + &"broken\n".repeat(100));
    dir.run("profile damaged --against monday --report r.json").exits(1);
    assert_eq!(drift(&dir.json("r.json")), ["presence (rejects) "]);
}

#[test]
fn the_older_log_may_be_a_saved_profile_and_the_newer_one_in_shards() {
    let dir = days();
    dir.run("profile monday --by properties.price --report monday.json").exits(0);
    for shard in 1..=2 {
        dir.run(&format!(
            "profile friday --against monday.json --shard {shard}/2 --report {shard}.json"
        ))
        .exits(0);
    }
    dir.run("merge 1.json 2.json -o r.json").says("drifted").exits(1);
    assert_eq!(drift(&dir.json("r.json")), DRIFT);

    dir.run("profile monday --against monday.json --event Pay")
        .says("saved with another --event")
        .exits(2);
    dir.run("profile monday --shard 2/2 --report 2.json").exits(0);
    dir.run("merge 1.json 2.json").says("a shard of other input").exits(2);
    dir.run("profile friday --against 1.json").says("merge the shards first").exits(2);
    dir.run("run monday --report changes.json -o out").exits(0);
    dir.run("profile friday --against changes.json").says("not a profile").exits(2);
    dir.write("damaged.json", dir.read("monday.json").replace("null\n", "null,\n"));
    dir.run("profile friday --against damaged.json").says("the report is damaged").exits(2);
    dir.write(
        "newer.json",
        dir.read("monday.json").replacen("\"version\": 1", "\"version\": 2", 1),
    );
    dir.run("profile friday --against newer.json").says("a newer sareplay").exits(2);
    dir.run("profile friday --against monday.json --report monday.json").exits(2);
    dir.run("profile friday --against monday --save-plan monday").exits(2);
    assert_eq!(dir.json_lines("monday").len(), 300);
}

#[test]
fn samples_of_one_source_do_not_drift() {
    let sample = |seed: u64, len: usize| {
        let mut random = fastrand::Rng::with_seed(seed);
        log_of((0..len).map(|_| {
            let fields = [50, 20, 90, 3].into_iter().filter(|&percent| random.u32(..100) < percent);
            let properties =
                Value::from_iter(Vec::from_iter(fields.map(|it| (format!("in{it}"), json!(1)))));
            event(["View", "View", "View", "Pay", "Rare"][random.usize(..41) / 10], properties)
        }))
    };
    for (seed, sizes) in
        [[5, 5], [12, 12], [40, 40], [20, 3000], [3000, 20], [3000, 3000]].into_iter().enumerate()
    {
        let dir = Workdir::new()
            .with("a", sample(2 * seed as u64, sizes[0]))
            .with("b", sample(2 * seed as u64 + 1, sizes[1]));
        let ran = dir.run("profile a --against b");
        assert_eq!(ran.status, 0, "{}", ran.stdout);
    }
}

#[test]
fn a_rare_field_of_many_events_and_dates_that_are_no_longer_dates_are_drift() {
    let day = |properties: fn(u32) -> Value| {
        log_of((0..400).map(|n| event(&format!("E{}", n % 10), properties(n))))
    };
    let dir = Workdir::new()
        .with("old", day(|_| json!({"at": "2025-01-02"})))
        .with("phones", day(|n| json!({"at": "2025-01-02", "phone": (n < 20).then_some("1")})))
        .with("slashes", day(|_| json!({"at": "01/02/2025"})));
    for (new, first) in
        [("phones", "added E0 properties.phone"), ("slashes", "retyped E0 properties.at")]
    {
        dir.run(&format!("profile {new} --against old --report r.json")).exits(1);
        assert_eq!(
            (&*drift(&dir.json("r.json"))[0], drift(&dir.json("r.json")).len()),
            (first, 10)
        );
    }
}
