//! Keeps the files that a command writes off the files that it reads.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use same_file::Handle;
use sareplay_engine::Chain;
use sareplay_reader::Input;
use sareplay_writer::{Target, behind_links};

/// The `inputs`, the files of `settings`, and those of the stages.
pub fn files_read(inputs: &[Input], settings: &[Option<&Path>], chain: &Chain) -> Vec<Input> {
    let others = settings.iter().flatten().copied().chain(chain.files().map(PathBuf::as_path));
    inputs.iter().cloned().chain(others.map(|path| Input::File(path.into()))).collect()
}

/// Refuses outputs that would overwrite a file that is `read`, or each other. Each output comes
/// with what it is, for the message.
pub fn refuse(read: &[Input], outputs: &[(&str, Option<&Target>)]) -> Result<()> {
    let outputs: Vec<_> =
        outputs.iter().filter_map(|&(role, target)| Some((role, target?))).collect();
    for (index, &(role, target)) in outputs.iter().enumerate() {
        if let Some(input) = find(read, target) {
            bail!("the {role} {target} is also the input {input}; write it somewhere else");
        }
        let is_taken =
            |(_, other): &&(&str, &Target)| place(other).is_some() && place(other) == place(target);
        if let Some((other_role, _)) = outputs[..index].iter().find(is_taken) {
            bail!("the {other_role} and the {role} are both {target}; give each a file of its own");
        }
    }
    Ok(())
}

/// The file among those that are `read` which `target` is.
pub fn find<'a>(read: &'a [Input], target: &Target) -> Option<&'a Input> {
    let written = existing_file(target)?;
    read.iter().find(|input| {
        input.size().is_some()
            && input.open().and_then(Handle::from_file).is_ok_and(|read| read == written)
    })
}

fn existing_file(target: &Target) -> Option<Handle> {
    match target.path() {
        None => Handle::stdout().ok(),
        Some(path) => path.is_file().then(|| Handle::from_path(path).ok())?,
    }
}

/// One name for each file, whether or not it exists yet.
fn place(target: &Target) -> Option<PathBuf> {
    let (Target::File(path) | Target::Appended(path)) = target else { return None };
    let path = behind_links(path).ok()?;
    Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?))
}
