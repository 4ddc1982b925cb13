//! Edits and their report, against the same edits on a tree.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sareplay_core::{ChangeKind, Chunk, Clock, Json, Record, StageId, path};
use serde_json::{Map, Value as Tree};

#[derive(Clone, Debug)]
enum Edit {
    Set(Vec<String>, String),
    Remove(Vec<String>),
    Copy(Vec<String>, Vec<String>),
}

/// Edits, and whether the record is then sent as text.
type Stage = (Vec<Edit>, bool);

fn joined(keys: &[String]) -> String {
    let mut path = String::new();
    keys.iter().for_each(|key| path::push(&mut path, key));
    path
}

fn get<'a>(tree: &'a Tree, keys: &[String]) -> Option<&'a Tree> {
    keys.iter().try_fold(tree, |tree, key| tree.get(key))
}

fn set(tree: &mut Tree, keys: &[String], value: Tree) -> bool {
    let (last, parents) = keys.split_last().unwrap();
    let mut object = tree.as_object_mut().unwrap();
    for key in parents {
        let inner = object.entry(key).or_insert(Tree::Null);
        if inner.is_null() {
            *inner = Map::new().into();
        }
        let Some(inner) = inner.as_object_mut() else { return false };
        object = inner;
    }
    object.insert(last.clone(), value);
    true
}

fn remove(tree: &mut Tree, keys: &[String]) -> bool {
    let (last, parents) = keys.split_last().unwrap();
    let parent = parents.iter().try_fold(tree, |tree, key| tree.get_mut(key));
    parent.and_then(Tree::as_object_mut).and_then(|object| object.remove(last)).is_some()
}

fn parse(json: &str) -> Tree {
    serde_json::from_str(json).expect(json)
}

fn apply(edit: &Edit, record: &mut Record<'_>, tree: &mut Tree) {
    match edit {
        Edit::Set(keys, json) => {
            let is_set = record.set(&joined(keys), Json::parse(json).unwrap()).is_ok();
            assert_eq!(is_set, set(tree, keys, parse(json)));
        }
        Edit::Remove(keys) => assert_eq!(record.remove(&joined(keys)), remove(tree, keys)),
        Edit::Copy(from, to) => {
            let (value, expected) = (record.value(&joined(from)), get(tree, from).cloned());
            assert_eq!(value.map(|value| parse(value.json())), expected);
            if let Some((value, expected)) = value.zip(expected) {
                assert_eq!(record.set(&joined(to), value).is_ok(), set(tree, to, expected));
            }
        }
    }
    assert_eq!(parse(record.current().json()), *tree);
}

/// The fields that differ between the first and last of `states`.
fn differences(states: &[Tree], keys: &[String], found: &mut Vec<(Vec<String>, ChangeKind)>) {
    let kind = match (get(&states[0], keys), get(states.last().unwrap(), keys)) {
        (before, after) if before == after => return,
        (Some(Tree::Object(before)), Some(Tree::Object(after))) => {
            for key in BTreeSet::from_iter(before.keys().chain(after.keys())) {
                differences(states, &[keys, std::slice::from_ref(key)].concat(), found);
            }
            return;
        }
        (None, _) => ChangeKind::Added,
        (_, None) => ChangeKind::Removed,
        (Some(a), Some(b)) if std::mem::discriminant(a) == std::mem::discriminant(b) => {
            ChangeKind::Changed
        }
        _ => ChangeKind::Retyped,
    };
    found.push((keys.to_vec(), kind));
}

fn check(line: &str, stages: &[Stage]) {
    let (mut chunk, clock) = (Chunk::default(), Clock::default());
    chunk.refill().bytes = format!("{line}\n").into();
    chunk.parse();
    let mut states = vec![parse(line)];
    for (id, (edits, is_sent_as_text)) in (0..).zip(stages) {
        let (mut tree, mut pass) =
            (states.last().unwrap().clone(), chunk.pass(StageId(id), &clock));
        let spoiled = pass.run(0..1, |mut batch| {
            let mut record = batch.next().unwrap();
            record.set("spoiled", true).unwrap();
            record.send();
            Err(())
        });
        assert_eq!(spoiled, Err(()));
        pass.run(0..1, |mut batch| {
            let mut record = batch.next().unwrap();
            edits.iter().for_each(|edit| apply(edit, &mut record, &mut tree));
            assert_eq!(parse(record.original().json()), *states.last().unwrap());
            if !is_sent_as_text {
                record.send();
                return Ok(());
            }
            record.send_json(&format!("{tree:#}"))
        })
        .unwrap();
        pass.finish();
        states.push(tree);
    }

    let mut written = Vec::new();
    chunk.write(&mut written);
    assert_eq!(parse(str::from_utf8(&written).unwrap()), *states.last().unwrap());
    assert_eq!(written.iter().position(|&byte| byte == b'\n'), Some(written.len() - 1));

    let (mut expected, mut reported) = (Vec::new(), Vec::new());
    differences(&states, &[], &mut expected);
    chunk.trace(|trace| {
        trace.changes(|change| {
            let difference = change.difference;
            reported.push((difference.path.to_owned(), difference.kind(), change.stage.index()));
        });
    });
    let last_to_change = |keys: &[String]| {
        states.windows(2).rposition(|two| get(&two[0], keys) != get(&two[1], keys))
    };
    let expected =
        expected.iter().map(|(keys, kind)| (joined(keys), *kind, last_to_change(keys).unwrap()));
    reported.sort();
    assert_eq!(reported, Vec::from_iter(BTreeSet::from_iter(expected)));
}

fn keys() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(prop_oneof![8 => "[ab]", 1 => r#"a\.b|"|\\|苹"#], 1..4)
}

fn object(value: BoxedStrategy<String>) -> impl Strategy<Value = String> {
    let key = prop_oneof![12 => r#" ?"[ab]" ?"#, 1 => r#""(a\.b|\\"|\\\\|\\u82f9|\\u0061)""#];
    prop::collection::vec((key, " ?", value, " ?"), 0..4).prop_map(|members| {
        let members = members.iter().map(|(key, a, value, b)| format!("{key}:{a}{value}{b}"));
        format!("{{{}}}", Vec::from_iter(members).join(","))
    })
}

fn value() -> BoxedStrategy<String> {
    r#"1|2|null|true|"x"|"\\u0078"|",}"|\[\]|\[\{"a":1\}\]"#.prop_recursive(3, 12, 3, object).boxed()
}

fn edit() -> impl Strategy<Value = Edit> {
    prop_oneof![
        (keys(), value()).prop_map(|(keys, value)| Edit::Set(keys, value)),
        keys().prop_map(Edit::Remove),
        (keys(), keys()).prop_map(|(from, to)| Edit::Copy(from, to)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn edits_equal_the_same_edits_on_a_tree(
        line in object(value()),
        stages in prop::collection::vec((prop::collection::vec(edit(), 0..4), prop::bool::weighted(0.1)), 1..4),
    ) {
        check(&line, &stages);
    }
}
