//! The manual's commands print what it says that they do.

use crate::workdir::{Workdir, repository};

fn page(name: &str) -> String {
    std::fs::read_to_string(repository().join(name)).unwrap()
}

#[test]
fn the_readme() {
    let readme = page("README.md");
    let command =
        readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let ran = Workdir::new().with_fixture("shop").run(command);
    let (counts, _time) = ran.stderr.split_once(" in ").unwrap();
    assert!(readme.contains(counts) && ran.stdout.lines().count() > 5, "{ran:?}");
    assert!(readme.contains(&ran.stdout), "{}", ran.stdout);
}

#[cfg(unix)]
#[test]
fn the_walkthrough() {
    let dir = Workdir::new().with_fixture("shop").with_fixture("golden");
    let (mut printed, mut outputs_seen) = (String::new(), 0);
    for block in page("docs/walkthrough.md").split("```").skip(1).step_by(2) {
        if let Some(commands) = block.strip_prefix("sh\n") {
            let script = format!(
                "sareplay() {{ '{}' \"$@\"; }}\n{commands}",
                env!("CARGO_BIN_EXE_sareplay")
            );
            let ran = std::process::Command::new("sh")
                .args(["-c", &script])
                .current_dir(dir.path(""))
                .output()
                .unwrap();
            assert!(matches!(ran.status.code(), Some(0 | 1)), "{commands}{ran:?}");
            printed = String::from_utf8(ran.stdout).unwrap();
        } else {
            assert!(printed.contains(&block[1..]), "{printed}");
            outputs_seen += 1;
        }
    }
    assert_eq!(outputs_seen, 4);
}

#[test]
fn the_default_limits() {
    let text = page("docs/check.md");
    let limits = text.split("```").find_map(|block| block.strip_prefix("toml\n")).unwrap();
    let listed: sareplay_core::rules::Limits = {
        let dir = Workdir::new().with("limits", limits);
        sareplay_processors::read_toml(&dir.path("limits")).unwrap()
    };
    assert_eq!(format!("{listed:?}"), format!("{:?}", sareplay_core::rules::Limits::default()));
}
