//! The official SDKs as clients. `scripts/integration.sh` installs them and runs these.

use std::process::Command;

use crate::daemon::{Daemon, eventually};
use crate::identities::{MODES, OWN_FIELDS};
use crate::workdir::{Workdir, repository};

/// Runs a client of `fixtures/clients`, and gives what it printed.
fn client(script: &str, mode: &str, place: &str) -> String {
    let program = if script.ends_with(".py") {
        std::env::var("SDK_PYTHON").unwrap()
    } else {
        "node".to_owned()
    };
    let mut command = Command::new(program);
    command.arg(repository().join("fixtures/clients").join(script)).args([mode, place]);
    let ran = command.env("no_proxy", "127.0.0.1").output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap()
}

#[test]
#[ignore = "needs the SDKs"]
fn they_send_in_batch_and_debug_modes() {
    for script in ["shop.py", "shop.js"] {
        let dir = Workdir::new().with("chain", "[[stage]]\nuse = 'SamplePreProcessor'");
        let (daemon, address) = Daemon::listen(&dir, "serve -o out --chain chain");
        let url = format!("http://{address}/sa?project=shop");
        client(script, "batch", &url);
        let complaints = client(script, "debug", &url);
        assert!(complaints.contains("EXPIRED_RECORD"), "{script}: {complaints}");
        assert!(daemon.stop().exits(0).contains("+  properties.product_classify"));
        let records = dir.json_lines("out");
        assert!(
            records.len() == 120
                && records.iter().all(|it| it["properties"]["product_classify"] == "水果")
        );
    }
}

#[test]
#[ignore = "needs the SDKs"]
fn pythons_nan_costs_only_its_own_record() {
    let dir = Workdir::new();
    let (daemon, address) = Daemon::listen(&dir, "serve -o out");
    client("shop.py", "nan", &format!("http://{address}/sa?project=shop"));
    daemon.stop().says("JSON has no NaN").says("2 written").says("1 rejected").exits(1);
    assert_eq!(dir.column("out", "/properties/price"), "[1.5,2.5]");
}

#[test]
#[ignore = "needs the SDKs"]
fn a_directory_that_one_is_writing_is_followed() {
    let dir = Workdir::new().with("logs/.keep", "");
    let daemon = Daemon::start(&dir, "run logs --follow -o out");
    client("shop.py", "log", dir.path("logs/service.log").to_str().unwrap());
    assert!(eventually(|| dir.read("out").lines().count() >= 120));
    daemon.stop().exits(0);
    assert_eq!(
        dir.column("out", "/properties/n"),
        serde_json::Value::from_iter(0..120).to_string()
    );
}

#[test]
#[ignore = "needs the SDKs"]
fn pythons_identities_are_still_those_that_we_expect() {
    let dir = Workdir::new().with_content_of("identities");
    for mode in MODES {
        client("identities.py", mode, dir.path(mode).to_str().unwrap());
        dir.run(&format!("diff {mode}.jsonl {mode} {OWN_FIELDS}")).exits(0);
    }
}
