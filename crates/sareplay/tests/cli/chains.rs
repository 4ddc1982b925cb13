//! The built-in stages and the chain file.

use crate::workdir::{Workdir, repository};

#[track_caller]
fn check(stage: &str, cases: &[(&str, &str)]) {
    let (input, expected): (Vec<_>, Vec<_>) = cases.iter().copied().unzip();
    let dir = Workdir::new()
        .with("log", input.join("\n"))
        .with("chain.toml", format!("[[stage]]\n{stage}"));
    let output = dir.run("run log --chain chain.toml").exits(0);
    assert_eq!(Vec::from_iter(output.lines()), expected);
}

#[test]
fn map_looks_up_text_numbers_and_booleans() {
    let stage =
        "use = 'map'\nfrom = 'a'\nto = 'b'\nvalues = { '苹果' = '水果', 1 = [1], true = 1.5 }";
    check(
        stage,
        &[
            (r#"{"a":"\u82f9\u679c"}"#, r#"{"a":"\u82f9\u679c","b":"水果"}"#),
            (r#"{"b":0,"a":1.0}"#, r#"{"b":[1],"a":1.0}"#),
            (r#"{"a":0,"a":true}"#, r#"{"a":0,"a":true,"b":1.5}"#),
            (r#"{"a":"梨"}"#, r#"{"a":"梨"}"#),
        ],
    );
    check(
        &format!("{stage}\ndefault = '其他'"),
        &[(r#"{"a":"梨"}"#, r#"{"a":"梨","b":"其他"}"#), ("{}", "{}")],
    );
}

#[test]
fn set_reads_an_unquoted_dotted_key_as_a_path() {
    check(
        "use = 'set'\nfields = { p.z = 1, 'p.a\\.b' = 2, e = {} }",
        &[
            (r#"{"p":{"k":0}}"#, r#"{"p":{"k":0,"z":1,"a.b":2},"e":{}}"#),
            (r#"{"e":1,"p":null,"e":2}"#, r#"{"p":{"z":1,"a.b":2},"e":{}}"#),
        ],
    );
}

#[test]
fn remove_takes_out_every_member_of_that_key_and_one_comma() {
    check(
        "use = 'remove'\nfields = ['event', 'p.a']",
        &[
            (r#"{"event":"view","event":"pay"}"#, "{}"),
            (r#"{"n": 1, "event": 2, "p": {"b": 1, "a": 2}}"#, r#"{"n": 1, "p": {"b": 1}}"#),
            (r#"{"p":[{"a":1}],"q":{"event":1}}"#, r#"{"p":[{"a":1}],"q":{"event":1}}"#),
        ],
    );
}

#[test]
fn rename_moves_all_its_fields_at_once() {
    check(
        "use = 'rename'\nfields = { a = 'b', b = 'a', p.os = 'p.$os' }",
        &[
            (r#"{"a":1.10,"b":"\u0078"}"#, r#"{"a":"\u0078","b":1.10}"#),
            (r#"{"p":{"os":"iOS","n":1}}"#, r#"{"p":{"n":1,"$os":"iOS"}}"#),
        ],
    );
}

#[test]
fn when_chooses_records() {
    let values = ["1", "2.0", "9007199254740993", r#""1""#, r#""\u68a8""#, "true", "null"];
    let log = values.map(|value| format!("{{\"v\":{value}}}\n")).concat() + "{}\n";
    for (test, dropped) in [
        ("2", ".x......"),
        ("'梨'", "....x..."),
        ("[1, true, '梨']", "x...xx.."),
        ("{ exists = false }", "......xx"),
        ("{ matches = '^[0-9]$' }", "...x...."),
        ("{ min = 1, max = 2 }", "xx......"),
        ("{ above = 9007199254740992 }", "..x....."),
        ("{ below = '2' }", "...x...."),
        ("{ not = [1, { exists = false }] }", ".xxxxx.."),
    ] {
        let dir = Workdir::new()
            .with("log", &log)
            .with("c", format!("[[stage]]\nuse = 'drop'\nwhen.v = {test}"));
        let kept = log.split_inclusive('\n').zip(dropped.chars()).filter(|&(_, mark)| mark == '.');
        assert_eq!(
            dir.run("run log --chain c").exits(0),
            String::from_iter(kept.map(|(line, _)| line)),
            "{test}"
        );
    }
}

#[test]
fn the_vendors_samples_do_what_the_two_maps_do() {
    let dir = Workdir::new().with_fixture("shop");
    let [samples, maps] = ["samples", "classify"].map(|name| {
        dir.write(
            "c",
            std::fs::read(repository().join(format!("benches/chains/{name}.toml"))).unwrap(),
        );
        dir.run("run fixtures/shop/logs --chain c").exits(0)
    });
    assert!(samples.contains(r#""product_classify":"饮料","product_type":"喝的""#));
    assert_eq!(samples, maps);
}

#[test]
fn a_chain_saved_on_windows_works() {
    let dir = Workdir::new().with("log", "{}").with("c", "\u{FEFF}[[stage]]\r\nuse = 'drop'\r\n");
    assert_eq!(dir.run("run log --chain c").exits(0), "");
}

#[test]
fn mistakes_point_at_their_line() {
    let mut messages = String::new();
    for chain in [
        "[[stage]]\nuse = 'mpa'",
        "[[stage]]\nuse = 'com.example.Cleaner'",
        "[[stage]]\nuse = 'set'\nfeilds = { a = 1 }",
        "[[stage]]\nuse = 'drop'\nwehn = { a = 1 }",
        "[[stage]]\nuse = 'drop'\n\n[[stage]]\nuse = 'map'\nfrom = 'a'",
        "[[stage]]\nname = 'x'",
        "[[stages]]\nuse = 'drop'",
        "[stage]\nuse = 'drop'",
        "[[stage]]\nuse = “drop”",
        "[[stage]]\nuse = 'drop'\nbatch_size = 0",
        "[[stage]]\nuse = 'drop'\ntimeout = -1",
        "[[stage]]\nuse = 'drop'\non_error = 'orginal'",
        "[[stage]]\nuse = 'drop'\nwhen = { properties.os = 'iOS' }",
        "[[stage]]\nuse = 'drop'\nwhen = { a = { matches = '(' } }",
        "[[stage]]\nuse = 'remove'\nfields = 'a'",
        "[[stage]]\nuse = 'remove'\nfields = ['a..b']",
        "[[stage]]\nuse = 'shift_time'\nby = '1d'\nfields = ['properties.$*']",
        "[[stage]]\nuse = 'rename'\nfields = { a = 'c', b = 'c' }",
        "[[stage]]\nuse = 'map'\nfrom = 'a'\nto = 'b'\nvalues = { 1.5 = 'x' }",
        "[[stage]]\nuse = 'set'\nfields = { day = 2025-01-01 }",
        "[[stage]]\nuse = 'drop'\n[[stage]]\nuse = 'drop'\nname = 'drop'",
    ] {
        let ran = Workdir::new()
            .with("log", "{}")
            .with("chain.toml", chain)
            .run("run log --chain chain.toml");
        messages += &ran.stderr;
        ran.exits(2);
    }
    insta::assert_snapshot!(messages);
}
