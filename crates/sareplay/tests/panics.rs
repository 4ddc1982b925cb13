//! A user's binary whose processor panics. This program is both that binary and its test.

use std::process::{Command, ExitCode};
use std::{env, fs};

use sareplay::{Batch, Processor, Registry, Result};

#[derive(Clone)]
struct Fragile;

impl Processor for Fragile {
    fn process(&mut self, batch: Batch) -> Result {
        for record in batch {
            assert!(record.value("bad").is_none(), "it broke");
            record.send();
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    if env::var_os("BE_THE_BINARY").is_some() {
        return sareplay::main(
            Registry::new()
                .parallel("parallel", |_| Ok(Fragile))
                .ordered("ordered", |_| Ok(Fragile)),
        );
    }
    for (stage, status, output) in [("parallel", 1, Some("{}\n{}\n")), ("ordered", 2, None)] {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("log"), "{}\n{\"bad\":1}\n{}\n").unwrap();
        fs::write(dir.path().join("chain"), format!("[[stage]]\nuse = '{stage}'")).unwrap();
        let mut binary = Command::new(env::current_exe().unwrap());
        binary.env("BE_THE_BINARY", "").args("run log --chain chain -o out".split(' '));
        let ran = binary.current_dir(&dir).output().unwrap();
        let said = String::from_utf8(ran.stderr).unwrap();
        assert!(
            ran.status.code() == Some(status)
                && said.contains("it broke")
                && said.lines().count() <= 2,
            "{said}"
        );
        assert_eq!(fs::read_to_string(dir.path().join("out")).ok().as_deref(), output);
    }
    ExitCode::SUCCESS
}
