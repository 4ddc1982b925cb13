//! Keeps the files that a command writes off the files that it reads.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use same_file::Handle;
use sareplay_reader::Input;
use sareplay_writer::Target;

/// Refuses outputs that would overwrite an input, one of the `settings` files, or each other.
/// Each output comes with what it is, for the message.
pub fn refuse(
    inputs: &[Input],
    settings: &[Option<&Path>],
    outputs: &[(&str, Option<&Target>)],
) -> Result<()> {
    let outputs: Vec<_> =
        outputs.iter().filter_map(|&(role, target)| Some((role, target?))).collect();
    let settings = settings.iter().flatten().map(|path| Input::File(path.into()));
    let read: Vec<_> = inputs.iter().cloned().chain(settings).collect();
    for (index, &(role, target)) in outputs.iter().enumerate() {
        if let Some(written) = existing_file(target) {
            let is_same = |input: &&Input| {
                input.size().is_some()
                    && input.open().and_then(Handle::from_file).is_ok_and(|read| read == written)
            };
            if let Some(input) = read.iter().find(is_same) {
                bail!("the {role} {target} is also the input {input}; write it somewhere else");
            }
        }
        let is_taken =
            |(_, other): &&(&str, &Target)| place(other).is_some() && place(other) == place(target);
        if let Some((other_role, _)) = outputs[..index].iter().find(is_taken) {
            bail!("the {other_role} and the {role} are both {target}; give each a file of its own");
        }
    }
    Ok(())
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
    fs::canonicalize(path).ok().or_else(|| {
        let path = std::path::absolute(path).ok()?;
        Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?))
    })
}
