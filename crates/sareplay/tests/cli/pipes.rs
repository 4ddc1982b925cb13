//! Runs that are held open: live input, closed pipes, signals, and files that shrink.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::workdir::{Ran, Workdir, numbered};

fn read_line(child: &mut Child) -> String {
    let mut line = String::new();
    BufReader::with_capacity(1, child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    line
}

fn write(child: &mut Child, text: &str) {
    child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn live_input_goes_through_when_its_batch_is_full_or_its_timeout_is_over() {
    for (settings, lines) in
        [("batch_size = 2\ntimeout = 3600", 2), ("batch_size = 99\ntimeout = '20ms'", 1)]
    {
        let dir = Workdir::new()
            .with("chain.toml", format!("[[stage]]\nuse = 'SamplePreProcessor'\n{settings}"));
        let mut child = dir.command("run - --chain chain.toml").spawn().unwrap();
        write(&mut child, &("{}\n".repeat(lines) + "{\"event\":\"pa"));
        for _ in 0..lines {
            assert_eq!(read_line(&mut child), "{}\n");
        }
        write(&mut child, "y\"}\n");
        assert_eq!(Ran::from(child).exits(0), "{\"event\":\"pay\"}\n");
    }
}

#[test]
fn a_limit_ends_a_run_whose_input_stays_open() {
    let dir = Workdir::new();
    let mut child = dir.command("run - --limit 1").spawn().unwrap();
    write(&mut child, "{}\n{}\n");
    let _open = child.stdin.take();
    assert_eq!(Ran::from(child).exits(0), "{}\n");
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let dir = Workdir::new().with("log", numbered(50_000));
    let mut child = dir.command("run log").spawn().unwrap();
    read_line(&mut child);
    child.stdout = None;
    let ran = Ran::from(child);
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
}

#[test]
fn a_closed_pipe_does_not_hide_a_difference() {
    let dir = Workdir::new().with("log", numbered(20_000)).with("empty", "");
    let mut child = dir.command("diff log empty --records --report r.json").spawn().unwrap();
    child.stdout = None;
    Ran::from(child).exits(1);
    assert_eq!(dir.json("r.json")["records"]["removed"], 20_000);
}

#[test]
fn a_signal_leaves_no_partial_output() {
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let dir = Workdir::new();
        let mut child = dir.command("run - -o out --report r.json").spawn().unwrap();
        // More than all the buffers hold, so the run is under way when this returns.
        write(&mut child, &format!("bad\n{}", numbered(100_000)));
        let _open = child.stdin.take();
        for _ in 0..2 {
            kill_process(Pid::from_child(&child), signal).unwrap();
        }
        Ran::from(child).says("interrupted").exits(status);
        assert_eq!(dir.names(), [""; 0]);
    }
}

#[test]
fn a_file_that_shrinks_is_an_error_that_names_it() {
    let dir = Workdir::new().with("log", numbered(100_000));
    let mut child = dir.command("run log --threads 1 --summary s").spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    dir.write("log", "");
    Ran::from(child).says("cannot read log: it shrank").exits(2);
    assert_eq!(dir.names(), ["log"]);
}

#[test]
fn a_closed_pipe_is_an_error_if_it_costs_another_result() {
    let dir = Workdir::new().with("log", "bad\n".repeat(5000) + &numbered(50_000));
    for flags in [
        "-o out --rejects -",
        "-o out --rejects /dev/null --summary -",
        "--rejects /dev/null --report r.json",
    ] {
        let mut child = dir.command(&format!("run log {flags}")).spawn().unwrap();
        child.stdout = None;
        Ran::from(child).says("Broken pipe").exits(2);
        assert_eq!(dir.names(), ["log"]);
    }
}
