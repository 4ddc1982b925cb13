//! `sareplay test`.

use crate::workdir::{Workdir, gzip};

const CHAIN: &str = "[[stage]]\nname = 'tag'\nuse = 'set'\nfields = { 'p.v' = 1 }\n";

fn case() -> Workdir {
    Workdir::new().with("a/chain.toml", CHAIN).with("a/input.jsonl", "{\"n\":1}\n{\"p\":0}\n")
}

#[test]
fn only_accept_writes_an_expectation() {
    let dir = case();
    assert!(dir.run("test").exits(1).contains("there is no expected.jsonl"));
    assert!(!dir.path("a/expected.jsonl").exists());
    assert!(dir.run("test --accept").exits(0).starts_with("recorded  a\n"));
    assert_eq!(dir.read("a/expected.jsonl"), "{\"n\":1,\"p\":{\"v\":1}}\n");
    assert_eq!(dir.json("a/expected.rejects.jsonl")["file"], "input.jsonl");
    assert_eq!(dir.run("test a").exits(0), "ok        a\n1 passed, 0 failed\n");

    dir.write("a/chain.toml", CHAIN.replace('1', "2") + "on_error = 'original'");
    insta::assert_snapshot!(dir.run("test").exits(1));
    assert_eq!(dir.read("a/expected.jsonl"), "{\"n\":1,\"p\":{\"v\":1}}\n");
    dir.run("test --accept").exits(0);
    assert!(!dir.path("a/expected.rejects.jsonl").exists());
    dir.run("test").exits(0);
}

#[test]
fn a_case_neither_reads_nor_loses_its_own_expectation() {
    let dir = case().with("a/case.toml", "input = '*.jsonl'");
    dir.run("test --accept").exits(0);
    dir.run("test --junit a/expected.jsonl").says("must end in .xml").exits(2);
    dir.run("test").exits(0);
}

#[test]
fn finding_no_case_fails_and_so_does_a_case_that_cannot_run() {
    Workdir::new().with("chain.toml", CHAIN).run("test").says("no case is found").exits(2);
    let dir = case()
        .with("b/input.jsonl", "{}")
        .with("c/expected.jsonl", "")
        .with("c/chain.toml", "")
        .with("d/case.toml", "inptu = 'x'");
    let text = dir.run("test --accept --junit j.xml").exits(1);
    for cause in [
        "cannot read ./b/chain.toml",
        "cannot read ./c/input.jsonl",
        "did you mean `input`?",
        "0 passed, 3 failed, 1 recorded",
    ] {
        assert!(text.contains(cause), "{text}");
    }
    let junit = dir.read("j.xml");
    assert!(
        junit.contains(r#"<testsuite name="sareplay" tests="4" failures="3""#)
            && junit.contains("inptu = &#39;x&#39;"),
        "{junit}"
    );
}

#[test]
fn a_case_file_shares_a_chain_and_loosens_paths() {
    let settings = "chain = '../chain.toml'\ninput = 'log.gz'\nignore = ['t*']\npatterns = { id = '^[a-f]+$' }";
    let dir = Workdir::new()
        .with("chain.toml", format!("{CHAIN}[[stage]]\nuse = 'drop'\nwhen = {{ n = 9 }}"))
        .with("a/case.toml", settings)
        .with("a/expected.jsonl", "{\"id\":\"abc\",\"time\":1,\"p\":{\"v\":1}}");
    for (input, status, text) in [
        (
            r#"{"id":"fed","time":2}"#,
            0,
            "no case exercises the stage `drop` of chain.toml\n1 passed",
        ),
        (r#"{"id":"xyz"}"#, 1, "log.gz:1: id is \"xyz\", which does not match ^[a-f]+$"),
        ("{}", 1, "-        1  id"),
    ] {
        dir.write("a/log.gz", gzip(input));
        let output = dir.run("test").exits(status);
        assert!(output.contains(text), "{output}");
    }
}

#[test]
fn a_case_is_made_from_a_few_records_of_each_event_and_effect() {
    let line = |n: usize| {
        format!(
            "{{\"event\":\"E{}\",\"n\":{n}{}}}\n",
            n % 2,
            if n == 19_001 { ",\"p\":{\"v\":0}" } else { "" }
        )
    };
    let dir = Workdir::new()
        .with("log", String::from_iter((0..20_000).map(line)) + "bad")
        .with("chain.toml", CHAIN);
    let make = "test golden/new --from log --chain chain.toml --keep 2";
    dir.run(make).says("kept 6 records for 4 pairings").exits(0);
    assert_eq!(
        dir.read("golden/new/input.jsonl"),
        [0, 1, 2, 3, 19_001].map(line).concat() + "bad\n"
    );
    dir.run(make).says("has every pairing of event and effect already").exits(0);
    dir.run("test").exits(1);
    dir.run("test --accept").exits(0);
    dir.run("test golden/other --from log --chain chain.toml --accept").exits(0);
    assert!(dir.run("test golden").exits(0).ends_with("2 passed, 0 failed\n"));
}

#[test]
fn a_refreshed_case_keeps_its_records_and_gains_the_pairings_that_it_lacked() {
    let line = |event: &str, n: usize| format!("{{\"event\":\"{event}\",\"n\":{n}}}\n");
    let dir = Workdir::new()
        .with("monday", line("Old", 1) + &line("Both", 2))
        .with("friday", [line("Both", 3), line("New", 4), line("New", 5), line("New", 6)].concat())
        .with("chain.toml", CHAIN)
        .with("other.toml", "");
    dir.run("test case --from monday").says("name that with --chain").exits(2);
    dir.run("test case --from monday --chain chain.toml --accept").exits(0);
    dir.append("case/case.toml", "ignore = ['lib.*']\n");
    let [settings, expected] = ["case/case.toml", "case/expected.jsonl"].map(|name| dir.read(name));

    dir.run("test case --from friday --chain other.toml").says("is for the chain").exits(2);
    dir.run("test case --from friday --keep 2 --where 'n > 0'")
        .says("added 2 records for 1 new pairing")
        .exits(0);
    assert_eq!(dir.column("case/input.jsonl", "/n"), "[1,2,4,5]");
    assert_eq!(
        [settings, expected],
        ["case/case.toml", "case/expected.jsonl"].map(|name| dir.read(name))
    );
    dir.run("test case").exits(1);
    dir.run("test case --from friday --chain chain.toml --accept").says("every pairing").exits(0);
    assert_eq!(dir.column("case/expected.jsonl", "/n"), "[1,2,4,5]");

    dir.write("case/input.jsonl", gzip(line("Old", 1)));
    dir.run("test case --from friday").says("not a plain input.jsonl").exits(2);
}

#[test]
fn a_case_pins_a_stage_that_drops_repeats() {
    let log = String::from_iter([1, 2, 3, 4, 5, 5].map(|n| format!("{{\"n\":{n}}}\n")));
    let dir = super::workdir()
        .with("log", log)
        .with("chain.toml", "[[stage]]\nuse = 'dedupe'\nkey = ['n']");
    dir.run("test case --from log --chain chain.toml --accept").exits(0);
    assert_eq!(dir.column("case/input.jsonl", "/n"), "[1,2,3,5,5]");
    dir.write("chain.toml", "");
    dir.run("test case").exits(1);
}
