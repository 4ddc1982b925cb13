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
fn the_pages_that_are_typed_along_with() {
    for (name, outputs) in
        [("walkthrough", 4), ("quickstart.zh-CN", 2), ("scale", 1), ("profile", 1), ("tables", 1)]
    {
        assert_eq!(type_along(&format!("docs/{name}.md")), outputs, "{name}");
    }
}

/// Runs each `sh` block, and finds each plain block in what the one before printed. Counts those.
#[cfg(unix)]
fn type_along(name: &str) -> usize {
    let dir = Workdir::new().with_fixture("shop").with_fixture("golden");
    let (mut printed, mut outputs_seen) = (String::new(), 0);
    for block in page(name).split("```").skip(1).step_by(2) {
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
        } else if let Some(output) = block.strip_prefix('\n') {
            assert!(printed.contains(output), "{printed}");
            outputs_seen += 1;
        }
    }
    outputs_seen
}

#[test]
fn the_functions() {
    let reference = Workdir::new().run("functions").exits(0);
    assert!(page("docs/expressions.md").ends_with(&reference), "end it with: sareplay functions");
}

#[test]
fn the_default_limits() {
    let text = page("docs/check.md");
    let limits = text.split("```").find_map(|block| block.strip_prefix("toml\n")).unwrap();
    let listed: sareplay_sensors::Limits = {
        let dir = Workdir::new().with("limits", limits);
        sareplay_processors::read_toml(&dir.path("limits")).unwrap()
    };
    assert_eq!(format!("{listed:?}"), format!("{:?}", sareplay_sensors::Limits::default()));
}

#[test]
fn every_help_ends_with_an_example() {
    let (dir, mut commands, mut seen) = (Workdir::new(), vec![String::new()], 0);
    while let Some(command) = commands.pop() {
        let help = dir.run(&format!("{command} --help")).exits(0);
        assert!(help.rsplit("\n\n").next().unwrap().starts_with("Example"), "{command}: {help}");
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .take_while(|line| !line.is_empty());
        let names = listed
            .filter_map(|line| line[2..].split(' ').next())
            .filter(|name| !["", "help"].contains(name));
        commands.extend(names.map(|name| format!("{command} {name}")));
        seen += 1;
    }
    assert!(seen > 30, "{seen}");
}

#[test]
fn completions_and_the_manual_page() {
    for kind in ["man", "bash", "zsh", "fish", "powershell"] {
        assert!(
            Workdir::new().run(&format!("generate {kind}")).exits(0).contains("checkpoint"),
            "{kind}"
        );
    }
}

/// For the commands that need a server, a database or the reader's own files.
#[test]
fn every_command_in_the_manual_has_the_flags_that_it_is_given() {
    let (dir, mut seen) = (Workdir::new(), 0);
    for entry in std::fs::read_dir(repository().join("docs")).unwrap() {
        let text =
            String::from_utf8_lossy(&std::fs::read(entry.unwrap().path()).unwrap()).into_owned();
        let blocks = text.split("```").skip(1).step_by(2);
        for line in
            blocks.flat_map(str::lines).filter_map(|line| line.trim().strip_prefix("sareplay "))
        {
            let words = Vec::from_iter(line.split([' ', '[', ']', '=', '|']));
            let depth = if matches!(words[0], "import" | "preprocessor") { 2 } else { 1 };
            let help = dir.run(&format!("{} --help", words[..depth].join(" "))).exits(0);
            for flag in words.iter().filter(|word| word.starts_with("--")) {
                assert!(
                    help.split([' ', ',', '\n', ']']).any(|word| word == *flag),
                    "{flag} in {line}"
                );
                seen += 1;
            }
        }
    }
    assert!(seen > 30, "{seen}");
}

#[test]
fn the_tracking_plan() {
    let text = page("docs/check.md");
    let plan = text.split("```").filter_map(|block| block.strip_prefix("toml\n")).last().unwrap();
    let dir = Workdir::new().with_fixture("shop").with("plan", plan);
    let findings =
        dir.run("check fixtures/shop/logs --plan plan --now 2025-01-03T00:00:00Z").exits(1);
    assert!(
        findings.contains("unplanned_event") && !findings.contains("pattern_mismatch"),
        "{findings}"
    );
}
