//! A log goes to Parquet, comes back, is delivered, and arrives as it was meant.

use crate::daemon::Daemon;
use crate::workdir::Workdir;

#[test]
fn what_arrives_is_what_was_meant() {
    let dir = Workdir::new().with_content_of("shop");
    dir.run("run logs -o history.parquet").exits(0);
    let (daemon, address) = Daemon::listen(&dir, "serve -o arrived.jsonl");
    let url = format!("http://{address}/sa?project=default");
    dir.run(&format!("import exported -f history.parquet --url {url} --batch-size 7")).exits(0);
    daemon.stop().exits(0);
    dir.run("diff logs arrived.jsonl --delivered").says("371 same").exits(0);
    dir.run("diff logs arrived.jsonl").exits(1);

    let arrived = dir.read("arrived.jsonl");
    let mut lines = Vec::from_iter(arrived.lines().rev().map(|line| format!("{line}\n")));
    dir.write("arrived.jsonl", lines.concat());
    dir.run("diff logs arrived.jsonl --delivered").exits(0);
    lines[9] = lines[9].replace(r#""time":1"#, r#""time":2"#);
    dir.write("arrived.jsonl", lines[1..].concat());
    dir.run("diff logs arrived.jsonl --delivered").says("1 changed").says("1 removed").exits(1);
}
