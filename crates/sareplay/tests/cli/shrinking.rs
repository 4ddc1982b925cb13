//! A file that is cut short while it is being read.

use std::fs::File;

use crate::daemon::{Daemon, eventually};
use crate::server::{Server, status};
use crate::workdir::{Workdir, numbered};

#[test]
fn that_is_an_error_which_names_it_and_leaves_no_output() {
    let log = numbered(200_000);
    // To nothing, to the middle of a page that is in use, and by less than a page.
    // The last one then gets its length back, as under copytruncate.
    for (len, regrows) in [(0, false), (1_500_001, false), (log.len() - 10, false), (0, true)] {
        let full_len = log.len() as u64;
        for flag in ["--mmap", "--no-mmap"] {
            let dir = Workdir::new().with("log", &log);
            let file = File::options().write(true).open(dir.path("log")).unwrap();
            // The first request finds the run with several chunks under way.
            let server = Server::new(move |_| {
                file.set_len(len as u64).unwrap();
                if regrows {
                    file.set_len(full_len).unwrap();
                }
                status(200)
            });
            let to_server = format!("-o {}/sa --no-check --batch-size 9999", server.origin);
            let daemon = Daemon::start(&dir, &format!("run log {flag} -o out {to_server}"));
            assert!(eventually(|| !server.requests().is_empty()));
            daemon.wait().says("cannot read log: it shrank").exits(2);
            assert_eq!(dir.names(), ["log"], "{len} {flag}");
            assert!(server.stored().iter().all(|record| record["text"].is_string()));
        }
    }
}
