//! What is written, and what is never overwritten.

use std::io::Read;

#[cfg(target_os = "linux")]
use crate::workdir::Ran;
use crate::workdir::{Workdir, numbered};

#[test]
fn output_is_compressed_by_its_name_and_alike_on_any_number_of_threads() {
    for log in [numbered(20_000), String::new()] {
        let dir = Workdir::new().with("log", &log);
        for (name, threads) in [("1.gz", 1), ("4.gz", 4), ("1.zst", 1), ("4.zst", 4), ("plain", 4)]
        {
            dir.run(&format!("run log -o {name} --threads {threads}")).exits(0);
        }
        let mut unzipped = String::new();
        flate2::read::MultiGzDecoder::new(&dir.bytes("1.gz")[..])
            .read_to_string(&mut unzipped)
            .unwrap();
        assert!(unzipped == log && dir.read("plain") == log);
        assert!(zstd::decode_all(&dir.bytes("1.zst")[..]).unwrap() == log.as_bytes());
        assert!(dir.bytes("1.gz") == dir.bytes("4.gz") && dir.bytes("1.zst") == dir.bytes("4.zst"));
    }
}

#[test]
fn the_summary_balances() {
    let dir = Workdir::new()
        .with("log", "{\"n\":1}\n{\"n\":2}\nbad\n")
        .with("chain.toml", "[[stage]]\nuse = 'drop'\nwhen = { n = 2 }");
    dir.run("run log --chain chain.toml -o out --summary s.json")
        .says("3 read   1 written   1 dropped   1 rejected (out.rejects.jsonl)   20 B in ")
        .exits(1);
    let summary = dir.json("s.json");
    assert_eq!(
        ["version", "read", "written", "dropped", "rejected"].map(|key| &summary[key]),
        [1, 3, 1, 1, 1]
    );
}

#[test]
fn no_output_may_be_an_input_or_another_output() {
    let dir = Workdir::new().with("logs/a.json", "{}\n").with("chain.toml", "");
    std::fs::hard_link(dir.path("logs/a.json"), dir.path("alias")).unwrap();
    for flags in [
        "-o ./logs/a.json",
        "-o alias",
        "--rejects alias",
        "--summary alias",
        "--report logs/a.json",
        "-o chain.toml",
    ] {
        dir.run(&format!("run logs --chain chain.toml {flags}")).says("is also the input").exits(2);
    }
    dir.run("run logs -o out --rejects logs/../out").says("are both").exits(2);
    let appending = std::fs::OpenOptions::new().append(true).open(dir.path("alias")).unwrap();
    assert_eq!(dir.command("run logs").stdout(appending).output().unwrap().status.code(), Some(2));
    assert_eq!(dir.read("logs/a.json"), "{}\n");
}

#[test]
fn a_failed_run_leaves_the_old_output_as_it_was() {
    let dir = Workdir::new()
        .with("log", numbered(20_000) + "bad\n{\"p\":1}\n")
        .with("chain.toml", "[[stage]]\nuse = 'set'\nfields = { 'p.x' = 1 }\non_error = 'stop'")
        .with("out", "old");
    dir.run("run log --chain chain.toml -o out --summary s")
        .says("log:20002: stage `set` failed")
        .exits(2);
    assert_eq!((dir.names().len(), &*dir.read("out")), (3, "old"));
}

#[test]
fn an_output_that_cannot_be_written_is_named() {
    let dir = Workdir::new().with("log", "{}\n").with("folder/file", "");
    dir.run("run log -o nowhere/out").says("cannot write nowhere/out: No such file").exits(2);
    dir.run("run log -o folder").says("cannot write folder: Is a directory").exits(2);
    #[cfg(target_os = "linux")]
    for flags in ["-o /dev/full", "-o out --summary /dev/full"] {
        dir.run(&format!("run log {flags}")).says("cannot write /dev/full: No space left").exits(2);
        assert!(!dir.path("out").exists());
    }
}

#[cfg(unix)]
#[test]
fn rejects_are_private_and_a_replaced_file_keeps_its_mode_and_its_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let dir = Workdir::new().with("log", "{}\nbad\n").with("real", "old").with("r", "old");
    std::fs::set_permissions(dir.path("real"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real", dir.path("link")).unwrap();
    dir.run("run log -o link --rejects r").exits(1);
    let mode = |name| dir.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("real"), mode("r"), &*dir.read("real")), (0o640, 0o600, "{}\n"));
}

/// Runs the command in a shell, after `prefix`.
#[cfg(target_os = "linux")]
fn run_after(dir: &Workdir, prefix: &str, arguments: &str) -> Ran {
    let script = format!("{prefix} '{}' {arguments}", env!("CARGO_BIN_EXE_sareplay"));
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script]).current_dir(dir.path("")).stderr(std::process::Stdio::piped());
    shell.spawn().unwrap().into()
}

#[cfg(target_os = "linux")]
#[test]
fn a_disk_that_fills_midway_leaves_nothing_that_looks_whole() {
    let dir = Workdir::new().with("log", numbered(50_000)).with("out", "old");
    let limit = "trap '' XFSZ; ulimit -f 2000;";
    run_after(&dir, limit, "run log -o out --summary s").says("cannot write out").exits(2);
    assert_eq!((dir.names(), &*dir.read("out")), (vec!["log".into(), "out".into()], "old"));

    run_after(&dir, limit, "run log -o out --checkpoint c")
        .says("goes on from the checkpoint")
        .exits(2);
    assert_eq!(dir.read("out"), "old");
    dir.run("run log -o out --checkpoint c").exits(0);
    assert!(dir.read("out") == dir.read("log"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_that_may_not_be_written_is_named() {
    let dir = Workdir::new().with("log", "{}\nbad\n").with("shut/out", "old");
    let set_mode = |mode| {
        std::fs::set_permissions(
            dir.path("shut"),
            std::os::unix::fs::PermissionsExt::from_mode(mode),
        )
        .unwrap()
    };
    let as_a_user = if rustix::process::geteuid().is_root() {
        "setpriv --bounding-set=-dac_override"
    } else {
        ""
    };
    set_mode(0o555);
    for flags in ["-o shut/out", "-o out --rejects shut/out"] {
        run_after(&dir, as_a_user, &format!("run log {flags}"))
            .says("cannot write shut/out: Permission denied")
            .exits(2);
    }
    set_mode(0o755);
    assert_eq!((dir.names().len(), &*dir.read("shut/out")), (2, "old"));
}
