//! `--where`, `--event` and `--user`.

use crate::workdir::Workdir;

const LOG: &str = r#"{"n":1,"event":"View","distinct_id":"phone"}
{"n":2,"event":"View","distinct_id":"other","identities":{"$identity_idfa":"0000-0000"}}
{"n":3,"event":"View","distinct_id":"$identity_mobile+138"}
{"n":4,"event":"$SignUp","distinct_id":"ann","original_id":"phone"}
{"n":5,"event":"Buy","distinct_id":"ann","identities":{"$identity_mobile":138,"$identity_idfa":"0000-0000"}}
{"n":6,"event":"Buy","distinct_id":"phone"}
{"n":7,"distinct_id":"other"}
"#;

fn kept(dir: &Workdir, arguments: &str) -> String {
    dir.feed(&format!("run {arguments} -o out"), LOG.as_bytes()).exits(0);
    dir.column("out", "/n")
}

#[test]
fn all_that_is_given_must_hold() {
    let dir = Workdir::new().with("log", LOG);
    assert_eq!(kept(&dir, "log --event Buy --event '$SignUp'"), "[4,5,6]");
    assert_eq!(kept(&dir, "log --where 'n > 1' --where '-n > -6' --event View"), "[2,3]");
    dir.run("run log --where 'n >'").says("--where:1: expected an expression").exits(2);
    dir.run("run log --where 'm = 1'").says("never there: m (stage `where`)").exits(0);
}

#[test]
fn a_user_is_the_whole_person() {
    let dir = Workdir::new().with("log", LOG);
    for id in ["ann", "phone", "138", "'$identity_mobile+138'"] {
        assert_eq!(kept(&dir, &format!("log --user {id}")), "[1,3,4,5,6]", "{id}");
    }
    assert_eq!(kept(&dir, "log --user ann --event View"), "[1,3]");
    assert_eq!(kept(&dir, "log --user ann --shard 1/2"), "[1,3,4]");
    assert_eq!(kept(&dir, "log --user ann --limit 2"), "[1]");
    assert_eq!(kept(&dir, "- --user ann"), "[4,5,6]");
    assert_eq!(kept(&dir, "- --user phone --checkpoint state --limit 4"), "[1,4]");
    assert_eq!(kept(&dir, "- --user phone --checkpoint state"), "[1,4,5,6]");
}

#[test]
fn every_command_selects() {
    let dir = Workdir::new().with("log", LOG).with("new", LOG.replace("\"n\":2", "\"n\":0"));
    dir.run("diff log new --user ann").says("5 same").exits(0);
    dir.run("diff log new --where \"event = 'View'\"").says("2 same   1 changed").exits(1);
    dir.run("check log --event None").says("0 would be refused").exits(0);
    dir.write("chain", "[[stage]]\nuse = 'set'\nfields.a = 1");
    dir.run("test case --from log --chain chain --where 'n = 7'").exits(0);
    assert_eq!(dir.column("case/input.jsonl", "/n"), "[7]");
    dir.write("t.csv", "uid,price\na,5\nb,50\n");
    dir.run("import csv_profile -f t.csv -df uid -O rows --where 'properties.price > 9'").exits(0);
    assert_eq!(dir.column("rows", "/distinct_id"), r#"["b"]"#);
}
