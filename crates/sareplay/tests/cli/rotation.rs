//! Logs that are rotated, compressed and copied between two runs, or during one.

use std::fs::remove_file;

use crate::daemon::Daemon;
use crate::follow::{await_output, lines};
use crate::workdir::{Ran, Workdir, gzip};

/// Follows `input` until it has given so many more records.
fn follow(dir: &Workdir, input: &str, records: u32) -> Ran {
    dir.run(&format!("run {input} --follow -o out --checkpoint state --limit {records}"))
}

#[test]
fn a_log_that_grew_and_was_rotated_meanwhile_is_read_to_its_end() {
    let rotations: [fn(&Workdir); 3] = [
        |dir| dir.rename("logs/a.log", "logs/a.log.1"),
        |dir| dir.write("logs/a.log.1", dir.bytes("logs/a.log")),
        |dir| {
            dir.write("logs/a.log.1.gz", gzip(dir.bytes("logs/a.log")));
            remove_file(dir.path("logs/a.log")).unwrap();
        },
    ];
    for (input, rotate) in
        ["logs", "logs/a.log"].iter().flat_map(|it| rotations.map(|rotate| (it, rotate)))
    {
        let dir = Workdir::new().with("logs/a.log", lines(1..=2));
        follow(&dir, input, 2).exits(0);
        dir.append("logs/a.log", lines(3..=4));
        rotate(&dir);
        dir.write("logs/a.log", lines([5]));
        follow(&dir, input, 3).exits(0);
        dir.append("logs/a.log", lines([6]));
        follow(&dir, input, 1).exits(0);
        assert_eq!(dir.read("out"), lines(1..=6), "{input}");
    }
}

#[test]
fn so_are_the_logs_that_were_rotated_after_it() {
    let dir = Workdir::new().with("a.log", lines([1]));
    follow(&dir, "a.log", 1).exits(0);
    dir.write("a.log.2.gz", gzip(lines(1..=2)));
    dir.write("a.log.1", lines([3]));
    dir.write("a.log", lines([4]));
    dir.write("b.log", lines([99]));
    follow(&dir, "a.log", 3).exits(0);
    assert_eq!(dir.read("out"), lines(1..=4));
}

#[test]
fn a_log_that_no_file_has_any_more_stops_the_run() {
    let dir = Workdir::new().with("logs/a.log", lines(1..=2));
    follow(&dir, "logs", 2).exits(0);
    dir.write("logs/a.log", lines([5]));
    follow(&dir, "logs", 1).says("the 16 bytes that were read from logs/a.log").exits(2);
    follow(&dir, "logs --accept-changes", 1).says("going on without").exits(0);
    assert_eq!(dir.read("out"), lines([1, 2, 5]));
}

#[test]
fn an_old_log_may_be_removed() {
    let dir = Workdir::new().with("logs/1", lines([1])).with("logs/2", lines([2]));
    let old = std::fs::File::options().write(true).open(dir.path("logs/1")).unwrap();
    old.set_modified(std::time::UNIX_EPOCH).unwrap();
    follow(&dir, "logs", 2).exits(0);
    remove_file(dir.path("logs/1")).unwrap();
    dir.append("logs/2", lines([3]));
    follow(&dir, "logs", 1).exits(0);
    assert_eq!(dir.read("out"), lines(1..=3));
}

#[test]
fn a_backup_is_not_read_as_new() {
    let dir = Workdir::new().with("logs/a.log", lines(1..=2));
    let daemon = Daemon::start(&dir, "run logs --follow -o out --checkpoint state");
    await_output(&dir, 1..=2);
    dir.write("logs/a.log.bak", lines(1..=2));
    dir.append("logs/a.log", lines([3]));
    dir.write("logs/b.log", lines([4]));
    await_output(&dir, 1..=4);
    daemon.stop().says("logs/a.log.bak is a copy of logs/a.log").says("4 read").exits(0);

    dir.write("logs/b.log.bak.gz", gzip(lines([4])));
    dir.write("logs/c.log", lines([5]));
    follow(&dir, "logs", 1).exits(0);
    assert_eq!(dir.read("out"), lines(1..=5));
}

#[test]
fn places_are_found_in_compressed_files() {
    let dir = Workdir::new().with("logs/1.gz", gzip(lines(1..=3))).with("logs/2", "bad\n");
    for flags in ["", "--checkpoint state"] {
        let ran = dir.run(&format!("run logs --start 1.gz:8 --stop 1.gz:16 {flags}"));
        assert_eq!(ran.exits(0), lines([2]));
    }
    dir.write("logs/2", gzip(lines([4]) + "bad\n"));
    assert_eq!(dir.run("run logs --start 2:8 --rejects r").says("logs/2:2").exits(1), "");
}
