//! Expressions in chains, and the stages that reshape records.

use std::collections::HashSet;

use crate::stages::stage;
use crate::workdir::Workdir;

#[test]
fn a_mistake_points_at_its_place_in_the_file() {
    for when in [r#""event = '\\' OR lowr(a)""#, "'''\nevent = 'é' OR\n  lowr(a)'''"] {
        let ran = stage(&format!("use = 'drop'\nwhen = {when}"), "").run("run in --chain chain");
        let ran = ran.says("unknown function `lowr`; did you mean `lower`?");
        let lines = Vec::from_iter(ran.stderr.lines());
        let mark = lines.iter().position(|line| line.contains('^')).unwrap();
        assert_eq!(lines[mark].find('^'), lines[mark - 1].find("lowr"), "{}", ran.stderr);
    }
    let dir = stage("use = 'compute'\nfields.a = 1", "");
    dir.run("run in --chain chain").says("chain:3: an expression is in quotes").exits(2);
}

#[test]
fn fields_are_computed_in_the_order_written() {
    let fields =
        "fields.p.a = '1'\nfields.b = 'p.a + 1'\nfields.p.c = 'b + 1'\nfields.time = 'now()'";
    let dir = stage(&format!("use = 'compute'\n{fields}"), "{}");
    let ran = dir.run("run in --chain chain --now 2025-01-01T00:00:00Z");
    assert_eq!(ran.stderr.lines().count(), 1, "{}", ran.stderr);
    assert_eq!(ran.exits(0), "{\"p\":{\"a\":1,\"c\":3},\"b\":2,\"time\":1735689600000}\n");
}

#[test]
fn a_condition_that_fails_follows_on_error_even_before_a_stage_with_state() {
    let log = "{\"k\":1,\"n\":5}\n{\"k\":1,\"n\":\"x\"}\n{\"k\":1,\"n\":6}\n";
    let dir = stage("use = 'dedupe'\nkey = 'k'\nwhen = 'n > 1'", log);
    let ran =
        dir.run("run in --chain chain -o out").says("in:2: in `n > 1`, n is a string (\"x\")");
    ran.says("1 written   1 dropped   1 rejected").exits(1);
    let dir = stage("use = 'drop'\nwhen = 'n > 1'\non_error = 'original'", log);
    assert_eq!(dir.run("run in --chain chain").exits(0), "{\"k\":1,\"n\":\"x\"}\n");
    let dir = stage("use = 'drop'\nwhen = 'n > 1'\non_error = 'stop'", log);
    dir.run("run in --chain chain").says("in:2").exits(2);
}

#[test]
fn what_never_applied_is_named_also_across_a_checkpoint_and_shards() {
    let chain = r#"stage = [
        { use = "drop", name = "tests", when = { "items.0.sku" = "a" } },
        { use = "compute", fields = { a = "early + late + typo" } },
        { use = "set", fields = { b = 1 } },
    ]"#;
    let log = format!("{{\"early\":1}}\n{}{{\"late\":1}}\n", "{\"items\":[]}\n".repeat(50_000));
    let dir = Workdir::new().with("in", log).with("chain", chain);
    dir.run("run in --chain chain -o out --checkpoint state --limit 10")
        .says("late (stage")
        .exits(0);
    let ran = dir.run("run in --chain chain -o out --checkpoint state");
    let ran = ran.says("never there: items.0.sku (stage `tests`), typo (stage `compute`)\n");
    ran.says("never applied: `tests`, `compute`\n").exits(0);
    for shard in 1..=2 {
        dir.run(&format!("run in --chain chain -o out --shard {shard}/2 --summary s{shard}"))
            .exits(0);
    }
    dir.run("merge s1 s2 -o all.json").exits(0);
    assert_eq!(dir.json("all.json")["stages"][1]["missing_paths"], serde_json::json!(["typo"]));

    let script = "{ if = 'return true', value = 'return resolvedValues.price' }";
    let settings =
        format!("use = 'convert'\nfields.p.n = [{{ type = 'IfElse', param = {script} }}]");
    let dir = stage(&settings, "{\"p\":{\"n\":1,\"price\":2}}");
    dir.run("run in --chain chain").says("never there: price (stage `convert`)").exits(0);
}

#[test]
fn a_uuid_is_the_same_in_each_run_and_differs_between_equal_records() {
    let chain = r#"stage = [
        { use = "explode", field = "list" },
        { use = "compute", fields = { a = "uuid()", b = "uuid()" } },
    ]"#;
    let record = format!("{{\"list\":[1,1],\"padding\":\"{}\"}}", "x".repeat(2000));
    let log = format!("{record}\n").repeat(300) + &format!("[{}]\n", vec![record; 700].join(","));
    let dir = Workdir::new().with("in", log).with("chain", chain);
    let whole = dir.run("run in --chain chain").exits(0);
    let shards =
        ["1/3", "2/3", "3/3"].map(|it| dir.run(&format!("run in --chain chain --shard {it}")));
    assert!(String::from_iter(shards.map(|ran| ran.exits(0))) == whole);
    dir.write("out", whole);
    let records = dir.json_lines("out");
    let ids = records.iter().flat_map(|it| ["a", "b"].map(|key| it[key].as_str().unwrap()));
    let ids: HashSet<_> =
        ids.inspect(|id| assert_eq!((id.len(), &id[14..15]), (36, "4"))).collect();
    assert_eq!(ids.len(), 4000);
}

#[cfg(unix)]
#[test]
fn a_uuid_is_random_in_live_input() {
    use crate::daemon::{Daemon, eventually};

    let dir = stage("use = 'compute'\nfields.id = 'uuid()'", "{}\n");
    for out in ["one", "two"] {
        let daemon = Daemon::start(&dir, &format!("run in --follow --chain chain -o {out}"));
        assert!(eventually(|| dir.path(out).metadata().is_ok_and(|file| file.len() > 0)));
        daemon.stop().exits(0);
    }
    assert_ne!(dir.read("one"), dir.read("two"));
}

#[test]
fn wildcards_remove_and_keep_at_any_depth() {
    let log =
        r#"{"id":1,"properties":{"a.b":1,"d_1":2,"o":{"id":3,"x":4},"e":{"y":5},"l":[{"id":6}]}}"#;
    for (settings, expected) in [
        (
            "use = 'remove'\nfields = ['**.id', 'properties.d_*', 'properties.*\\.b']",
            r#"{"properties":{"o":{"x":4},"e":{"y":5},"l":[{"id":6}]}}"#,
        ),
        (
            "use = 'keep'\nnames = ['o.i*', 'e', 'l.id']",
            r#"{"id":1,"properties":{"o":{"id":3},"e":{"y":5}}}"#,
        ),
        ("use = 'keep'\nwithin = ''\nnames = ['id']", r#"{"id":1}"#),
        ("use = 'keep'\nnames = []", r#"{"id":1,"properties":{}}"#),
    ] {
        assert_eq!(stage(settings, log).run("run in --chain chain").exits(0).trim_end(), expected);
    }
    let dir = stage("use = 'keep'\nnames = ['properties.o']", log);
    dir.run("run in --chain chain").says("write `o` for `properties.o`").exits(2);
}

#[test]
fn nothing_that_is_removed_stays_under_a_repeated_key() {
    let log =
        r#"{"properties":{"phone":1},"properties":{"a":{"phone":2,"x":1},"a":0,"a":{"x":2}}}"#;
    for settings in [
        "use = 'keep'\nnames = ['a.x']",
        "use = 'remove'\nfields = ['**.phone']",
        "use = 'remove'\nfields = ['properties.a.phone']",
    ] {
        let out = stage(settings, log).run("run in --chain chain").exits(0);
        assert_eq!(out, "{\"properties\":{\"a\":{\"x\":2}}}\n", "{settings}");
    }
    let dir = stage("use = 'remove'\nfields = ['**.phone']", r#"{"a":{"phone":1},"a":0}"#);
    assert_eq!(dir.run("run in --chain chain").exits(0), "{\"a\":0}\n");
    let dir = stage("use = 'keep'\nnames = ['x']", r#"{"properties":"{\"phone\":1}"}"#);
    dir.run("run in --chain chain")
        .says("properties is a string")
        .says("there: properties.x")
        .exits(1);
}

#[test]
fn no_derived_record_has_the_track_id_of_its_source_or_of_another() {
    let items = vec![r#"{"items":1}"#; 500].join(",");
    let order = format!("{{\"_track_id\":0,\"properties\":{{\"items\":[{items}]}}}}\n");
    let dir = stage("use = 'explode'\nfield = 'properties.items'", &order.repeat(2));
    dir.run("run in --chain chain -o out").exits(0);
    let records = dir.json_lines("out");
    let ids = HashSet::<i64>::from_iter(records.iter().map(|it| it["_track_id"].as_i64().unwrap()));
    // An order that was sent twice gives the same records twice.
    assert!(ids.len() == 500 && !ids.contains(&0) && records[..500] == records[500..]);
    assert_eq!(records[0]["properties"]["items"], 1);

    let dir = stage("use = 'derive'\nrecords = [{ copy = { _track_id = '_track_id' } }]", &order);
    dir.run("run in --chain chain -o out").exits(0);
    assert_eq!(dir.column("out", "/_track_id"), "[0,null]");
    let dir = stage("use = 'explode'\nfield = 'a'", "{\"a\":\"x\"}");
    dir.run("run in --chain chain").says("a is a string, where an array is needed").exits(1);
}
