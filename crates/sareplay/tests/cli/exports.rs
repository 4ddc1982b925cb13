//! Cells and fields as other programs write them.

use serde_json::{Value, json};

use crate::job::job;
use crate::workdir::Workdir;

const IMPORT: &str = "import csv_profile -df uid -f in -O out --overwrite";

fn file(content: impl AsRef<[u8]>) -> Workdir {
    super::workdir().with("in", content)
}

/// A job that reads `uid` and a `v` of this type.
fn with_job(rows: &str, kind: &str, mut reader: Value) -> Workdir {
    reader["path"] = "in*".into();
    reader["column"] = json!([{"index": 0, "type": "string"}, {"index": 1, "type": kind}]);
    let columns = json!([{"name": "uid", "index": 0}, {"name": "v", "index": 1}]);
    file(rows).with("job", job(("txtfilereader", reader), columns, json!({})).to_string())
}

#[test]
fn a_word_for_no_value_is_no_user() {
    for word in [r"\N", "NULL", "null", "(null)", "#N/A", "None", "nan", "undefined"] {
        let dir = file(format!("uid,v\n{word},1\nu,2\n"));
        dir.run(IMPORT).says("1 rejected").exits(1);
        assert_eq!(dir.column("out", "/distinct_id"), r#"["u"]"#);
        with_job(&format!("{word},1\nu,2\n"), "long", json!({}))
            .run("job job -o out")
            .says("1 rejected")
            .exits(1);
    }
}

#[test]
fn a_word_for_no_value_is_left_out() {
    let dir = file("uid,text,number\na,\\N,\\N\nb,NULL,NULL\nc,x,7\n");
    dir.run(IMPORT).exits(0);
    assert_eq!(dir.column("out", "/properties"), r#"[{},{"text":"NULL"},{"number":7,"text":"x"}]"#);
    for (kind, rows) in [
        ("long", "a,\nb,\\N\n"),
        ("date", "a,\nb, \n"),
        ("double", "a,\nb,\n"),
        ("string", "a,\\N\nb,\n"),
    ] {
        let dir = with_job(rows, kind, json!({}));
        dir.run("job job -o out").exits(0);
        assert_eq!(dir.column("out", "/properties/v"), "[null,null]", "{kind}");
    }
}

#[test]
fn backslashes_are_asked_about_where_they_may_be_escapes() {
    for (rows, expected) in [
        ("uid,v\n\"u\",\"a 27\\\" screen\"\n", r#"["a 27\" screen"]"#),
        ("uid\tv\nu\ta\\\\b\\\nc\nw\t\\N\n", r#"["a\\b\nc",null]"#),
        ("uid,v\nu,a\\,b\n", r#"["a,b"]"#),
    ] {
        let dir = file(rows);
        dir.run(IMPORT).says("--csv_escapechar").exits(2);
        assert_eq!(dir.names(), ["in"]);
        dir.run(&format!(r"{IMPORT} --csv_escapechar '\'")).exits(0);
        assert_eq!(dir.column("out", "/properties/v"), expected);
    }
    let dir = file("uid,v\nu,\"C:\\new\\\"\n");
    dir.run(IMPORT).exits(0);
    assert_eq!(dir.json("out")["properties"]["v"], r"C:\new\");
    with_job("u,\"a 27\\\" screen\"\n", "string", json!({}))
        .run("job job -o out")
        .says("escapeMode")
        .exits(2);
}

#[test]
fn a_decorated_id_is_the_same_user() {
    let rows = String::from_iter(
        [
            r#"="000123""#,
            r#""=""000123""""#,
            "'000123",
            "`000123",
            "\"\t000123\"",
            "000123\t",
            " 000123  ",
            "\u{200B}000123\u{A0}",
            "000123.0",
        ]
        .map(|id| format!("{id},1\n")),
    );
    let dir = with_job(&rows, "long", json!({})).with("headed", format!("uid,v\n{rows}"));
    for command in [&format!("{IMPORT} -f headed"), "job job -o out"] {
        dir.run(command).exits(0);
        assert_eq!(
            dir.column("out", "/distinct_id"),
            json!(vec!["000123"; 9]).to_string(),
            "{command}"
        );
    }
    let dir = file("uid,a,b\n\"1,234,567\",=\"120\",`12.5\n1234567890123456768.0,,\n");
    dir.run(IMPORT).says("rounded").exits(1);
    assert_eq!(dir.json("out")["distinct_id"], "1234567");
    assert_eq!(dir.json("out")["properties"], json!({"a": "120", "b": 12.5}));
}

#[test]
fn a_code_with_an_e_is_not_taken_for_a_number() {
    let dir = file("uid,v\na,12E3\nb,45E2\nc,7011\n");
    dir.run(IMPORT).says("--column_type").exits(2);
    for (kind, expected) in
        [("string", r#"["12E3","45E2","7011"]"#), ("number", "[12000,4500,7011]")]
    {
        dir.run(&format!("{IMPORT} --column_type v={kind}")).exits(0);
        assert_eq!(dir.column("out", "/properties/v"), expected);
    }
}

#[test]
fn a_time_with_an_offset_is_a_datetime() {
    let times = [
        "T10:00:00Z",
        "t10:00:00z",
        "T11:00:00+01:00",
        " 11:00:00 +0100",
        " 11:00:00+01",
        " 10:00:00 UTC",
        " 18:00:00 GMT+8",
        "T18:00:00.000+08:00[Asia/Shanghai]",
    ];
    let dir = file(
        "uid,v\n".to_owned() + &String::from_iter(times.map(|it| format!("u,2026-12-01{it}\n"))),
    );
    dir.run(IMPORT).exits(0);
    assert_eq!(
        dir.column("out", "/properties/v"),
        json!(vec!["2026-12-01 18:00:00.0"; 8]).to_string()
    );
}

#[test]
fn delimiters_as_exporters_use_them() {
    for rows in [
        "uid,v\nu,1,\n,2,\n",
        "uid,v,\nu,1\n,2\n",
        "sep=~\r\nuid~v\r\nu~1\r\n~2\r\n",
        "uid|v\nu|1\n|2\n",
        "uid\x01v\nu\x011\n\x012\n",
    ] {
        let dir = file(rows);
        dir.run(IMPORT).says("1 written").exits(1);
        dir.write("mended", dir.read("out.rejects.jsonl").replace(r#""raw":""#, r#""raw":"w"#));
        dir.run("import csv_profile -df uid -f mended -O out").exits(0);
        assert_eq!(dir.column("out", "/properties"), r#"[{"v":1},{"v":2}]"#, "{rows}");
    }
    for (rows, delimiter) in
        [("u||a|b\n", "||"), ("u\x01a|b\n", r"\u0001"), ("sep=~\nu~a|b\n", "~")]
    {
        let dir = with_job(rows, "string", json!({"fieldDelimiter": delimiter}));
        dir.run("job job -o out").exits(0);
        assert_eq!(dir.json("out")["properties"]["v"], "a|b");
    }
    with_job("u;1\n", "long", json!({})).run("job job -o out").says("`fieldDelimiter`").exits(1);
}

#[test]
fn a_job_reads_files_whose_names_start_with_a_dot() {
    let dir = with_job("a,1\n", "long", json!({})).with("inner/.hidden", "b,2\n");
    dir.run("job job -o out").says("2 written").exits(0);
}

#[test]
fn nginx_fields() {
    let dir = file(
        "[01/Mar/2024:10:00:00 +0800] \"GET /?uid=\\xE5\\xBC\\xA0\\xE4\\xB8\\x89 HTTP/1.1\" 0.004 : 0.012 200 \"a \\x22b\\x22\" -\n\
        [01/Mar/2024:10:00:00 +0800] \"GET /?uid=%E5%BC%A0%E4%B8%89 HTTP/1.1\" 0.004, 0.1 : - 502 \"c\" none\n",
    );
    let format = r#"[$time_local] "$request" $upstream_response_time $status "$http_user_agent" $body_bytes_sent"#;
    dir.run(&format!("import nginx_profile -f in -O out -df __request_param_uid -F '{format}' \
        -pl upstream_response_time,status,http_user_agent,body_bytes_sent --ignore_value none --ignore_value -")).exits(0);
    assert_eq!(dir.column("out", "/distinct_id"), r#"["张三","张三"]"#);
    assert_eq!(dir.column("out", "/properties"), json!([
        {"upstream_response_time": "0.004 : 0.012", "status": 200, "http_user_agent": "a \"b\""},
        {"upstream_response_time": "0.004, 0.1 : -", "status": 502, "http_user_agent": "c"},
    ]).to_string());
}

#[test]
fn a_lookup_table_is_read_as_an_import_is() {
    let stage = "[[stage]]\nuse = 'lookup'\nfile = 't.csv'\nfrom = 'id'\ncolumn = 'id'\nfields = { n = 'n', at = 'at' }\n";
    let table = "id,n,at\n=\"007\",\"1,200\",2026-12-01T10:00:00Z\n8,7,\\N\n";
    let dir = file("{\"id\":\"007\"}\n{\"id\":8}\n").with("t.csv", table).with("chain", stage);
    dir.run("run in --chain chain").says("decimal_mark").exits(2);
    dir.append("chain", "decimal_mark = '.'");
    assert_eq!(
        dir.run("run in --chain chain").exits(0),
        "{\"id\":\"007\",\"n\":1200,\"at\":\"2026-12-01 18:00:00.000\"}\n{\"id\":8,\"n\":7}\n"
    );
}

#[test]
fn quotes_that_are_text_swallow_nothing() {
    let dir = file("uid\tv\tn\na\t\"big\t1\nb\tx\t2\nc\t27\"\t3\n");
    dir.run(IMPORT).says("--csv_quotechar").exits(2);
    dir.run(&format!(r"{IMPORT} --csv_quotechar '\0'")).says("3 written").exits(0);
    dir.write("in", "uid\tv\na\t\"Best\" buy\nb\t\"two\nlines\"\n");
    dir.run(IMPORT).exits(0);
    assert_eq!(dir.column("out", "/properties/v"), r#"["\"Best\" buy","two\nlines"]"#);
}

#[test]
fn escapes_are_noticed_in_a_file_without_nulls() {
    for rows in ["uid,v\nu,a\\\nb\\, c\n", "uid\tv\nu\ta\\nb\n", "uid,v\nu,\"a\\\nb\"\n"] {
        file(rows).run(IMPORT).says("--csv_escapechar").exits(2);
    }
    file("uid\tv\nu\tC:\\new\\table\nw\t{\"a\":\"\\n\"}\n").run(IMPORT).exits(0);
    let dir = file("CORP\\tom \"C:\\new\"\n");
    dir.run(r#"import nginx_profile -f in -O out -df uid -pl a -F '$uid "$a"'"#).exits(0);
    assert_eq!(dir.json("out")["distinct_id"], r"CORP\tom");
    assert_eq!(dir.json("out")["properties"]["a"], r"C:\new");
}

#[test]
fn a_typed_file_with_gaps_and_totals() {
    let dir = file("uid, city, n\n1.000, 杭州, 120\n1, \"a, b\", \n2, x, NaN\n合计, , 120\n");
    dir.run(IMPORT).says("in:5").exits(1);
    assert_eq!(dir.column("out", "/distinct_id"), r#"["1.000","1","2"]"#);
    assert_eq!(
        dir.column("out", "/properties"),
        r#"[{"city":"杭州","n":120},{"city":"a, b"},{"city":"x"}]"#
    );
    let dir = with_job("a,NULL\nb,`12\n", "long", json!({}));
    dir.run("job job -o out").exits(0);
    assert_eq!(dir.column("out", "/properties/v"), "[null,12]");
}

#[test]
fn a_lookup_key_that_was_taken_for_a_number_still_matches() {
    let stage =
        "[[stage]]\nuse = 'lookup'\nfile = 't.csv'\nfrom = 'k'\ncolumn = 'k'\non_miss = 'reject'";
    let dir = file("{\"k\":1001}\n{\"k\":\"1001.0\"}\n")
        .with("t.csv", "k,v\n1001.0,x\n")
        .with("chain", stage);
    dir.run("run in --chain chain").says("2 written").exits(0);
}
