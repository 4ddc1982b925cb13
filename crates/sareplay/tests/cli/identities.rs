//! ID Mapping 3. The expected records are those that `fixtures/clients/identities.py` has the Python
//! SDK write.

use serde_json::{Value, json};

use crate::workdir::Workdir;

pub const MODES: [&str; 5] = ["track", "user", "bind", "unbind", "itemDelete"];
/// What says which program made a record, and when.
pub const OWN_FIELDS: &str =
    "--ignore lib --ignore time --ignore _track_id --ignore properties.$lib*";

fn job(mode: &str) -> Value {
    let identity = |name, column| json!({"idName": name, "columnName": column, "column": true});
    let identities =
        [identity("$identity_mobile", "mobile"), identity("$identity_login_id", "login")];
    let columns = (0..)
        .zip(["login", "mobile", "city"])
        .map(|(index, name)| json!({"index": index, "name": name}));
    let mut writer = json!({"sdkDataAddress": "log", "type": "user", "identity": identities, "column": Value::from_iter(columns)});
    match mode {
        "track" => {
            (writer["type"], writer["track"]) = (json!("track"), json!({"eventName": "Visit"}))
        }
        "bind" => writer["isBind"] = json!(true),
        "unbind" => {
            (writer["isUnBind"], writer["identity"]) = (json!(true), json!(identities[..1]))
        }
        "itemDelete" => {
            writer["type"] = json!(mode);
            writer[mode] =
                json!({"itemType": "member", "typeIsColumn": false, "itemIdColumn": "login"});
            (writer["column"][0]["ifNullGiveUp"], writer["column"][2]["exclude"]) =
                (json!(true), json!(true));
        }
        _ => {}
    }
    writer
}

fn with_job(writer: &Value) -> Workdir {
    let reader =
        json!({"name": "txtfilereader", "parameter": {"path": "users.csv", "skipHeader": true}});
    let writer = json!({"name": "sahistorywriter", "parameter": writer});
    let job = json!({"job": {"content": [{"reader": reader, "writer": writer}]}});
    Workdir::new().with_content_of("identities").with("job.json", job.to_string())
}

#[test]
fn a_job_makes_the_records_that_the_sdk_does() {
    for mode in MODES {
        let dir = with_job(&job(mode));
        // The last row has no identity.
        dir.run("job job.json -o out").exits(i32::from(mode != "itemDelete"));
        let ran = dir.run(&format!("diff {mode}.jsonl out {OWN_FIELDS}"));
        assert_eq!(ran.status, 0, "{mode}: {}", ran.stdout);
    }
}

#[test]
fn so_does_an_import() {
    let identities = "--identity '$identity_mobile=mobile' --identity '$identity_login_id=login'";
    for (mode, command) in [("track", "csv_event -ed Visit"), ("user", "csv_profile")] {
        let dir = Workdir::new().with_content_of("identities");
        dir.run(&format!("import {command} -f users.csv {identities} -O out"))
            .says("has no identity")
            .exits(1);
        let ran = dir.run(&format!("diff {mode}.jsonl out {OWN_FIELDS}"));
        assert_eq!(ran.status, 0, "{mode}: {}", ran.stdout);
    }
    let dir = Workdir::new().with_content_of("identities");
    dir.run("import csv_profile -f users.csv -df city --identity '$identity_mobile=#2' -O out")
        .exits(0);
    assert_eq!(dir.column("out", "/distinct_id"), r#"["杭州","北京","上海","广州"]"#);
    assert_eq!(
        dir.column("out", "/identities/$identity_mobile"),
        r#"["13800000001","13800000002",null,null]"#
    );
    dir.run("import csv_profile -f users.csv -O out").says("--distinct_id_from").exits(2);
    dir.run("import csv_profile -f users.csv --identity =mobile -O out")
        .says("single quotes")
        .exits(2);
}

#[test]
fn a_job_that_could_not_mean_it_is_refused() {
    for (mode, pointer, value, why) in [
        ("bind", "/identity", json!([{"idName": "a", "columnName": "login"}]), "a bind needs two"),
        ("user", "/identity/0/columnName", json!("phone"), "no column `phone`"),
        ("user", "/identity/0/idName", json!("$identity_login_id"), "given twice"),
        ("bind", "/type", json!("item"), "`item`"),
    ] {
        let mut writer = job(mode);
        *writer.pointer_mut(pointer).unwrap() = value;
        with_job(&writer).run("job job.json -o out").says(why).exits(2);
    }
    let mut unbind = job("user");
    unbind["isUnBind"] = json!(true);
    with_job(&unbind)
        .run("job job.json -o out")
        .says("an unbind takes one")
        .says("2 written")
        .exits(1);
}
