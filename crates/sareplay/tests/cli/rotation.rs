//! Logs that are rotated, compressed and copied between two runs, or during one.

use std::fs::remove_file;

use crate::daemon::Daemon;
use crate::follow::{await_output, lines};
use crate::workdir::{Ran, Workdir, gzip};

/// Follows `input` until it has given so many records beyond those in `out`.
fn follow(dir: &Workdir, input: &str, records: u32) -> Ran {
    let records = records as usize
        + std::fs::read_to_string(dir.path("out")).unwrap_or_default().lines().count();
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
    follow(&dir, "logs", 1)
        .says("what logs/a.log had any more, so its lines after the 16 bytes")
        .exits(2);
    follow(&dir, "logs --accept-changes", 1).says("going on without").exits(0);
    assert_eq!(dir.read("out"), lines([1, 2, 5]));
}

#[test]
fn an_old_log_may_be_removed() {
    let dir = Workdir::new().with("logs/1", lines([1])).with("logs/2", lines([2]));
    set_old(&dir, "logs/1");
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
    dir.run("run logs --follow -o out --checkpoint state --limit 1").exits(0);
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

#[test]
fn a_log_of_which_nothing_was_read_is_found_too() {
    let rotations: [fn(&Workdir); 2] = [
        |dir| dir.rename("a.log", "a.log.1"),
        |dir| {
            dir.write("a.log.1.gz", gzip(dir.bytes("a.log")));
            remove_file(dir.path("a.log")).unwrap();
        },
    ];
    // It was empty, or a limit cut its first chunk short.
    for (first, rotate) in [0, 2].into_iter().flat_map(|it| rotations.map(|rotate| (it, rotate))) {
        let dir = Workdir::new().with("a.log.7", lines([99])).with("a.log", lines(1..=first));
        set_old(&dir, "a.log.7");
        follow(&dir, "a.log", first / 2).exits(0);
        dir.append("a.log", lines(first + 1..=3));
        rotate(&dir);
        dir.write("a.log", lines([4]));
        follow(&dir, "a.log", 4 - first / 2).exits(0);
        assert_eq!(dir.read("out"), lines(1..=4));
    }
    let dir = Workdir::new().with("logs/1", lines(1..=2)).with("logs/2", lines([3]));
    follow(&dir, "logs", 1).exits(0);
    remove_file(dir.path("logs/2")).unwrap();
    follow(&dir, "logs", 1).says("what logs/2 had").exits(2);
}

#[test]
fn the_rotations_of_another_log_are_left_alone() {
    let dir = Workdir::new().with("web1.log", lines([1]));
    follow(&dir, "web1.log", 1).exits(0);
    dir.rename("web1.log", "web1.log.1");
    dir.write("web2.log.1", lines([99]));
    dir.write("web1.log", lines([2]));
    follow(&dir, "web1.log", 1).exits(0);
    assert_eq!(dir.read("out"), lines(1..=2));
}

#[test]
fn in_a_folder_rotated_logs_come_before_the_live_one() {
    let dir = Workdir::new().with("logs/a.log", lines([1]));
    follow(&dir, "logs", 1).exits(0);
    dir.rename("logs/a.log", "logs/a.log.2");
    dir.write("logs/a.log.1.gz", gzip(lines([2]).trim_end()));
    dir.write("logs/a.log", lines([3]));
    follow(&dir, "logs", 2).exits(0);
    assert_eq!(dir.read("out"), lines(1..=3));
}

#[test]
fn lines_that_a_writer_adds_after_the_rotation_are_read_after_a_restart() {
    let dir = Workdir::new().with("a.log", lines([1]));
    let daemon = Daemon::start(&dir, "run a.log --follow -o out --checkpoint state");
    await_output(&dir, [1]);
    dir.rename("a.log", "a.log.1");
    dir.write("a.log", lines([2]));
    await_output(&dir, 1..=2);
    daemon.stop().exits(0);
    dir.append("a.log.1", lines([3]));
    dir.run("run a.log --follow -o out --checkpoint state --limit 1").exits(0);
    assert_eq!(dir.read("out"), lines(1..=3));
}

#[test]
fn a_file_that_differs_only_in_its_middle_is_no_copy() {
    let (first, second) = (lines(1000..2000), lines(1000..2000).replace("1500", "9999"));
    for is_removed in [false, true] {
        let dir = Workdir::new().with("logs/1", &first).with("logs/3", lines([1]));
        set_old(&dir, "logs/1");
        follow(&dir, "logs", 1001).exits(0);
        dir.write("logs/2", &second);
        if is_removed {
            remove_file(dir.path("logs/1")).unwrap();
        }
        follow(&dir, "logs", 1000).exits(0);
        assert!(dir.read("out").ends_with(&second));
    }
}

#[test]
fn a_file_that_appears_after_the_stop_is_not_read() {
    let dir = Workdir::new().with("logs/1", lines([1])).with("logs/3", lines([99]));
    let daemon = Daemon::start(&dir, "run logs --follow --stop logs/3 -o out");
    await_output(&dir, [1]);
    dir.write("logs/4", lines([98]));
    dir.write("logs/2", lines([2]));
    await_output(&dir, 1..=2);
    daemon.stop().says("2 read").exits(0);
}

fn set_old(dir: &Workdir, name: &str) {
    let file = std::fs::File::options().write(true).open(dir.path(name)).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
}
