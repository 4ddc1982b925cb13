use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::Args;

use crate::cli::{Exit, say};

/// Cargo would leave a folder with a real manifest out of the package, hence that one's ending.
const FILES: [(&str, &str); 7] = [
    ("Cargo.toml", include_str!("../../../template/Cargo.toml.in")),
    (".gitignore", "/target\n*.rejects.jsonl\n!expected.rejects.jsonl\n"),
    ("src/main.rs", include_str!("../../../template/src/main.rs")),
    ("chain.toml", include_str!("../../../template/chain.toml")),
    ("golden/fruit/case.toml", include_str!("../../../template/golden/fruit/case.toml")),
    ("golden/fruit/input.jsonl", include_str!("../../../template/golden/fruit/input.jsonl")),
    ("golden/fruit/expected.jsonl", include_str!("../../../template/golden/fruit/expected.jsonl")),
];

/// Start a crate for your own processors, with a sample, a chain and a golden case
#[derive(Args)]
#[command(after_help = "Example:\n  sareplay new cleaner --sareplay ../sareplay")]
pub struct New {
    /// The folder to make, whose name the binary gets
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// Where sareplay's source is [default: where this binary was built from]
    #[arg(long, value_name = "PATH_OR_GIT_URL")]
    sareplay: Option<String>,
}

impl New {
    pub(in crate::cli) fn run(self) -> Result<Exit> {
        let folder = std::path::absolute(&self.folder)?;
        let is_free =
            fs::read_dir(&folder).map_or(!folder.exists(), |mut entries| entries.next().is_none());
        ensure!(is_free, "{} exists; name a new folder", self.folder.display());
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let name = name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '_', "-");
        let is_usable = name.starts_with(|it: char| it.is_ascii_alphabetic())
            && !name.starts_with("sareplay")
            && !["build", "deps", "examples", "incremental", "serde", "test"].contains(&&*name);
        let name = if is_usable { &name } else { "processors" };

        let (dependency, lock) = self.dependency()?;
        let manifest =
            |text: &str| text.replace("{name}", name).replace("{dependency}", &dependency);
        let files = FILES.map(|(path, text)| {
            (path, if path == "Cargo.toml" { manifest(text) } else { text.to_owned() })
        });
        for (path, text) in files.into_iter().chain(lock.map(|lock| ("Cargo.lock", lock))) {
            let path = folder.join(path);
            (path
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(&path, text)))
            .with_context(|| format!("cannot write {}", path.display()))?;
        }
        say(&format!("made the crate `{name}`; in {}, try:", self.folder.display()));
        say("  cargo test");
        say("  cargo run --release -- run golden/fruit/input.jsonl --chain chain.toml --diff");
        Ok(Exit::Clean)
    }

    /// The dependency as TOML and, from a checkout, the versions that it was tested with.
    fn dependency(&self) -> Result<(String, Option<String>)> {
        let source = self.sareplay.as_deref().unwrap_or(env!("CARGO_MANIFEST_DIR"));
        if let Some((host, path)) =
            source.strip_prefix("git@").and_then(|rest| rest.split_once(':'))
        {
            return Ok((
                format!("git = {}", serde_json::to_string(&format!("ssh://git@{host}/{path}"))?),
                None,
            ));
        } else if source.contains("://") {
            return Ok((format!("git = {}", serde_json::to_string(source)?), None));
        }
        let is_ours = |path: &PathBuf| path.join("template/Cargo.toml.in").is_file();
        let found =
            [Path::new(source).join("crates/sareplay"), source.into()].into_iter().find(is_ours);
        let path = found
            .with_context(|| {
                format!("sareplay's source is not at {source}; say where with --sareplay")
            })?
            .canonicalize()?;
        Ok((
            format!("path = {}", serde_json::to_string(&path)?),
            fs::read_to_string(path.join("../../Cargo.lock")).ok(),
        ))
    }
}
