use std::io::Write;

use serde_json::{Value, json};

use crate::server::{Server, status};
use crate::workdir::{Workdir, gzip};

const NOW: &str = "--now 2025-01-02T00:00:00Z";

/// A DataX job of events. `writer` is laid over the writer's usual parameter.
pub fn job(reader: (&str, Value), columns: Value, writer: Value) -> Value {
    let mut parameter = json!({
        "type": "track", "sdkDataAddress": "log", "column": columns,
        "track": {"distinctIdColumn": "uid", "eventName": "Buy"},
    });
    parameter.as_object_mut().unwrap().extend(writer.as_object().unwrap().clone());
    let [reader, writer] = [reader, ("sahistorywriter", parameter)]
        .map(|(name, it)| json!({"name": name, "parameter": it}));
    json!({"job": {"content": [{"reader": reader, "writer": writer}]}})
}

fn text_job(reader: Value, columns: Value) -> Value {
    job(("txtfilereader", reader), columns, json!({}))
}

fn counting_job(converters: Value) -> Value {
    text_job(
        json!({"path": "in*"}),
        json!([{"name": "uid", "index": 0}, {"name": "n", "index": 1, "dataConverters": converters}]),
    )
}

fn with(job: &Value, rows: impl AsRef<[u8]>) -> Workdir {
    Workdir::new().with("job", format!("{job:#}")).with("in", rows)
}

#[test]
fn the_three_types_of_record() {
    let columns = json!([
        {"name": "uid", "index": 0},
        {"name": "$time", "index": 1, "dataConverters": [{"type": "Str2Date"}]},
        {"name": "price", "index": 2, "dataConverters": [{"type": "Str2BigDecimal"}]},
        {"name": "$project", "index": 3},
    ]);
    let mut written = String::new();
    for writer in [
        json!({}),
        json!({"type": "USER", "user": {"distinctIdColumn": "uid", "isLoginId": "FALSE"}}),
        json!({"type": "item", "item": {"itemIdColumn": "uid", "itemType": "course", "typeIsColumn": false}}),
    ] {
        let dir = with(
            &job(("txtfilereader", json!({"path": "in"})), columns.clone(), writer),
            "u1,2021-07-01,12.50,shop\n",
        );
        written += &dir.run(&format!("job job {NOW} -o -")).exits(0);
    }
    insta::assert_snapshot!(written);
}

#[test]
fn special_columns() {
    let names = ["uid", "eventEventName", "eventIsLoginId", "$time_free", "$lib"];
    let columns = Value::from_iter(
        names.iter().enumerate().map(|(index, name)| json!({"name": name, "index": index})),
    );
    let dir = with(
        &text_job(json!({"path": "in"}), columns),
        "a,,,,\nb,Pay,0,false,js\n,,,,\nd,user_tag1,,,\ne,,maybe,,\nf\n",
    );
    dir.run("job job -o out").says("2 written").exits(1);
    assert_eq!(dir.column("out", "/event"), r#"["Buy","Pay"]"#);
    assert_eq!(dir.column("out", "/time_free"), "[true,null]");
    assert_eq!(dir.column("out", "/properties/$is_login_id"), "[true,null]");
    assert_eq!(dir.column("out", "/properties/$lib"), r#"["Java","js"]"#);
    insta::assert_snapshot!(dir.read("out.rejects.jsonl"));
}

#[test]
fn files_are_named_for_the_day_and_appended_to() {
    let dir = with(&counting_job(json!([])), "a,1\n").with("log.2025-01-02", "{}");
    dir.run(&format!("job job {NOW} --no-time-free")).exits(0);
    assert_eq!(dir.column("log.2025-01-02", "/distinct_id"), r#"[null,"a"]"#);
    assert!(!dir.read("log.2025-01-02").contains("time_free"));
}

#[test]
fn a_job_that_stops_while_appending_can_be_resumed() {
    let job = text_job(json!({"path": ["in*", "./in"]}), json!([{"name": "uid", "index": 0}]));
    let dir = with(&job, "a\nb\n").with("in2", "\"c\n");
    let ran = dir.run(&format!("job job {NOW}")).says("the output has gained 2 records");
    dir.write("in2", "c\n");
    dir.run(crate::delivery::resuming(&ran).as_str()).exits(0);
    assert_eq!(dir.column("log.2025-01-02", "/distinct_id"), r#"["a","b","c"]"#);
}

#[test]
fn a_url_is_delivered_to_after_the_chain() {
    let (server, mut job) = (Server::new(|_| status(200)), counting_job(json!([])));
    job["job"]["content"][0]["writer"]["parameter"]["sdkDataAddress"] =
        json!(format!("{}/sa", server.origin));
    job["job"]["setting"] = json!({"speed": {"channel": 1, "record": 1000}});
    let dir = with(&job, "a,1\n".repeat(400))
        .with("chain", "[[stage]]\nuse = 'set'\nfields = { project = 'p' }");
    let started = std::time::Instant::now();
    dir.run("job job --chain chain").exits(0);
    assert!(
        started.elapsed().as_millis() > 300
            && server.requests().iter().all(|it| it.connection == 0)
    );
    assert_eq!(server.stored().iter().filter(|record| record["project"] == "p").count(), 400);
}

#[test]
fn dirty_rows_count_against_the_limit_and_can_be_run_again() {
    let rows = "a,1\nb,x\nc,3\n\"d\n\",4.0\ne,5\n";
    for (limit, exit) in [
        (json!({"record": "2"}), 0),
        (json!({"record": 1}), 2),
        (json!({"record": "", "percentage": 0.4}), 0),
        (json!({"percentage": 0.3}), 2),
    ] {
        let mut job = counting_job(json!([{"type": "Str2Long"}]));
        job["job"]["setting"] = json!({"errorLimit": limit});
        let dir = with(&job, rows);
        dir.run("job job -o out")
            .says("in:2: column `n`: Str2Long: expected a whole number")
            .exits(exit);
        assert_eq!(dir.path("out").exists(), exit == 0);
        assert_eq!(dir.column("out.rejects.jsonl", "/line"), "[2,4]");

        dir.write("job", counting_job(json!([])).to_string());
        dir.run("job job --from-rejects out.rejects.jsonl -o again").exits(0);
        assert_eq!(dir.column("again", "/properties/n"), r#"["x","4.0"]"#);
    }
}

#[test]
fn a_script_with_state_gives_the_same_at_any_thread_count() {
    let script = json!({"sharedPool": "var sum = 0", "else": "resolvedValues.put('luck', Math.random()); return sum += +value"});
    let dir = with(
        &counting_job(json!([{"type": "IfElse", "param": script}])),
        format!("{},1\n", "u".repeat(60)).repeat(5000),
    )
    .with("in2", "u,7\n");
    let [one, many] =
        [1, 5].map(|threads| dir.run(&format!("job job {NOW} --threads {threads} -o -")).exits(0));
    assert!(one == many && one.contains(r#""n":5000,"#) && one.contains("luck"));
    assert!(one.lines().last().unwrap().contains(r#""n":7,"#), "each file has its own globals");
    dir.write(
        "job",
        counting_job(json!([{"type": "IfElse", "param": {"if": "return java.nio.Files"}}]))
            .to_string(),
    );
    dir.run("job job -o out")
        .says("in, line 1: column `n`: IfElse: java.nio.Files is not")
        .exits(2);
}

#[test]
fn variables() {
    let columns = json!([
        {"name": "uid", "index": "@"},
        {"name": "$time", "index": 1, "dataConverters": [{"type": "Str2Date"}]},
        {"name": "note", "index": 2, "dataConverters": [{"type": "IfNull2Default", "param": {"default": "${a}$ab $a $time"}}]},
    ]);
    let text = text_job(json!({"path": "in"}), columns)
        .to_string()
        .replace("\"@\"", "${first} /* ${none} */");
    let dir = Workdir::new().with("job", format!("\u{FEFF}{text}")).with("in", "u,20210701,\n");
    dir.run(r#"job job -o out -p "-Dfirst=0 -Dtime='t t'" '-Da="$time'"#).exits(0);
    assert_eq!(dir.json("out")["properties"]["note"], r#""$time$ab "$time t t"#);
    assert_eq!(dir.json("out")["time"], 1_625_068_800_000_u64);
    dir.run("job job -Dfirst=0").says("${a} is not set").exits(2);
}

#[test]
fn text_files() {
    let typed = json!([
        {"type": "string", "index": 0}, {"type": "Long", "index": 1}, {"type": "double", "value": "1e2"},
        {"type": "boolean", "index": 2}, {"type": "date", "index": 3, "format": "dd.MM.yyyy"},
    ]);
    let columns = Value::from_iter(
        ["uid", "n", "d", "b", "at"]
            .iter()
            .enumerate()
            .map(|(index, name)| json!({"name": name, "index": index})),
    );
    let reader = json!({"path": ["in"], "column": typed, "fieldDelimiter": "|", "encoding": "GBK", "skipHeader": true, "nullFormat": "\\N"});
    let (rows, ..) = encoding_rs::GBK.encode(
        "head\r\n 億 | 007 | TRUE | \"01.07.1988\" \r\n\r\nb|\\N|\\N|\\N\r\nc|1.9|true|\\N\r\n",
    );
    let mut zipped = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zipped.start_file("rows", zip::write::SimpleFileOptions::default()).unwrap();
    zipped.write_all(&rows).unwrap();
    for (compress, bytes) in
        [("", rows.to_vec()), ("gzip", gzip(&rows)), ("zip", zipped.finish().unwrap().into_inner())]
    {
        let mut reader = reader.clone();
        reader["compress"] = json!(compress);
        let dir = with(&text_job(reader, columns.clone()), bytes);
        dir.run("job job -o out").says(":5: column `n`: expected a whole number").exits(1);
        assert!(
            dir.read("out").contains(r#""n":7,"d":100,"b":true,"at":"1988-07-01 00:00:00.000"}"#)
        );
        assert_eq!(dir.column("out", "/distinct_id"), r#"["億","b"]"#);
    }
}

#[test]
fn damaged_text_is_never_taken_for_good() {
    let dir = with(&counting_job(json!([])), b"a,27\" screen\nb,\xB1\xB1\xBE\xA9\nc,ok\n");
    dir.run("job job -o out")
        .says("in:2: the text is not UTF-8; set the reader's `encoding`")
        .exits(1);
    assert_eq!(dir.json("out.rejects.jsonl")["raw_base64"], "Yiyxsb6p");
    dir.write("in", "1,a\n2,\"cable\n3,desk\n4,27\" screen\n");
    dir.run("job job -o out").says("in, line 2: a quote in this row is never closed").exits(2);
    dir.write("in", format!("a,x{}\n", "😀".repeat(5000)));
    dir.run("job job -o out").says("strings cut to 8192 characters: 1").exits(0);
    assert_eq!(dir.json("out")["properties"]["n"].as_str().unwrap().chars().count(), 4096);
}

#[test]
fn the_stream_reader() {
    let made = json!([
        {"random": "3,5"}, {"type": "long", "random": "1,2"}, {"type": "bytes", "value": "神策"},
        {"type": "date", "random": "2024-01-01 00:00:00,2024-01-01 00:00:01"},
    ]);
    let columns = json!([
        {"name": "uid", "index": 0}, {"name": "n", "index": 1}, {"name": "$time", "index": 3},
        {"name": "text", "index": 2, "dataConverters": [{"type": "BytesArr2Str"}]},
    ]);
    let mut job =
        job(("streamreader", json!({"sliceRecordCount": 20, "column": made})), columns, json!({}));
    job["job"]["setting"] = json!({"speed": {"channel": "3"}});
    let dir = with(&job, "");
    dir.run("job job -o out").says("60 written").exits(0);
    for record in dir.json_lines("out") {
        assert!(
            (3..=5).contains(&record["distinct_id"].as_str().unwrap().len())
                && record["properties"]["text"] == "神策"
        );
        assert!((0..=1000).contains(&(record["time"].as_i64().unwrap() - 1_704_038_400_000)));
    }
    assert!(["1", "2"].iter().all(|n| dir.column("out", "/properties/n").contains(n)));
}

#[test]
fn a_malformed_job_is_refused_with_its_place() {
    let dir = Workdir::new().with_fixture("golden/job").with("orders.csv", "");
    let (good, mut said) = (dir.read("fixtures/golden/job/job.json"), String::new());
    for (right, wrong) in [
        (r#""user", "index""#, r#""user" "index""#),
        ("  ],\n  \"setting\"", "  ],\n},\n  \"setting\""),
        ("\"track\",", "\"track\"，"),
        ("Str2BigDecimal", "str2bigdecimal"),
        ("yyyy/MM", "YYYY/MM"),
        ("\"exclude\": true}", "\"exlude\": true}"),
        ("order_id", "id"),
        ("Column\": \"user", "Column\": \"uid"),
        ("return true;", "return (;"),
        ("LocalDate", "LocalTime"),
        ("\"logs/orders\"", "\"http://h/sa?token=hush\", \"isGenerateLog\": true"),
        ("\"skipHeader\": true", "\"column\": [{\"type\": \"string\", \"index\": 0}]"),
        ("\"txtfile\"", "\"oss\""),
        ("\"record\": 10", "\"percentage\": 2"),
        ("\"type\": \"track\"", "\"plugin\": [{}], \"type\": \"track\""),
    ] {
        assert!(good.contains(right), "{right}");
        dir.write("job", good.replacen(right, wrong, 1));
        let ran = dir.run("job job -Dother=something -o out");
        assert!(ran.status == 2 && !dir.path("out").exists(), "{wrong}: {ran:?}");
        said += &ran.stderr;
    }
    insta::assert_snapshot!(said);
}

#[test]
fn the_convert_stage() {
    let chain = r#"[[stage]]
use = "convert"
fields."properties.price" = [{ type = "Str2BigDecimal" }]
fields.time = [{ type = "Str2Date" }]
fields."properties.city" = [{ type = "IfNull2Column", param = { targetColumnName = "properties.home" } }]
[[stage]]
use = "convert"
fields."properties.n" = [{ type = "IfElse", param = { sharedPool = "n = 0", else = "return ++n" } }]"#;
    let records = r#"{"time":"19880701","properties":{"price":"19.90","home":"京"}}
{"properties":{"price":"free"}}
{"properties":{"price":1e1,"city":""}}"#;
    let dir = Workdir::new().with("chain", chain).with("in", records);
    let out = dir
        .run("run in --chain chain --rejects r")
        .says("in:2: properties.price: Str2BigDecimal")
        .exits(1);
    let expected = r#"{"time":583686000000,"properties":{"price":19.90,"home":"京","city":"京","n":1}}
{"properties":{"price":1e1,"n":2}}"#;
    assert_eq!(out.trim_end(), expected);
}
