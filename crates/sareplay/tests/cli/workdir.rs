use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

const HANG: Duration = Duration::from_secs(100);

pub struct Workdir {
    folder: tempfile::TempDir,
    /// What is added to each command that reads records.
    reading_flag: Option<&'static str>,
}

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

impl Workdir {
    pub fn new() -> Workdir {
        Workdir { folder: tempfile::tempdir().unwrap(), reading_flag: None }
    }

    pub fn with_reading_flag(self, flag: &'static str) -> Workdir {
        Workdir { reading_flag: Some(flag), ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Workdir {
        self.write(name, content);
        self
    }

    /// Copies a folder of `fixtures` here, under the same path.
    pub fn with_fixture(self, folder: &str) -> Workdir {
        self.with_copy(folder, &format!("fixtures/{folder}/"))
    }

    /// Copies what a folder of `fixtures` holds here.
    pub fn with_content_of(self, folder: &str) -> Workdir {
        self.with_copy(folder, "")
    }

    fn with_copy(self, folder: &str, prefix: &str) -> Workdir {
        let folder = repository().join("fixtures").join(folder);
        for entry in walkdir::WalkDir::new(&folder) {
            let path = entry.unwrap().into_path();
            if path.is_file() {
                let name = path.strip_prefix(&folder).unwrap().to_str().unwrap();
                self.write(&format!("{prefix}{name}"), fs::read(&path).unwrap());
            }
        }
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        let file = fs::File::options().append(true).create(true).open(self.path(name));
        file.unwrap().write_all(content.as_ref()).unwrap();
    }

    pub fn rename(&self, old: &str, new: &str) {
        fs::rename(self.path(old), self.path(new)).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).expect(name)
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn json_lines(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The value at `pointer` in each line of a file, as one line of JSON.
    pub fn column(&self, name: &str, pointer: &str) -> String {
        let value = |line: &Value| line.pointer(pointer).cloned().unwrap_or_default();
        Value::from_iter(self.json_lines(name).iter().map(value)).to_string()
    }

    /// The names in the directory, hidden ones too.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sareplay"));
        command.args(shlex::split(arguments).unwrap()).current_dir(&self.folder);
        if ["run ", "check ", "diff ", "import ", "job "].iter().any(|it| arguments.starts_with(it))
        {
            command.args(self.reading_flag);
        }
        command.envs([("TZ", "Asia/Shanghai"), ("MASK_KEY", "example"), ("SAREPLAY_HOME", "home")]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.feed(arguments, b"")
    }

    pub fn feed(&self, arguments: &str, input: &[u8]) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            Ran::from(child)
        })
    }
}

impl From<Child> for Ran {
    fn from(child: Child) -> Ran {
        let (ended, end) = mpsc::channel();
        std::thread::spawn(move || ended.send(child.wait_with_output().unwrap()));
        let output = end.recv_timeout(HANG).expect("the command hangs");
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().expect("ended by a signal"), stdout, stderr }
    }
}

impl Ran {
    /// Checks the exit status, and gives the standard output.
    #[track_caller]
    pub fn exits(self, status: i32) -> String {
        assert_eq!(self.status, status, "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(self.stderr.contains(text), "expected {text:?} in: {}", self.stderr);
        self
    }
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A log of these records.
pub fn log_of(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

/// A log of several chunks.
pub fn numbered(len: usize) -> String {
    (0..len)
        .map(|n| format!("{{\"n\":{n},\"text\":\"一条普通的记录，和别的记录差不多\"}}\n"))
        .collect()
}
