//! LogAgent's files, and logs that change while they are read.

use crate::daemon::{Daemon, eventually};
use crate::workdir::{Workdir, gzip};

const FOLLOW: &str = "run logs --follow -o out --checkpoint state";

pub fn lines(numbers: impl IntoIterator<Item = u32>) -> String {
    String::from_iter(numbers.into_iter().map(|n| format!("{{\"n\":{n}}}\n")))
}

#[track_caller]
pub fn await_output(dir: &Workdir, numbers: impl IntoIterator<Item = u32>) {
    let (wanted, read) =
        (lines(numbers), || std::fs::read_to_string(dir.path("out")).unwrap_or_default());
    eventually(|| read().len() >= wanted.len());
    assert_eq!(read(), wanted);
}

#[test]
fn rotation_and_late_or_half_written_lines() {
    let dir = Workdir::new().with("logs/a.log", lines([1]) + "{\"n\"");
    let daemon = Daemon::start(&dir, FOLLOW);
    await_output(&dir, [1]);
    dir.append("logs/a.log", ":2}\n");
    await_output(&dir, 1..=2);

    dir.rename("logs/a.log", "logs/a.log.1");
    dir.append("logs/a.log.1", lines([3]));
    dir.write("logs/a.log", lines([4]));
    await_output(&dir, 1..=4);
    dir.write("logs/b.log", lines([5]));
    await_output(&dir, 1..=5);
    dir.append("logs/a.log.1", lines([6]));
    await_output(&dir, 1..=6);

    dir.write("logs/a.log.2.gz", gzip(lines([1])));
    dir.rename("logs/b.log", "gone");
    dir.append("gone", lines([7]));
    await_output(&dir, 1..=7);
    daemon.stop().says("7 read").exits(0);
}

#[test]
fn copy_and_truncate() {
    let dir = Workdir::new().with("logs/a.log", lines([1]));
    let daemon = Daemon::start(&dir, FOLLOW);
    await_output(&dir, [1]);
    // The copy has a line that was never seen in the original.
    dir.write("logs/a.log.1", lines([1, 2]));
    dir.write("logs/a.log", "");
    await_output(&dir, 1..=2);
    // A writer without O_APPEND leaves a hole.
    dir.write("logs/a.log", "\0".repeat(8) + &lines([3]));
    await_output(&dir, 1..=3);
    dir.write("logs/a.log", lines([4, 5, 6]));
    await_output(&dir, 1..=6);
    daemon.stop().says("truncated").says("8 NUL bytes").exits(0);
}

#[test]
fn what_happens_between_runs() {
    let dir = Workdir::new().with("logs/a.log", lines([1])).with("logs/b.log", lines([2]));
    let daemon = Daemon::start(&dir, FOLLOW);
    await_output(&dir, 1..=2);
    daemon.stop().exits(0);

    // The inode now holds something else, and longer.
    dir.write("logs/a.log.1", lines([1]));
    dir.write("logs/a.log", lines([4, 5]));
    dir.rename("logs/b.log", "logs/c.log");
    dir.append("logs/c.log", lines([3]));
    let daemon = Daemon::start(&dir, FOLLOW);
    await_output(&dir, 1..=5);
    drop(daemon);

    dir.append("logs/a.log", lines([6]));
    let daemon = Daemon::start(&dir, FOLLOW);
    await_output(&dir, 1..=6);
    daemon.stop().exits(0);
    await_output(&dir, 1..=6);
}

#[test]
fn a_file_that_is_replaced_by_a_longer_version_is_read_once() {
    let dir = Workdir::new().with("logs/a", lines(1..=2));
    let daemon = Daemon::start(&dir, FOLLOW);
    for last in 2..=4 {
        await_output(&dir, 1..=last);
        dir.write("next", lines(1..=last + 1));
        dir.rename("next", "logs/a");
    }
    await_output(&dir, 1..=5);
    daemon.stop().says("5 read").exits(0);
}

#[test]
fn the_output_may_be_rotated_and_what_others_add_is_not_destroyed() {
    let dir = Workdir::new().with("logs/a", lines([1]));
    let daemon = Daemon::start(&dir, "run logs --follow -o out");
    await_output(&dir, [1]);
    dir.rename("out", "out.1");
    dir.append("logs/a", lines([2]));
    await_output(&dir, [2]);
    daemon.stop().exits(0);

    let daemon = Daemon::start(&dir, FOLLOW);
    await_output(&dir, [2, 1, 2]);
    drop(daemon);
    dir.append("out", lines([99]));
    dir.run("run logs --start a -o out --checkpoint state").exits(0);
    // What came after the checkpoint is written again, and so may now follow that line.
    let mut found =
        Vec::from_iter(dir.json_lines("out").iter().map(|it| it["n"].as_u64().unwrap()));
    found.sort();
    assert_eq!(found, [1, 2, 2, 99]);
}

#[test]
fn a_short_batch_waits_for_its_timeout_or_a_stop() {
    let chain = |timeout| {
        format!("[[stage]]\nuse = 'SamplePreProcessor'\nbatch_size = 2\ntimeout = {timeout}")
    };
    let dir = Workdir::new()
        .with("logs/a", lines([1]))
        .with("quick", chain(0.01))
        .with("slow", chain(3600.0));
    let daemon = Daemon::start(&dir, "run logs --follow -o out --chain quick");
    await_output(&dir, [1]);
    daemon.stop().exits(0);

    dir.append("logs/a", lines([2]));
    let daemon = Daemon::start(&dir, "run logs --follow -o out --chain slow");
    await_output(&dir, [1, 1, 2]);
    daemon.stop().exits(0);
}

#[test]
fn a_run_does_not_follow_itself() {
    let dir = Workdir::new().with("logs/a", lines([1]));
    dir.run("run logs --follow -o logs/out").says("among its inputs").exits(2);
    dir.run("run lgos --follow").says("lgos").exits(2);
}

fn agent(more: &str) -> Workdir {
    let conf = format!(
        "# 注释\npath=logs\npattern=s.log.*\nreal_time_file_name=s.log\nservice_uri=http://unused.invalid/sa\n{more}"
    );
    let dir = Workdir::new().with("agent/logagent.conf", conf).with("agent/logs/other", lines([0]));
    dir.with("agent/logs/s.log.01", lines([1, 2]))
        .with("agent/logs/s.log.02", lines([3, 4]))
        .with("agent/logs/s.log", lines([5]))
}

#[test]
fn logagent_says_what_is_read_and_in_which_order() {
    let run = |conf, flags| agent(conf).run(&format!("run --logagent agent/logagent.conf {flags}"));
    assert_eq!(run("", "").exits(0), lines(1..=5));
    assert_eq!(run("reverse_file_list=true", "").exits(0), lines([3, 4, 1, 2, 5]));
    assert_eq!(run("project=shop", "--limit 1").exits(0), "{\"n\":1,\"project\":\"shop\"}\n");
    assert_eq!(run("", "--start s.log.01:8 --stop s.log.02:8").exits(0), lines([2, 3]));
    run("", "--start s.log.01:3").says("no line starts at that offset").exits(2);
    run("", "--stop other").says("not among the files").exits(2);
    let gbk = agent("");
    gbk.append("agent/logagent.conf", b"#\xD6\xD0\n");
    gbk.run("run --logagent agent/logagent.conf").exits(0);
    gbk.append("agent/logagent.conf", b"project=\xD6\xD0\n");
    gbk.run("run --logagent agent/logagent.conf").says("`project` is not in UTF-8").exits(2);
    run("path=nowhere", "").says("no directory").exits(2);
}

#[test]
fn logagents_position_splits_the_logs_into_sent_and_unsent() {
    let dir = agent("").with(
        "agent/logagent.pid.context",
        r#"{"source_progress":{"f":null,"o":0,"n":"s.log.02","s":1,"c":1}}"#,
    );
    let run =
        |flag| dir.run(&format!("run --logagent agent/logagent.conf {flag} context")).exits(0);
    assert_eq!([run("--stop"), run("--start")], [lines(1..=3), lines(4..=5)]);
}

#[test]
fn a_range_of_times() {
    let dir = Workdir::new().with(
        "log",
        "{\"time\":1735660799999}\n{\"time\":1735660800}\n{}\n{\"time\":1735747200000}\n",
    );
    assert_eq!(
        dir.run("run log --since 2025-01-01 --until 2025-01-01T16:00:00Z").exits(0),
        "{\"time\":1735660800}\n{}\n"
    );
    dir.run("run log --since yesterday").says("is no time").exits(2);
}

#[test]
fn a_paced_replay_waits_for_each_record_and_keeps_the_order() {
    let log = |seconds: &[u64]| {
        String::from_iter(
            seconds.iter().map(|it| format!("{{\"time\":{}}}\n", 1_735_660_800_000 + it * 1000)),
        )
    };
    let dir = Workdir::new().with("log", log(&[0, 10, 0, 10, 0, 900_000]));
    assert_eq!(dir.run("run log --pace 1e7").says("2 were out of order").exits(0), dir.read("log"));
    let started = std::time::Instant::now();
    assert_eq!(dir.run("run log --pace 50 --limit 5").exits(0), log(&[0, 10, 0, 10, 0]));
    assert!(started.elapsed().as_millis() >= 200);
}
