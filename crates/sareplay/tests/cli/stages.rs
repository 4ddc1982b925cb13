use serde_json::{Value, json};

use crate::workdir::{Workdir, repository};

pub fn stage(settings: &str, input: &str) -> Workdir {
    Workdir::new().with("chain", format!("[[stage]]\n{settings}")).with("in", input)
}

#[test]
fn the_manuals_are_the_reference_page_and_their_examples_hold() {
    let listing = Workdir::new().run("processors").exits(0);
    let names = Vec::from_iter(listing.lines().map(|line| line.split_whitespace().next().unwrap()));
    let manuals = Workdir::new().run(&format!("processors {}", names.join(" "))).exits(0);
    for (name, manual) in
        names.iter().zip(manuals.split("## ").skip(1)).filter(|(name, _)| **name != "jar")
    {
        let block = |language: &str| {
            manual.split("```").skip(1).step_by(2).find_map(|it| it.strip_prefix(language))
        };
        let lines = |label| {
            String::from_iter(
                block("\n")
                    .expect(name)
                    .split_inclusive('\n')
                    .filter_map(|it| it.strip_prefix(label)),
            )
        };
        let chain = block("toml\n").map_or(format!("[[stage]]\nuse = '{name}'"), String::from);
        let dir = Workdir::new()
            .with("chain", chain)
            .with("in", lines("in   "))
            .with("products.csv", block("csv\n").unwrap_or_default());
        assert_eq!(dir.run("run in --chain chain").exits(0), lines("out  "), "{name}");
    }
    let page = std::fs::read_to_string(repository().join("docs/stages.md")).unwrap();
    assert!(
        page.ends_with(&manuals[..manuals.len() - 1]),
        "end docs/stages.md with: sareplay processors {}",
        names.join(" ")
    );
}

#[test]
fn a_wildcard_matches_an_empty_key() {
    let record = r#"{"":{"id":1},"properties":{"":{"id":1},"a":2}}"#;
    let cases = [
        ("use = 'remove'\nfields = ['properties.*']", r#"{"":{"id":1},"properties":{}}"#),
        ("use = 'remove'\nfields = ['**.id']", r#"{"":{},"properties":{"":{},"a":2}}"#),
        (
            "use = 'remove'\nfields = ['properties.*.id']",
            r#"{"":{"id":1},"properties":{"":{},"a":2}}"#,
        ),
        ("use = 'keep'\nnames = ['*']", record),
        ("use = 'keep'\nnames = ['a']", r#"{"":{"id":1},"properties":{"a":2}}"#),
        ("use = 'keep'\nwithin = ''\nnames = ['properties.a']", r#"{"properties":{"a":2}}"#),
    ];
    for (settings, expected) in cases {
        let written = stage(settings, record).run("run in --chain chain -o -").exits(0);
        assert_eq!(written.trim_end(), expected, "{settings}");
    }
}

#[test]
fn lookup_reads_a_spreadsheet_and_refuses_a_key_that_repeats() {
    let settings = "use = 'lookup'\nfile = 't.csv'\nfrom = 'id'\ncolumn = '编号'\nencoding = 'gbk'\non_miss = 'reject'\n\
        fields = { zip = '邮编', n = 'n' }\ntext = ['邮编']\nset = { known = true }";
    let table = |rows: &str| {
        encoding_rs::GBK.encode(&format!("表\r\n编号;邮编;n\r\n{rows}")).0.into_owned()
    };
    let dir =
        stage(settings, "{\"id\":1.0}\n{\"id\":2}\n").with("t.csv", table("1;200;3\r\n;;\r\n"));
    let out = dir.run("run in --chain chain --rejects r").says("in:2: id is not in t.csv").exits(1);
    assert_eq!(out, "{\"id\":1.0,\"zip\":\"200\",\"n\":3,\"known\":true}\n");
    dir.write("t.csv", table("1;;\n2;;\n1;;\n"));
    dir.run("run in --chain chain").says("lines 3 and 5 have the same key").exits(2);
}

#[test]
fn lookup_takes_keys_as_they_are_written_if_their_column_is_text() {
    let settings =
        "use = 'lookup'\nfile = 't.csv'\nfrom = 'os'\ncolumn = 'os'\nfields = { v = 'v' }";
    let (log, table) = ("{\"os\":\"10.0\"}\n{\"os\":\"11\"}\n", "os,v\n10,a\n10.0,b\n11.0,c\n");
    let dir = stage(settings, log).with("t.csv", table);
    dir.run("run in --chain chain").says("or list the column in `text`").exits(2);
    let dir = stage(&format!("{settings}\ntext = ['os']"), log).with("t.csv", table);
    dir.run("run in --chain chain -o out").exits(0);
    assert_eq!(dir.column("out", "/v"), r#"["b",null]"#);
}

#[test]
fn a_sample_is_of_whole_users_and_grows_with_its_rate() {
    let log =
        String::from_iter((0..8000).map(|n| format!("{{\"distinct_id\":\"u{}\"}}\n", n % 4000)));
    let kept = |settings| {
        stage(&format!("use = 'sample'\n{settings}"), &log).run("run in --chain chain").exits(0)
    };
    let [tenth, fifth, other] = ["rate = 0.1", "rate = 0.2", "rate = 0.1\nseed = 'b'"].map(kept);
    let (first, second) = tenth.split_at(tenth.len() / 2);
    assert!(first == second && (340..460).contains(&first.lines().count()) && other != tenth);
    assert!(
        first.lines().all(|user| fifth.contains(user))
            && kept("rate = 1") == log
            && kept("rate = 0").is_empty()
    );
    stage("use = 'sample'\nrate = 5", "").run("run in --chain chain").says("0.05 for 5%").exits(2);
}

#[test]
fn first_seen_goes_by_the_effective_project() {
    let events = ["", r#","project":"shop""#, r#","project":"default""#].iter().zip(1..);
    let log = String::from_iter(events.map(|(more, time)| {
        format!("{{\"type\":\"track\",\"distinct_id\":\"u\",\"time\":{time}{more}}}\n")
    }));
    let dir = stage("use = 'first_seen'\nto = 'new'", &log);
    for (flags, expected) in
        [("", "[true,true,false]"), ("--request project=shop", "[true,false,true]")]
    {
        dir.run(&format!("run in --chain chain -o out {flags}")).exits(0);
        assert_eq!(dir.column("out", "/new"), expected);
    }
}

#[test]
fn logagent_gives_what_the_real_one_uploaded() {
    let dir = stage("use = 'logagent'\nid = 'demo_host'", "").with_fixture("logagent");
    dir.run(
        "run fixtures/logagent/service.log.1 --chain chain -o out --now 2027-01-02T06:34:34.648Z",
    )
    .exits(1);
    let uploaded = dir.json("fixtures/logagent/uploaded.json");
    // sareplay rejects a line with text after its record, and the others are of other files.
    let is_ours =
        |it: &&Value| it["la"]["n"] == "service.log.1" && it["distinct_id"] != "trailing_text";
    let (theirs, ours) = (
        Vec::from_iter(uploaded.as_array().unwrap().iter().filter(is_ours).cloned()),
        dir.json_lines("out"),
    );
    assert_eq!((ours.len(), theirs.len()), (23, 23));
    for (ours, mut theirs) in ours.into_iter().zip(theirs) {
        let left_on_by_mistake = theirs["error_type"].is_string();
        theirs
            .as_object_mut()
            .unwrap()
            .retain(|key, _| key != "la" && (!left_on_by_mistake || ours.get(key).is_some()));
        theirs["lib"]["$lib_detail"] = json!("demo_host##fixtures/logagent/service.log.1");
        if theirs["type"] == "item_set" {
            theirs["time"] = json!(1_798_871_674_648_u64);
        }
        assert_eq!(ours, theirs);
    }
}

#[test]
fn shift_time_keeps_a_value_what_it_is() {
    let shift = |by: &str, value: &str| {
        let dir = stage(
            &format!("use = 'shift_time'\nby = '{by}'\nfields = ['at']"),
            &format!(r#"{{"at":{value}}}"#),
        );
        let out = dir.run("run in --chain chain --rejects r").stdout;
        out.strip_prefix(r#"{"at":"#).map(|rest| rest.trim_end_matches("}\n").to_owned())
    };
    for (by, value, moved) in [
        ("7d", r#""20250131""#, Some(r#""20250207""#)),
        ("7d", "20250131", Some("20250207")),
        ("1h", "20250131233000", Some("20250201003000")),
        ("7d", r#""1735660800""#, Some(r#""1736265600""#)),
        ("1s", "1735660800000001", Some("1735660801000001")),
        ("7d", r#""2025-01-01 09:30:00.123456""#, Some(r#""2025-01-08 09:30:00.123456""#)),
        ("1h", "20250131", None),
        ("7d", "2025013109", None),
        ("7d", "202501", None),
        ("7d", "0", None),
    ] {
        assert_eq!(shift(by, value).as_deref(), moved, "{value} by {by}");
    }
    let dir = stage("use = 'shift_time'\nby = '7d'", r#"{"time":"20250131"}"#);
    assert_eq!(dir.run("run in --chain chain").exits(0), "{\"time\":\"20250207\"}\n");
}

#[test]
fn no_stage_makes_a_record_that_could_not_be_read() {
    let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    let deep = format!("{{\"a\":{}}}\n{{\"a\":{}}}\n", nested(126), nested(127));
    let dir = stage("use = 'rename'\nfields = { a = 'b.a' }", &deep);
    dir.run("run in --chain chain -o out").says("in:2: the stage nests the record more").exits(1);
    dir.run("run out").says("1 written").exits(0);

    // Its reject has twice as many backslashes, and is over the limit of a line.
    let long = format!("{{\"a\":\"{}\"}}\n{{\"a\":1}}\n", r"\\".repeat(9 << 19));
    let dir = stage("use = 'derive'\nrecords = [{ copy = { b = 'a' } }]", &long);
    dir.run("run in --chain chain -o out").says("in:1: the stage takes the record over").exits(1);
    dir.run("run out").says("2 written").exits(0);
    assert!(long.starts_with(&dir.run("run out.rejects.jsonl").says("1 written").exits(0)));
}
