//! Flat tables: written as CSV and Parquet, and read back by `import exported`.

use serde_json::json;

use crate::workdir::{Workdir, log_of};

const FORMATS: [&str; 3] = ["csv", "csv.gz", "parquet"];

/// Values that a table could alter, each as JSON.
#[rustfmt::skip]
const AWKWARD: [&str; 46] = [
    "0", "1", "-5", "19.90", "1e-7", "1.0E7", "1e400", "9007199254740993", "-9223372036854775808",
    "12345678901234567890123", "0.1234567890123456789012", "0.30000000000000004", "true", "false",
    r#""""#, r#"" ""#, r#""007""#, r#""1""#, r#""true""#, r#""NULL""#, r#""\\N""#, r#""\\.""#,
    r#""+8613800000000""#, r#""=1+1""#, r#""@a""#, r#""-5""#, r#""'=a""#, r#""'a""#, r#""\t=a""#,
    r#"" =a""#, r#""=\"007\"""#, r#""a,\"b\"\r\nc\rd\u0000""#, r#""[\"a\"]""#, r#""{\"a\":1} ""#,
    r#""\ud83d""#, r#""北京 😀""#, r#""2024-03-01""#, "[]", r#"[""]"#, r#"["a","b\nc","a"]"#, "[1,null]",
    r#"[["a"]]"#, "{}", r#"{"a":{"b":null}}"#, r#""N/A""#, r#""a;=b""#,
];

fn record(properties: &str) -> String {
    format!(
        r#"{{"type":"track","event":"Pay","distinct_id":"u","time":1,"properties":{{{properties}}}}}"#
    ) + "\n"
}

/// Reads the table at `name` back, and checks that it has the records of `log`.
#[track_caller]
fn reads_back(dir: &Workdir, name: &str) {
    dir.run(&format!("import exported -f {name} -O back --overwrite")).exits(0);
    let ran = dir.run("diff log back");
    assert_eq!(ran.status, 0, "{name}: {}{}", ran.stdout, ran.stderr);
}

#[test]
fn every_value_comes_back_alone_and_beside_any_other() {
    let members = |second: bool| {
        let pairs =
            AWKWARD.iter().flat_map(|a| AWKWARD.iter().map(move |b| if second { b } else { a }));
        Vec::from_iter(pairs.enumerate().map(|(n, json)| format!(r#""p{n}":{json}"#))).join(",")
    };
    let dir = Workdir::new()
        .with("log", [record(&members(false)), record(""), record(&members(true))].concat());
    for format in FORMATS {
        dir.run(&format!("run log -o out.{format}")).exits(0);
        reads_back(&dir, &format!("out.{format}"));
    }
}

#[test]
fn the_logs_of_the_sdks_come_back() {
    let dir = Workdir::new().with_fixture("sdk");
    dir.run("run fixtures/sdk -o log -o out.csv -o out.parquet").exits(0);
    for name in ["out.csv", "out.parquet"] {
        dir.run(&format!("import exported -f {name} -O back --overwrite")).exits(0);
        // Python's has a null.
        dir.run("diff log back --delivered").exits(0);
    }
}

#[test]
fn a_csv_has_the_top_level_fields_and_then_the_properties() {
    let records = [
        r#"{"_track_id":7,"time":5,"type":"track","properties":{"price":19.90,"type":"a","phone":"+86"}}"#,
        r#"{"item_id":"7","lib":{"$lib":"Java"},"properties":{"=cmd":["a"],"price":null,"phone":"","phone":"@b"}}"#,
    ];
    let dir = Workdir::new().with("log", records.join("\n"));
    dir.run("run log -o out.csv").exits(0);
    let expected = r#"type,event,distinct_id,item_id,time,lib,_track_id,price,properties.type,phone,'=cmd
track,,,,5,,7,19.90,a,'+86,
,,,"7",,"{""$lib"":""Java""} ",,,,'@b,"[""a""] "
"#;
    assert_eq!(dir.read("out.csv"), expected);
    dir.feed("run - -o chinese.csv", record(r#""a":"\u5317""#).as_bytes()).exits(0);
    assert!(dir.read("chinese.csv").starts_with("\u{FEFF}type,"));
}

/// It has two row groups.
fn long_log() -> String {
    let padding = "x".repeat(700);
    let row = |n| {
        record(&format!(
            r#""n":{n},"text":"{padding}{n}","few":"v{}","tags":["{}"]"#,
            n % 300,
            n % 3
        ))
    };
    String::from_iter((0..16_000).map(row)) + &record(r#""n":"many","late":[true],"few":1.5"#)
}

#[test]
fn the_last_record_of_a_pipe_may_add_a_column_or_change_its_type() {
    let dir = Workdir::new().with("log", long_log());
    dir.feed("run - -o piped.csv -o piped.parquet --threads 1", &dir.bytes("log")).exits(0);
    dir.run("run log -o out.csv -o out.parquet --threads 4").exits(0);
    for format in ["csv", "parquet"] {
        assert!(dir.bytes(&format!("piped.{format}")) == dir.bytes(&format!("out.{format}")));
        reads_back(&dir, &format!("out.{format}"));
    }
    let shard = |n| dir.run(&format!("import exported -f out.parquet -O - --shard {n}/5")).exits(0);
    assert!(String::from_iter((1..=5).map(shard)) == dir.read("back"));
}

#[test]
fn tables_go_with_checkpoints_templates_and_shards() {
    let event = |n: usize| json!({"type": "track", "event": format!("E{}", n / 30), "properties": {format!("p{}", n / 20): n}});
    for format in FORMATS {
        let dir = Workdir::new().with("log", log_of((0..90).map(event)));
        dir.run(&format!("run log -o whole.{format}")).exits(0);
        let command =
            format!("run log -o out.{format} -o by/{{event}}.{format} --checkpoint state");
        for more in ["--limit 40", "--limit 50", "", ""] {
            dir.run(&format!("{command} {more}")).exits(0);
        }
        assert_eq!(dir.bytes(&format!("out.{format}")), dir.bytes(&format!("whole.{format}")));
        assert!(dir.names().iter().all(|name| !name.starts_with('.')), "{:?}", dir.names());
        assert_eq!(std::fs::read_dir(dir.path("by")).unwrap().count(), 3);
        reads_back(&dir, "by");

        dir.write("parts/_SUCCESS", "");
        for n in 1..=2 {
            dir.run(&format!("run log --shard {n}/2 -o parts/{n}.{format}")).exits(0);
        }
        reads_back(&dir, "parts");
    }
}

#[test]
fn a_table_of_no_records_has_its_columns() {
    let dir = Workdir::new().with("log", "");
    dir.run("run log -o out.csv -o out.parquet").exits(0);
    assert_eq!(dir.read("out.csv"), "type,event,distinct_id,time\n");
    ["out.csv", "out.parquet"].into_iter().for_each(|name| reads_back(&dir, name));
}

#[test]
fn what_cannot_be_a_table_is_refused() {
    let wide = Vec::from_iter((0..10_001).map(|n| format!(r#""p{n}":1"#))).join(",");
    let dir =
        Workdir::new().with("log", record("")).with("old.csv", "a").with("wide", record(&wide));
    for (command, why) in [
        ("run log -o out.xlsx", "does not write"),
        ("run log -o out.TAR.gz", "does not write"),
        ("run log -o {event}.parquet.gz", "does not write"),
        ("run log --follow -o out.parquet", "has no end"),
        ("import json -p log -O old.csv", "--overwrite"),
        ("run wide -o out.parquet", "over 10,000 fields"),
        ("run wide -o old.csv", "over 10,000 fields"),
    ] {
        dir.run(command).says(why).exits(2);
        assert_eq!(dir.names(), ["log", "old.csv", "wide"]);
    }
    assert_eq!(dir.read("old.csv"), "a");
}

#[test]
fn a_damaged_parquet_file_stops_the_run_and_is_named() {
    let dir = Workdir::new().with(
        "log",
        String::from_iter((0..300).map(|n| record(&format!(r#""n":{n},"l":["{n}"]"#)))),
    );
    dir.run("run log -o good.parquet").exits(0);
    dir.run("run good.parquet").says("--import 'exported -f FILE'").exits(2);
    let good = dir.bytes("good.parquet");
    for len in [5, good.len() / 2, good.len() - 1] {
        dir.write("bad.parquet", &good[..len]);
        dir.run("import exported -f bad.parquet -O out")
            .says("bad.parquet: its Parquet data is damaged")
            .exits(2);
    }
    // Not every byte of a footer matters, but none may cause a crash.
    for at in (5..good.len()).step_by(23) {
        let mut bad = good.clone();
        bad[at] ^= 0x15;
        dir.write("bad.parquet", bad);
        let ran = dir.run("import exported -f bad.parquet -O - --rejects /dev/null");
        assert!(ran.status <= 2 && !ran.stderr.contains("panicked"), "{at}: {}", ran.stderr);
    }
}

#[test]
fn parquet_is_read_wherever_a_csv_is() {
    let rows =
        [r#""sku":7,"price":19.9,"new":true,"code":"007","tags":["a|b"]"#, r#""sku":8,"price":5"#];
    let chain = "[[stage]]\nuse = 'lookup'\nfile = 't.parquet'\nfrom = 'n'\ncolumn = 'sku'\n\
                 fields = { p = 'price', c = 'code', t = 'tags', b = 'new' }";
    let dir = Workdir::new().with("log", rows.map(record).concat()).with("chain", chain);
    dir.run("run log -o t.parquet").exits(0);
    let joined = dir.feed("run - --chain chain", b"{\"n\":7}\n{\"n\":8}").exits(0);
    assert_eq!(
        joined,
        "{\"n\":7,\"p\":19.9,\"c\":\"007\",\"t\":[\"a|b\"],\"b\":true}\n{\"n\":8,\"p\":5}\n"
    );
    dir.run("import csv_profile -f t.parquet -df sku -pl price,new,code,tags -O out").exits(0);
    assert_eq!(dir.column("out", "/distinct_id"), r#"["7","8"]"#);
    let expected =
        json!([{"price": 19.9, "new": true, "code": "007", "tags": ["a|b"]}, {"price": 5}]);
    assert_eq!(dir.column("out", "/properties"), expected.to_string());
}
