//! `run --diff` and `--report`.

use serde_json::json;

use crate::workdir::Workdir;

#[test]
fn the_report_has_net_changes_by_field_kind_and_stage() {
    let chain = "stage = [
        { use = 'set', fields = { id = 9007199254740992, d = '2.5', same = 1, gone = 1, late = 1 } },
        { use = 'set', fields = { late = 2 } },
        { use = 'remove', fields = ['gone'] },
        { use = 'drop', when = { n = 1 } },
    ]";
    let log = "{\"n\":1}\nbad\n{\"id\":9007199254740993,\"d\":2.5,\"same\":1.0}\n";
    let dir = Workdir::new().with("log", log).with("c", chain);
    dir.run("run log --chain c -o out --report r.json").exits(1);
    let change = |path, kind, stage, example| json!({"path": path, "kind": kind, "count": 1, "stage": stage, "examples": [example]});
    let mut report = dir.json("r.json");
    report["run"]["rejects"][0]["reason"].take();
    let stage = |name| json!({"stage": name, "records": 1});
    assert_eq!(
        report,
        json!({
            "version": 1,
            "run": {
                "read": 3, "added": 0, "written": 1, "dropped": 1, "rejected": 1,
                "rejects": [{"file": "log", "line": 2, "stage": null, "reason": null, "start": "bad"}],
            },
            "by_stage": [stage("set"), stage("set#2"), stage("drop")],
            "records": {"same": 0, "changed": 1, "added": 0, "removed": 1, "rejected": 1},
            "stages": ["set", "set#2", "remove", "drop"],
            "changes": [
                change("d", "retyped", "set", json!({"file": "log", "line": 3, "before": 2.5, "after": "2.5"})),
                change("id", "changed", "set", json!({"file": "log", "line": 3, "before": 9007199254740993_u64, "after": 9007199254740992_u64})),
                change("late", "added", "set#2", json!({"file": "log", "line": 3, "after": 2})),
                change("", "removed", "drop", json!({"file": "log", "line": 1, "before": {"n": 1}})),
            ],
        })
    );
}

#[test]
fn columns_line_up_with_chinese_and_long_values_show_where_they_differ() {
    let url = "https://shop.example/products/fruit?id=";
    let chain = format!(
        "[[stage]]\nname = '改名'\nuse = 'set'\nfields = {{ '城市' = '上海', url = '{url}2', x = \"\\u009b\" }}"
    );
    let dir = Workdir::new()
        .with("log", format!(r#"{{"城市":"\u5317\u4eac","url":"{url}1"}}"#))
        .with("c", chain);
    insta::assert_snapshot!(dir.run("run log --chain c --diff").exits(0));
}
