//! `sareplay bench`. The baselines are made up, so nothing here depends on the machine's speed.

use serde_json::json;

use crate::workdir::Workdir;

#[test]
fn it_reports_saves_and_compares() {
    let dir = Workdir::new().with_fixture("shop");
    let bench = "bench fixtures/shop/logs --chain fixtures/shop/chain.toml --runs 1 --warmup 0";
    let text = dir.run(&format!("{bench} --save b.json")).exits(0);
    for part in
        ["371 records", "records/s", "MB/s", "plain copy", "cores busy", "classify", "privacy"]
    {
        assert!(text.contains(part), "{text}");
    }
    let mut baseline = dir.json("b.json");
    assert_eq!([&baseline["version"], &baseline["records"]], [1, 371]);
    for (seconds, status, verdict) in [(1e6, 0, "\nno regression: "), (1e-9, 1, "\nregression: ")] {
        baseline["seconds"] = json!([seconds]);
        dir.write("b.json", baseline.to_string());
        assert!(
            dir.run(&format!("{bench} --baseline b.json --save b.json"))
                .exits(status)
                .contains(verdict)
        );
    }
    assert_eq!(dir.json("b.json"), baseline);
    dir.run(&format!("{bench} --baseline b.json --limit 5"))
        .says("the baseline is for 371 records")
        .exits(2);
    dir.run("bench -").says("no record to time").exits(2);
}
