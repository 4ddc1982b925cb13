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

#[test]
fn no_output_may_be_any_file_that_is_read() {
    let job = r#"{"job":{"content":[{"reader":{"name":"txtfilereader","parameter":{"path":"rows.zip","compress":"zip"}},
        "writer":{"name":"sahistorywriter","parameter":{"type":"user","sdkDataAddress":"log",
        "user":{"distinctIdColumn":"uid"},"column":[{"name":"uid","index":0}]}}}]}}"#;
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("rows", zip::write::SimpleFileOptions::default()).unwrap();
    let dir = Workdir::new()
        .with("logs/a", "{}\n")
        .with(
            "chain",
            "[[stage]]\nuse = 'lookup'\nfile = 'products.csv'\nfrom = 'sku'\ncolumn = 'sku'",
        )
        .with("products.csv", "sku\n1\n")
        .with("conf", "filename: products.csv\ndistinct_id_from: sku")
        .with("agent", "path=logs\npattern=*")
        .with("logagent.pid.context", "{}")
        .with("job", job)
        .with("rows.zip", zip.finish().unwrap().into_inner());
    dir.run("preprocessor install -c SamplePreProcessor --when_exception_use_original no").exits(0);
    for command in [
        "run logs --chain chain -o products.csv",
        "run logs --chain chain --checkpoint products.csv",
        "run logs --chain installed -o home/preprocessors.json",
        "run --logagent agent -o logagent.pid.context",
        "serve --chain chain -o out --rejects products.csv --listen 0",
        "check logs --chain chain --summary products.csv",
        "diff logs --old chain --new chain --rejects products.csv",
        "bench logs --chain chain --save products.csv",
        "import csv_profile @conf -O conf",
        "job job -o out --rejects rows.zip",
    ] {
        dir.run(command).says("is also the input").exits(2);
    }
    assert_eq!(dir.read("products.csv"), "sku\n1\n");
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_nowhere_yet_stays_a_link() {
    for flags in ["", "--checkpoint state"] {
        let dir = Workdir::new().with("log", "{}\n").with("days/.keep", "");
        std::os::unix::fs::symlink("days/monday", dir.path("link")).unwrap();
        dir.run("run log -o link --summary days/monday").says("are both").exits(2);
        dir.run(&format!("run log -o link {flags}")).exits(0);
        assert!(dir.path("link").is_symlink() && dir.read("days/monday") == "{}\n");
    }
}

#[cfg(unix)]
#[test]
fn what_a_killed_run_has_left_is_removed_and_a_live_runs_is_not() {
    use crate::daemon::{Daemon, eventually};

    let dir = Workdir::new().with("log", "{}\n").with(".notes.backup.partial", "");
    let partials = || dir.names().iter().filter(|name| name.ends_with(".partial")).count();
    let running = Daemon::start(&dir, "run - -o monday");
    assert!(eventually(|| partials() == 2));
    dir.run("run log -o tuesday").exits(0);
    assert_eq!(partials(), 2);
    drop(running);
    dir.run("run log -o tuesday").exits(0);
    assert_eq!(dir.names(), [".notes.backup.partial", "log", "tuesday"]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_append_waits_for_javas_lock() {
    use rustix::fs::{FlockOperation, fcntl_lock};

    let dir = Workdir::new().with("rows", "uid\nu1\n").with("out", "");
    let log = std::fs::File::options().append(true).open(dir.path("out")).unwrap();
    fcntl_lock(&log, FlockOperation::LockExclusive).unwrap();
    let child = dir.command("import csv_profile -f rows -df uid -O out").spawn().unwrap();
    let is_waiting =
        |line: &str| line.contains("-> POSIX") && line.contains(&format!(" {} ", child.id()));
    assert!(crate::daemon::eventually(|| std::fs::read_to_string("/proc/locks")
        .unwrap()
        .lines()
        .any(is_waiting)));
    assert_eq!(log.metadata().unwrap().len(), 0);
    drop(log);
    Ran::from(child).exits(0);
    assert_eq!(dir.json("out")["distinct_id"], "u1");
}
