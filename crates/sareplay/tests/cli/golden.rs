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
    dir.run(make).says("exists; name a new folder").exits(2);
    dir.run("test").exits(1);
    dir.run("test --accept").exits(0);
    dir.run("test golden/other --from log --chain chain.toml --accept").exits(0);
    assert!(dir.run("test golden").exits(0).ends_with("2 passed, 0 failed\n"));
}
