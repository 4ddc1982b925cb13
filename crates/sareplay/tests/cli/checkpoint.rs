//! Runs that are killed, and go on.

use std::thread::sleep;
use std::time::{Duration, Instant};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::daemon::{Daemon, eventually};
use crate::server::{Reply, Server, status};
use crate::workdir::{Workdir, numbered};

const CHAIN: &str =
    "[[stage]]\nuse = 'dedupe'\nkey = ['user']\n[[stage]]\nuse = 'set'\nfields = { seen = true }";
const OFTEN: &str = "--checkpoint state --checkpoint-every 0.001";

/// Many small files, so that a short run has many chunks.
fn logs() -> Workdir {
    let dir = Workdir::new().with("chain.toml", CHAIN);
    for file in 0..40 {
        let line = |n: usize| match n % 97 {
            0 => format!("broken {n}\n"),
            _ => format!("{{\"n\":{n},\"user\":{}}}\n", n * n % 2003),
        };
        dir.write(
            &format!("logs/{file:02}"),
            String::from_iter((file * 100..file * 100 + 100).map(line)),
        );
    }
    dir
}

/// Kills the command at seeded moments until it gets through, and says how often.
fn kill_until_done(dir: &Workdir, command: &str, longest: Duration, random: &mut TestRng) -> usize {
    for kills in 0.. {
        let mut child = dir.command(command).spawn().unwrap();
        sleep(
            longest.mul_f64(
                f64::from(random.next_u32() % 1000) / 1000.0 * (0.5 + kills as f64 / 20.0),
            ),
        );
        child.kill().unwrap();
        if let Some(code) = child.wait().unwrap().code() {
            assert!(code < 2, "{:?}", child.wait_with_output());
            return kills;
        }
    }
    unreachable!()
}

#[test]
fn hundreds_of_kills_change_nothing() {
    let (dir, mut random) = (logs(), TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]));
    let (mut kills, mut ways) =
        (0, [("logs", "out"), ("logs", "out.gz"), ("logs --start 00", "out")].into_iter().cycle());
    while kills < 300 {
        let ((input, output), started) = (ways.next().unwrap(), Instant::now());
        let command = format!("run {input} --chain chain.toml -o {output}");
        let results = || {
            [output.to_owned(), format!("{output}.rejects.jsonl")].map(|name| {
                let bytes = dir.bytes(&name);
                std::fs::remove_file(dir.path(&name)).unwrap();
                bytes
            })
        };
        dir.run(&command).exits(1);
        let (longest, unbroken) = (started.elapsed(), results());
        let command = format!("{command} {OFTEN}");
        kills += kill_until_done(&dir, &command, longest, &mut random);
        assert!(dir.run(&command).status < 2);
        assert!(results() == unbroken, "{command}");
        std::fs::remove_file(dir.path("state")).unwrap();
        assert!(dir.names().iter().eq(["chain.toml", "logs"]));
    }
}

#[test]
fn another_run_is_refused() {
    let dir = logs()
        .with("other.toml", CHAIN.replace("true", "false"))
        .with("same.toml", format!("# A note.\n{CHAIN}"));
    let run = |words: &str| dir.run(&format!("run {words} --checkpoint state"));
    run("logs --chain chain.toml -o out --summary first").exits(1);
    run("logs --chain same.toml -o out").says("finished already").exits(1);
    run("logs --chain other.toml -o out").says("of another chain").exits(2);
    run("logs/00 --chain chain.toml -o out").says("the input is not what it was").exits(2);
    run("logs --chain chain.toml -o elsewhere").says("of another output").exits(2);
    run("logs -o state.lock").says("are both").exits(2);
    dir.append("logs/39", "{}\n");
    run("logs --chain chain.toml -o out").says("the input is not what it was").exits(2);
    assert_eq!(dir.json("first")["written"], dir.read("out").lines().count());
}

#[test]
fn only_what_was_not_acknowledged_is_sent_again() {
    let server =
        Server::new(|request| if request.number % 40 == 39 { Reply::Drop } else { status(200) });
    let dir = Workdir::new().with("log", numbered(30_000));
    let command = format!(
        "run log -o {}/sa --no-check --retries 0 --connections 1 --batch-size 200 {OFTEN}",
        server.origin
    );
    let runs = (1..20).find(|_| dir.run(&command).status == 0).unwrap();
    dir.run(&command).says("finished already").exits(0);
    assert!(runs > 3 && server.stored().iter().map(|it| it["n"].as_u64().unwrap()).eq(0..30_000));
}

#[test]
fn a_killed_delivery_loses_nothing() {
    let server =
        Server::new(|request| if request.number == 7 { Reply::Stall } else { status(200) });
    let dir = Workdir::new().with("log", numbered(2000));
    let command =
        format!("run log -o {}/sa --no-check --connections 1 --checkpoint state", server.origin);
    let daemon = Daemon::start(&dir, &command);
    assert!(eventually(|| server.requests().len() == 8));
    dir.run(&command).says("another run is using").exits(2);
    drop(daemon);
    dir.run(&command).exits(0);
    assert!(server.stored().iter().map(|it| it["n"].as_u64().unwrap()).eq(0..2000));
}

#[test]
fn an_import_goes_on_too() {
    let rows = String::from_iter(
        (0..20_000).map(|n| format!("u{n},{}\n", if n % 999 == 5 { "1,2" } else { "x" })),
    );
    let dir = Workdir::new().with("rows.csv", format!("id,note\n{rows}"));
    let command = |output| {
        format!("import csv_profile -f rows.csv -df id -O {output} --now 2025-01-01T00:00:00Z")
    };
    dir.run(&command("unbroken")).exits(1);
    let command = format!("{} --checkpoint state --checkpoint-every 1e-9", command("out"));
    // This holds the run for a kill, once it is past its first chunk.
    let slow = Server::new(|request| match request.number {
        _ if request.line.starts_with("GET") => {
            Reply::Status(200, "Sensors Analytics is ready to receive your data!".into())
        }
        4 => Reply::Stall,
        _ => status(200),
    });
    let command =
        format!("{command} --also {}/sa --no-check --connections 1 --batch-size 5000", slow.origin);
    let daemon = Daemon::start(&dir, &command);
    assert!(eventually(|| slow.requests().len() == 5));
    drop(daemon);

    // A run that started again would not keep this mark.
    let mark = |text: String| text.replacen(r#""u0""#, r#""U0""#, 1);
    let begun = dir.read("out");
    assert!((1..19_000).contains(&begun.lines().count()));
    dir.write("out", mark(begun));
    dir.run(&command).says("20,000 read").exits(1);
    assert!(dir.read("out") == mark(dir.read("unbroken")));
    assert_eq!(dir.read("out.rejects.jsonl"), dir.read("unbroken.rejects.jsonl"));
}
