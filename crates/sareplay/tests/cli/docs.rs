//! The manual's commands print what it says that they do.

use crate::workdir::{Workdir, repository};

fn page(name: &str) -> String {
    std::fs::read_to_string(repository().join(name)).unwrap()
}

#[test]
fn the_first_command() {
    let readme = page("README.md");
    let command =
        readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let changes = Workdir::new().with_fixture("shop").run(command).exits(0);
    assert!(changes.contains("properties.product_classify"), "{changes}");
}

#[cfg(unix)]
#[test]
fn the_pages_that_are_typed_along_with() {
    for (name, outputs) in [
        ("README", 5),
        ("docs/quickstart.zh-CN", 5),
        ("docs/scale", 1),
        ("docs/profile", 1),
        ("docs/tables", 1),
        ("docs/job", 0),
    ] {
        assert_eq!(type_along(&format!("{name}.md")), outputs, "{name}");
    }
}

/// Runs each `sh` block, and finds each plain block in what the one before printed. Counts those.
#[cfg(unix)]
fn type_along(name: &str) -> usize {
    let dir = Workdir::new().with_fixture("shop").with_fixture("golden");
    let (mut printed, mut outputs_seen) = (String::new(), 0);
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    for block in page(name).replace("18106", &free.to_string()).split("```").skip(1).step_by(2) {
        if let Some(commands) = block.strip_prefix("sh\n") {
            let script = format!(
                "sareplay() {{ '{}' \"$@\" || [ $? = 1 ]; }}\nset -e\n{commands}",
                env!("CARGO_BIN_EXE_sareplay")
            );
            let ran = std::process::Command::new("sh")
                .args(["-c", &script])
                .current_dir(dir.path(""))
                .output()
                .unwrap();
            assert!(ran.status.success(), "{commands}{ran:?}");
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

#[test]
fn every_link_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let pages = std::fs::read_dir(repository().join("docs")).unwrap().map(|it| it.unwrap().path());
    let others = ["README.md", "CHANGELOG.md"].map(|name| repository().join(name));
    let mut seen = 0;
    for from in pages.filter(|path| path.extension().unwrap() == "md").chain(others) {
        for found in link.captures_iter(&std::fs::read_to_string(&from).unwrap()) {
            let to =
                if found[1].is_empty() { from.clone() } else { from.with_file_name(&found[1]) };
            assert!(to.exists(), "{} in {from:?}", &found[0]);
            if let Some(anchor) = found.get(2) {
                let text = std::fs::read_to_string(to).unwrap();
                let mut anchors = text.lines().filter(|line| line.starts_with('#')).map(anchor_of);
                assert!(anchors.any(|it| it == anchor.as_str()), "{} in {from:?}", &found[0]);
            }
            seen += 1;
        }
    }
    assert!(seen > 100, "{seen}");
}

/// As GitHub makes it of a heading.
fn anchor_of(heading: &str) -> String {
    let is_kept = |character: &char| character.is_alphanumeric() || " -_".contains(*character);
    String::from_iter(heading.chars().filter(is_kept)).trim().to_lowercase().replace(' ', "-")
}
