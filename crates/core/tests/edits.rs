//! Edits and their report, against the same edits on a tree.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sareplay_core::{
    ChangeKind, Chunk, Clock, Differences, Json, Path, Record, StageId, compare, path,
};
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
    for keys in [&["a"][..], &["b"], &["a", "a"], &["a", "b"], &["b", "a", "b"]] {
        let keys = Vec::from_iter(keys.iter().map(|&key| key.to_owned()));
        let value = record.value(&Path::new(joined(&keys)));
        assert_eq!(value.map(|value| parse(value.json())).as_ref(), get(tree, &keys));
    }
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

/// Reads `line` in place of what `chunk` had, which leaves it the columns that it has learnt.
fn load(chunk: &mut Chunk, line: &str) {
    chunk.refill().bytes = format!("{line}\n").into();
    chunk.parse();
}

/// Runs `stages`, numbered from `first`, and gives the tree before them and after each.
fn run(chunk: &mut Chunk, line: &str, first: u16, stages: &[Stage]) -> Vec<Tree> {
    let (mut states, clock) = (vec![parse(line)], Clock::default());
    for (id, (edits, is_sent_as_text)) in (first..).zip(stages) {
        let (mut tree, mut pass) =
            (states.last().unwrap().clone(), chunk.pass(StageId(id), &clock));
        let spoiled = pass.run(0..1, |mut batch| {
            // A record that is spoiled itself does without its cells from then on.
            let own = batch.next().unwrap();
            let mut record = if edits.len() == 3 { own } else { own.clone() };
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
    states
}

fn last_to_change(states: &[Tree], keys: &[String]) -> usize {
    states.windows(2).rposition(|two| get(&two[0], keys) != get(&two[1], keys)).unwrap()
}

fn check_fork(chunk: &mut Chunk, line: &str, old: &[Stage], new: &[Stage]) {
    load(chunk, line);
    let old = run(chunk, line, 0, old);
    chunk.fork();
    let new = run(chunk, line, 100, new);
    let (mut expected, mut reported) = (Vec::new(), Vec::new());
    differences(&[&old, &new].map(|states| states.last().unwrap().clone()), &[], &mut expected);
    chunk.trace(|trace| {
        for pairing in trace.pairings() {
            pairing.changes(&[], |it| {
                reported.push((
                    it.difference.path.to_owned(),
                    it.difference.kind(),
                    it.stage.index(),
                ))
            });
        }
    });
    let stage = |keys: &[String]| {
        if old.iter().any(|state| get(state, keys) == get(new.last().unwrap(), keys)) {
            last_to_change(&old, keys)
        } else {
            100 + last_to_change(&new, keys)
        }
    };
    let expected = expected.iter().map(|(keys, kind)| (joined(keys), *kind, stage(keys)));
    reported.sort();
    assert_eq!(reported, Vec::from_iter(BTreeSet::from_iter(expected)));
}

fn check(chunk: &mut Chunk, line: &str, stages: &[Stage]) {
    load(chunk, line);
    let states = run(chunk, line, 0, stages);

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

    let expected =
        expected.iter().map(|(keys, kind)| (joined(keys), *kind, last_to_change(&states, keys)));
    reported.sort();
    assert_eq!(reported, Vec::from_iter(BTreeSet::from_iter(expected)));
}

/// Keys that differ only in their middle, or in their length.
const ALIKE: &str = "(same_start)?[ab]{1,2}(_same_end)?";

fn keys() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(prop_oneof![8 => "[ab]", 1 => r#"a\.b|"|\\|苹"#, 2 => ALIKE], 1..4)
}

fn object(value: BoxedStrategy<String>) -> impl Strategy<Value = String> {
    let key = prop_oneof![20 => r#" ?"[ab]""#.boxed(), 4 => ALIKE.prop_map(|it| format!("\"{it}\"")).boxed(), 1 => r#""[ab]" "#, 1 => r#""(a\.b|\\"|\\\\|\\u82f9|\\u0061)""#];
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

fn stages() -> impl Strategy<Value = Vec<Stage>> {
    prop::collection::vec((prop::collection::vec(edit(), 0..4), prop::bool::weighted(0.1)), 1..4)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The first record is searched, and the others have their fields found by a sweep.
    #[test]
    fn edits_equal_the_same_edits_on_a_tree(lines in prop::collection::vec(object(value()), 3), stages in stages()) {
        let mut chunk = Chunk::default();
        lines.iter().for_each(|line| check(&mut chunk, line, &stages));
    }

    /// With an index, the stretches of text that they share are passed over.
    #[test]
    fn two_records_differ_as_their_trees_do(line in object(value()), stages in stages(), more in object(value())) {
        let (mut chunk, mut edited) = (Chunk::default(), Vec::new());
        load(&mut chunk, &line);
        run(&mut chunk, &line, 0, &stages);
        chunk.write(&mut edited);
        // The same members at the end of both may hide those that differ.
        let lengthen = |line: &str| match (line.trim_end().strip_suffix('}').unwrap(), &more[1..]) {
            (start, rest) if rest == "}" || start.trim_end() == "{" => format!("{start}{rest}"),
            (start, rest) => format!("{start},{rest}"),
        };
        let lines = [lengthen(&line), lengthen(str::from_utf8(&edited).unwrap())];
        load(&mut chunk, &lines.join("\n"));
        let (mut expected, mut reported) = (Vec::new(), Vec::new());
        differences(&lines.each_ref().map(|line| parse(line)), &[], &mut expected);
        let records = Vec::from_iter(chunk.records());
        records[0].compare(records[1], &mut Default::default(), &mut |it| reported.push((it.path.to_owned(), it.kind())));
        prop_assert_eq!(reported, Vec::from_iter(expected.iter().map(|(keys, kind)| (joined(keys), *kind))));
    }

    /// The line is not parsed, so the comparison must itself refuse one that has been damaged.
    #[test]
    fn a_line_is_compared_only_if_it_is_a_record(
        line in object(value()),
        stages in stages(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), 0..2_usize, prop::sample::select(&b" ,:\"{}[]\\1ea\x01\xE8"[..]), any::<bool>()), 0..3),
    ) {
        let (mut chunk, mut edited) = (Chunk::default(), Vec::new());
        load(&mut chunk, &line);
        run(&mut chunk, &line, 0, &stages);
        chunk.write(&mut edited);
        let old = format!(r#"{{"properties":{line},"n":1}}"#);
        let mut new = [br#"{"properties":"#, edited.trim_ascii_end(), br#","n":1}"#].concat();
        for (place, cut, byte, is_put) in damage {
            let at = place.index(new.len());
            new.splice(at..at + cut, is_put.then_some(byte));
        }
        load(&mut chunk, &old);
        let mut found = Differences::default();
        if chunk.record(0).compare_line(&new, &mut found) {
            let (mut expected, new) = (Vec::new(), Json::parse(str::from_utf8(&new).unwrap()).unwrap());
            let old = chunk.record(0).whole();
            compare(Some(old), Some(new.value()), &mut String::new(), &mut |it| expected.push((it.path.to_owned(), it.kind())));
            let mut reported = Vec::from_iter(found.iter().map(|it| (it.path.to_owned(), it.kind())));
            reported.sort();
            expected.sort();
            prop_assert_eq!(reported, expected);
        }
    }

    #[test]
    fn two_chains_differ_as_their_trees_do(line in object(value()), old in stages(), new in stages()) {
        let mut chunk = Chunk::default();
        (0..2).for_each(|_| check_fork(&mut chunk, &line, &old, &new));
    }
}

#[test]
fn so_do_hundreds_of_edits_of_a_large_record() {
    let key = |number: usize| vec!["a".to_owned(), format!("key{}", number * 7 % 900)];
    let members = (0..1000).map(|number| format!(r#""key{}":{number}"#, number % 800));
    let line = format!(r#"{{"a":{{{}}},"b":1}}"#, Vec::from_iter(members).join(","));
    let edit = |number: usize| match number % 3 {
        0 => Edit::Set(key(number / 2), number.to_string()),
        1 => Edit::Remove(key(number)),
        _ => Edit::Copy(key(number / 3), key(number + 1)),
    };
    let stage = |first: usize| (Vec::from_iter((first..first + 90).map(edit)), first == 200);
    let mut chunk = Chunk::default();
    for _ in 0..2 {
        check(&mut chunk, &line, &[stage(0), stage(50), stage(200), stage(100)]);
        check_fork(&mut chunk, &line, &[stage(0)], &[stage(50)]);
    }
}
