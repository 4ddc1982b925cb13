//! What a power cut would leave, by the order of the system calls. These need `strace`.

use std::process::{Command, Stdio};

use crate::daemon::{Daemon, eventually};
use crate::serve::{event, form, post};
use crate::workdir::{Ran, Workdir};

fn traced(dir: &Workdir, arguments: &str) -> Command {
    let calls = "trace=fsync,fdatasync,rename,renameat,renameat2,unlink,unlinkat,writev";
    let mut command = Command::new("strace");
    // With -D the traced process is our child, and the tracer ends with it.
    command.args(["-D", "-fy", "-o", "trace", "-e", calls, env!("CARGO_BIN_EXE_sareplay")]);
    command.args(arguments.split(' ')).current_dir(dir.path("")).stderr(Stdio::piped());
    command
}

/// Waits until the trace has calls with these two texts in them, in this order.
#[track_caller]
fn assert_in_order(dir: &Workdir, calls: &[(&str, &str)]) {
    let has_them = || {
        let trace = dir.read("trace");
        let mut lines = trace.lines();
        calls.iter().all(|(name, part)| lines.any(|it| it.contains(name) && it.contains(part)))
    };
    assert!(eventually(has_them), "{calls:?}: {}", dir.read("trace"));
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn nothing_old_goes_until_the_new_is_on_the_disk() {
    let dir = Workdir::new().with("log", "{}\nbad\n").with("sub/.keep", "");
    let run = |arguments| Ran::from(traced(&dir, arguments).spawn().unwrap());
    dir.run("run log -o sub/out").exits(1);
    dir.write("log", "{}\n");
    run("run log -o sub/out").exits(0);
    assert_in_order(
        &dir,
        &[
            ("sync(", ".partial>"),
            ("rename", "/sub/out\""),
            ("sync(", "/sub>"),
            ("unlink", "rejects"),
        ],
    );

    run("run log -o sub/out --checkpoint sub/state").exits(0);
    assert_in_order(
        &dir,
        &[
            ("sync(", ".out>"),
            ("sync(", "/.state.sareplay-"),
            ("rename", "sub/state\""),
            ("sync(", "/sub>"),
            ("rename", "sub/out\""),
            ("sync(", "/sub>"),
        ],
    );
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn a_request_is_on_the_disk_before_its_answer() {
    let dir = Workdir::new();
    let (_daemon, address) = Daemon::listening(traced(&dir, "serve -o out --listen 0"));
    post(&address, "/sa", "", &form(event("u"))).is(200, "");
    post(&address, "/sa", "", "data=!").is(200, "");
    let answer = ("writev(", "HTTP/1.1 200");
    assert_in_order(&dir, &[("sync(", "/out>"), answer, ("rename", "rejects.jsonl"), answer]);
    post(&address, "/sa", "", "data=!").is(200, "");
    assert_in_order(&dir, &[answer, answer, ("sync(", "/out.rejects.jsonl>"), answer]);
}
