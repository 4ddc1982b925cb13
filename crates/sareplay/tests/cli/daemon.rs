//! A command that runs until it is told to stop.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::workdir::{Ran, Workdir};

/// Dropping it is `kill -9`.
pub struct Daemon(Option<Child>);

impl Daemon {
    pub fn start(dir: &Workdir, arguments: &str) -> Daemon {
        Daemon(Some(dir.command(arguments).spawn().unwrap()))
    }

    /// A receiver on a free port, and its `HOST:PORT`.
    pub fn listen(dir: &Workdir, arguments: &str) -> (Daemon, String) {
        Daemon::listening(dir.command(&format!("{arguments} --listen 0")))
    }

    /// The same for a command that is ready to run.
    pub fn listening(command: Command) -> (Daemon, String) {
        Daemon::announcing(command, ["listening on", "/sa"])
    }

    /// The same for one whose first line has its address between these two texts.
    pub fn announcing(mut command: Command, [before, after]: [&str; 2]) -> (Daemon, String) {
        let mut daemon = Daemon(Some(command.spawn().unwrap()));
        let (stderr, mut line) =
            (daemon.0.as_mut().unwrap().stderr.as_mut().unwrap(), String::new());
        BufReader::with_capacity(1, stderr).read_line(&mut line).unwrap();
        let address = line.strip_prefix(&format!("{before} http://"));
        let address = address.and_then(|it| it.trim_end().strip_suffix(after));
        (daemon, address.expect(&line).to_owned())
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), Signal::TERM).unwrap();
    }

    pub fn hang_up(&self) {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), Signal::HUP).unwrap();
    }

    pub fn stop(self) -> Ran {
        self.terminate();
        self.wait()
    }

    /// For a command that ends by itself.
    pub fn wait(mut self) -> Ran {
        self.0.take().unwrap().into()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

/// Says whether `condition` came to hold, within a time that only a hang would take.
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > Duration::from_secs(30) {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}
