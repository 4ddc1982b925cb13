//! The log of the vendor's receiver.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::workdir::gzip;

pub fn line(method: &str, data: &str, body: &str) -> String {
    let fields = [
        "203.0.113.7, 10.0.0.1",
        "1735660800.125",
        method,
        "-",
        data,
        "-",
        body,
        r"A \x22phone\x22",
        "shop",
        "id=hush",
        "hush",
        "-",
    ];
    format!("\"{}\"\n", fields.join("\" ++_ \""))
}

#[test]
fn records_come_with_their_requests() {
    let one = BASE64_STANDARD.encode(r#"{"type":"track","n":1}"#);
    let two = BASE64_STANDARD.encode(gzip(r#"[{"n":2},{"n":3,"project":"own"}]"#));
    let log = [
        line("OPTIONS", &one, "-"),
        line("GET", &one, "-"),
        line("POST", "-", &format!("gzip=1&data_list={two}")),
        line("GET", "!", "-"),
    ];
    let dir = super::workdir().with("log.gz", gzip(log.concat()));
    dir.run("run log.gz -o out").says("log.gz:4: the data is not base64").exits(1);
    assert_eq!(dir.column("out", "/project"), r#"["shop","shop","own"]"#);
    assert_eq!(
        dir.json_lines("out")[0]["properties"],
        serde_json::json!({"$ip": "203.0.113.7", "$user_agent": "A \"phone\""})
    );

    dir.write("mended", dir.read("out.rejects.jsonl").replace('!', &one));
    dir.run("run mended -o again").exits(0);
    assert_eq!(dir.json("again"), dir.json_lines("out")[0]);
}

#[test]
fn a_damaged_line_gives_away_no_token_and_no_cookie() {
    let whole = line("GET", "!", "-");
    let cut = |end: &str| &whole[..whole.rfind(end).unwrap() + end.len()];
    let log = [&whole, cut("hus"), "\n", &whole[30..], cut("id=hush"), &whole].concat();
    let dir = super::workdir().with("log", log);
    dir.run("run log -o out --report r.html").says("4 rejected").exits(1);
    assert!(!(dir.read("out.rejects.jsonl") + &dir.read("r.html")).contains("hus"));
}
