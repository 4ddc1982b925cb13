use std::sync::Arc;

use sareplay_engine::CheckpointProblem;

use super::*;

struct Scene(tempfile::TempDir);

impl Scene {
    fn new() -> Scene {
        Scene(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The file of a run that goes on from `state`, if there is one.
    fn open(
        &self,
        target: &Target,
        state: Option<&State>,
        had_ended: bool,
    ) -> Result<SinkFile, Error> {
        let (journal, aside) = (self.path("undo"), self.path("cut"));
        let keeping = Keeping {
            tag: 7,
            journal,
            aside,
            had_ended,
            has_limit: false,
            notify: Arc::new(|_| {}),
        };
        let mut file = SinkFile::new(target.clone(), false, Some(keeping))?;
        state.iter().try_for_each(|state| file.restore(state))?;
        file.open().map(|()| file)
    }

    fn append(&self, text: &str) {
        let file = OpenOptions::new().append(true).open(self.path("out"));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn out(&self) -> String {
        fs::read_to_string(self.path("out")).unwrap()
    }
}

fn write(file: &mut SinkFile, text: &str) {
    file.write_with(|out| out.write_all(text.as_bytes())).unwrap();
    file.seal(false).unwrap();
}

fn store(file: &mut SinkFile) -> State {
    let state = file.save().unwrap();
    file.stored().unwrap();
    state
}

#[test]
fn what_was_appended_since_goes_and_what_others_appended_stays() {
    let scene = Scene::new();
    let target = Target::Appended(scene.path("out"));
    let mut file = scene.open(&target, None, false).unwrap();
    store(&mut file);
    write(&mut file, "kept\n");
    let state = store(&mut file);
    for theirs in ["one\n", "", "two\n"] {
        write(&mut file, &"ours\n".repeat(2000));
        scene.append(theirs);
    }
    // A second crash, before the next checkpoint, changes nothing more.
    for _ in 0..2 {
        scene.open(&target, Some(&state), false).unwrap();
        assert_eq!(scene.out(), "kept\none\ntwo\n");
    }
    assert!(!scene.path("cut").exists());
}

#[test]
fn a_write_that_was_cut_off_or_never_made_takes_nothing_else_with_it() {
    for (len, theirs) in [(0, "ours\nbut theirs\n"), (4096, ""), (8192, "theirs\n")] {
        let scene = Scene::new();
        let target = Target::Appended(scene.path("out"));
        let mut file = scene.open(&target, None, false).unwrap();
        let state = store(&mut file);
        write(&mut file, &"ours\n".repeat(2000));
        OpenOptions::new().write(true).open(scene.path("out")).unwrap().set_len(len).unwrap();
        scene.append(theirs);
        scene.open(&target, Some(&state), false).unwrap();
        assert_eq!(scene.out(), theirs);
    }
}

#[test]
fn a_journal_that_the_checkpoint_covers_is_not_undone() {
    let scene = Scene::new();
    let target = Target::Appended(scene.path("out"));
    let mut file = scene.open(&target, None, false).unwrap();
    store(&mut file);
    write(&mut file, "kept\n");
    let stored_just_before_a_crash = file.save().unwrap();
    scene.open(&target, Some(&stored_just_before_a_crash), false).unwrap();
    assert_eq!(scene.out(), "kept\n");
}

#[test]
fn a_file_is_replaced_only_at_the_end_and_can_then_be_added_to() {
    let scene = Scene::new();
    let target = Target::File(scene.path("out"));
    fs::write(scene.path("out"), "old\n").unwrap();
    let mut file = scene.open(&target, None, false).unwrap();
    write(&mut file, "1\n");
    let state = store(&mut file);
    write(&mut file, "lost\n");

    let mut file = scene.open(&target, Some(&state), false).unwrap();
    write(&mut file, "2\n");
    let state = store(&mut file);
    assert_eq!(scene.out(), "old\n");
    file.publish().unwrap();

    let mut file = scene.open(&target, Some(&state), true).unwrap();
    write(&mut file, "3\n");
    assert_eq!(scene.out(), "1\n2\n");
    file.publish().unwrap();
    assert_eq!(scene.out(), "1\n2\n3\n");
}

#[test]
fn a_hidden_file_with_other_content_is_not_gone_on_with() {
    let scene = Scene::new();
    let target = Target::File(scene.path("out"));
    let mut file = scene.open(&target, None, false).unwrap();
    write(&mut file, "1\n");
    let state = store(&mut file);
    let Ok(super::FileState::Staged(extent)) = sareplay_engine::from_state(&state) else {
        panic!()
    };
    fs::write(extent.hidden, "2\n3\n").unwrap();
    let error = scene.open(&target, Some(&state), false).err();
    assert!(matches!(error, Some(Error::Checkpoint(CheckpointProblem::OutputGone { .. }))));
}
