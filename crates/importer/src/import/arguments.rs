//! Respells arguments that were written for Python's argparse, so that clap reads them alike.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use clap::{Arg, Command, Id};
use sareplay_reader::InputFile;

use super::flags::SHORTS;

/// Gives each flag in `words` as `--name` or `--name=value`, with `@conf` files read in, and those
/// files.
///
/// Only the `originals` among the `command`'s flags may be abbreviated, so that a new flag never
/// makes an old abbreviation ambiguous.
pub fn respell(
    command: &Command,
    originals: &[Id],
    words: &[String],
    folder: &Path,
) -> Result<(Vec<String>, Vec<PathBuf>), String> {
    let flags = Flags { all: command.get_arguments().collect(), originals };
    let (mut words, mut respelt) = (VecDeque::from(words.to_vec()), Vec::new());
    let mut conf_files = Vec::new();
    while let Some(word) = words.pop_front() {
        if let Some(path) = word.strip_prefix('@') {
            read_conf(&folder.join(path))?.into_iter().rev().for_each(|it| words.push_front(it));
            conf_files.push(folder.join(path));
            continue;
        }
        let Some((flag, attached)) = flags.find(&word)? else {
            respelt.push(word);
            continue;
        };
        let name = flag.get_long().unwrap_or_default();
        let value = match (attached, flag.get_action().takes_values()) {
            // A cluster of switches, as in -QD.
            (Some(more), false) if !word.contains('=') => {
                words.push_front(format!("-{more}"));
                None
            }
            (Some(value), _) => Some(value.to_owned()),
            (None, takes_one) => words.pop_front_if(|next| takes_one && !next.starts_with("--")),
        };
        respelt
            .push(value.map_or_else(|| format!("--{name}"), |value| format!("--{name}={value}")));
    }
    Ok((respelt, conf_files))
}

struct Flags<'a> {
    all: Vec<&'a Arg>,
    originals: &'a [Id],
}

impl<'a> Flags<'a> {
    /// The flag that `word` names, and the value that is attached to it.
    fn find<'w>(&self, word: &'w str) -> Result<Option<(&'a Arg, Option<&'w str>)>, String> {
        let (name, value) =
            word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        if !name.starts_with('-') || name.trim_start_matches('-').is_empty() {
            return Ok(None);
        }
        let mut candidates = Vec::new();
        for &flag in &self.all {
            let long = flag.get_long().unwrap_or_default();
            let several =
                SHORTS.iter().find(|(_, it)| *it == long).map(|(short, _)| (*short).to_owned());
            let one = flag.get_short().map(|letter| format!("-{letter}"));
            for spelling in [Some(format!("--{long}")), several, one].into_iter().flatten() {
                if spelling.replace('_', "-") == name.replace('_', "-") {
                    return Ok(Some((flag, value)));
                } else if self.originals.contains(flag.get_id()) && spelling.starts_with(name) {
                    candidates.push((spelling, flag, value));
                } else if spelling.len() == 2 && name.starts_with(&spelling) {
                    candidates.push((spelling, flag, Some(&word[2..])));
                }
            }
        }
        match candidates[..] {
            [] => Ok(None),
            [(_, flag, value)] => Ok(Some((flag, value))),
            _ => {
                let spellings =
                    Vec::from_iter(candidates.into_iter().map(|(it, ..)| it)).join(", ");
                Err(format!("{name} is ambiguous: it could be {spellings}"))
            }
        }
    }
}

/// `name: value` is `--name=value`, and a line with no colon is a switch.
fn read_conf(path: &Path) -> Result<Vec<String>, String> {
    let text = InputFile::File(path.to_owned()).read_settings().map_err(|why| why.to_string())?;
    let settings = text
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    Ok(Vec::from_iter(settings.map(|line| match line.split_once([':', '：']) {
        Some((name, value)) => format!("--{}={}", name.trim_end(), value.trim_start()),
        None => format!("--{line}"),
    })))
}
