//! The conformance cases of `import`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::workdir::{Ran, repository};

/// Numbers compare by value.
fn comparable(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.clone(), comparable(it))).collect()
        }
        other => other.clone(),
    }
}

/// Runs the case in `folder`. Each pair of `blanks` is a text in its arguments and what replaces it.
pub fn check_case(folder: &Path, blanks: &[(&str, &str)]) {
    let (dir, read) = (super::workdir(), |name: &str| fs::read_to_string(folder.join(name)).ok());
    let arguments = blanks
        .iter()
        .fold(read("args").unwrap(), |text, (blank, value)| text.replace(blank, value));
    let mut command = dir.command("import");
    command.current_dir(folder).args(arguments.lines()).arg("--output_file").arg(dir.path("out"));
    let ran = Ran::from(command.spawn().unwrap());
    let context = format!("{}: {}", folder.display(), ran.stderr);

    if let Some(words) = read("expected-error") {
        assert!(ran.status == 2 && dir.names().is_empty(), "{context}");
        assert!(
            words.to_lowercase().lines().all(|it| ran.stderr.to_lowercase().contains(it)),
            "{context}"
        );
        return;
    }
    let rejected =
        read("rejected-lines").map(|lines| format!("[{}]", lines.trim().replace('\n', ",")));
    let status: i32 =
        read("expected-exit").map_or(rejected.is_some().into(), |it| it.trim().parse().unwrap());
    assert_eq!(ran.status, status, "{context}");
    assert!(
        rejected.is_none_or(|lines| lines == dir.column("out.rejects.jsonl", "/line")),
        "{context}"
    );
    let (written, expected) = (dir.json_lines("out"), read("expected.jsonl").unwrap());
    assert_eq!(written.len(), expected.lines().count(), "{context}");
    for (mut record, expected) in written.into_iter().zip(expected.lines()) {
        let expected: Value = serde_json::from_str(expected).unwrap();
        record["properties"].as_object_mut().unwrap().remove("$lib_version");
        let is_compared = |key: &str| {
            !["lib", "_track_id"].contains(&key) && (key != "time" || expected.get(key).is_some())
        };
        record.as_object_mut().unwrap().retain(|key, _| is_compared(key));
        assert_eq!(comparable(&record), comparable(&expected), "{context}");
    }
}

#[test]
fn every_case() {
    let entries = fs::read_dir(repository().join("fixtures/format-importer")).unwrap();
    let folders = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    assert_eq!(folders.map(|folder| check_case(&folder, &[])).count(), 41);
}
