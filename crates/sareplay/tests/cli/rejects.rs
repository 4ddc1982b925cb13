//! Bad lines: kept, explained, and able to go back in.

use serde_json::json;

#[test]
fn a_bad_line_is_rejected_with_its_place_and_cause_and_its_neighbours_are_unharmed() {
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(128), "]".repeat(128));
    for (line, cause) in [
        (r#"{"event":"pa"#, "byte 12: the text ends inside a string (the record was cut off)"),
        (r#"{"event":"pa\"#, "cut off"),
        (r#"{"event":"\u82"#, "cut off"),
        (r#"{"url":"/\xE4\xB8\xAD"}"#, "set escape=json"),
        (r#"{"n":017}"#, "invalid number"),
        (r#"{"n":1} tail"#, "trailing characters, found `tail`"),
        ("{\"n\":1}\r{\"n\":2}", "not with CR alone"),
        ("{'n':1}", "straight double quotes"),
        ("not json", "invalid JSON at byte 1: expected value, found `not json`"),
        ("42", "the line holds a number; a record is a JSON object"),
        ("[{},null]", "element 2 of the array is null"),
        ("{", "cut off"),
        ("{\n  \"n\": 1,", "cut off"),
        ("{\n  \"n\": 1 2\n}", "of the record's line 2"),
        ("[", "cut off"),
        (&deep, "nested more than 128 levels"),
    ] {
        let dir = super::workdir().with("log", format!("{{\"n\":1}}\n{line}\r\n{{\"n\":3}}\n"));
        dir.run("run log -o out")
            .says("1 rejected (out.rejects.jsonl)")
            .says("log:2: ")
            .says(cause)
            .exits(1);
        assert_eq!(dir.read("out"), "{\"n\":1}\n{\"n\":3}\n", "{line}");
        let mut reject = dir.json("out.rejects.jsonl");
        assert!(reject["reason"].take().as_str().unwrap().contains(cause));
        assert_eq!(
            reject,
            json!({"version": 1, "file": "log", "line": 2, "stage": "read", "reason": null, "raw": line})
        );
    }
}

#[test]
fn bytes_that_are_not_utf8_are_kept_and_go_back_in_under_their_encoding() {
    let dir = super::workdir().with("log", b"{\"city\":\"\xB1\xB1\xBE\xA9\",\"n\":1}\n{}\n");
    assert_eq!(
        dir.run("run log --rejects r").says("byte 10: found 0xB1").says("--encoding gbk").exits(1),
        "{}\n"
    );
    assert_eq!(dir.json("r")["raw_base64"], "eyJjaXR5IjoisbG+qSIsIm4iOjF9");
    assert_eq!(dir.run("run r --encoding gbk").exits(0), "{\"city\":\"北京\",\"n\":1}\n");
}

#[test]
fn a_line_that_is_not_in_the_declared_encoding_is_rejected_and_not_mangled() {
    let dir = super::workdir().with("log", b"{\"a\":\"\xB1\"}\n{}\n");
    assert_eq!(
        dir.run("run log --encoding gbk --rejects r").says("not valid GBK").exits(1),
        "{}\n"
    );
}

#[test]
fn a_rejects_file_goes_back_in_without_doubling_anything() {
    let log = "[{\"n\":1},{\"n\":\"二\",\"p\":0}]\n{\"payload\":{\"p\":3}}\nbad\n";
    for encoding in [encoding_rs::UTF_8, encoding_rs::GBK] {
        let dir = super::workdir()
            .with("log", encoding.encode(log).0)
            .with("chain.toml", "[[stage]]\nuse = 'set'\nfields = { 'p.x' = 1 }");
        let flags = format!("--encoding {} --chain chain.toml", encoding.name());
        let first = dir
            .run(&format!("run log {flags} --rejects r1"))
            .says("expected an object at p, found 0");
        assert_eq!(first.exits(1), "{\"n\":1,\"p\":{\"x\":1}}\n");
        dir.write("chain.toml", "");
        let second = dir.run(&format!("run r1 {flags} --rejects r2")).exits(1);
        assert_eq!(second, "{\"n\":\"二\",\"p\":0}\n{\"payload\":{\"p\":3}}\n");
        assert_eq!(dir.json("r2")["raw"], "bad");
    }
}

#[test]
fn a_record_over_the_limit_is_rejected_whole() {
    let line = |len: usize| format!("{{\"s\":\"{}\"}}", "x".repeat(len - 8));
    let block = format!("[\n{}{{}}\n]", format!("{},\n", line(1 << 20)).repeat(17));
    let (largest, over) = (line(16 << 20), line((16 << 20) + 1));
    let dir = super::workdir().with("log", format!("{over}\n{largest}\n{block}\n{{}}\nbad"));
    dir.run("run log -o out").says("over the limit of 16 MiB").exits(1);
    assert!(dir.read("out") == largest + "\n{}\n");
    let rejects = dir.json_lines("out.rejects.jsonl");
    assert_eq!(Vec::from_iter(rejects.iter().map(|reject| &reject["line"])), [1, 3, 24]);
    assert!(rejects[0]["raw"] == over && rejects[1]["raw"] == block);
}

#[test]
fn without_an_output_file_rejects_get_a_new_dated_name() {
    let dir = super::workdir().with("log", "bad\n");
    for _ in 0..2 {
        dir.run("run log --now 2025-01-01T00:00:00Z").exits(1);
    }
    let dated = |name: &&String| {
        name.starts_with("sareplay-20250101-080000") && name.ends_with(".rejects.jsonl")
    };
    assert_eq!(dir.names().iter().filter(dated).count(), 2);
}

#[test]
fn a_clean_run_leaves_no_rejects_file_not_even_an_old_one() {
    let dir = super::workdir().with("bad", "bad\n").with("good", "{}\n").with("notes", "mine");
    dir.run("run bad -o out").exits(1);
    dir.run("run good -o out").exits(0);
    dir.run("run good -o out --rejects notes").exits(0);
    assert_eq!(dir.names(), ["bad", "good", "notes", "out"]);
}

#[test]
fn log_text_cannot_steer_the_terminal() {
    let dir = super::workdir().with("log", "\x1b[2Jboo\u{202e}\n");
    dir.run("run log -o out").says(r"`\u{1b}[2Jboo\u{202e}`").exits(1);
}
