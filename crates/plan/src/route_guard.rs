//! Refuses a file that a template names, if the run has another use for it. Such files are known only
//! as their records come.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use sareplay_engine::Conflict;
use sareplay_reader::InputFile;
use sareplay_writer::{Guard, behind_links};

use crate::conflicts::Written;

#[derive(Clone, Default)]
pub struct RouteGuard(Arc<Mutex<HashMap<PathBuf, Use>>>);

enum Use {
    Read(String),
    Written(&'static str),
    /// By the template with this number.
    Routed(usize),
}

impl RouteGuard {
    pub fn new(read: &[InputFile], written: &[Written]) -> RouteGuard {
        let mut uses = HashMap::new();
        for input in read {
            match input {
                InputFile::File(path) => uses.insert(place(path), Use::Read(input.to_string())),
                // The shell may have opened a file as standard input.
                InputFile::Stdin => {
                    uses.insert(place(Path::new("/dev/stdin")), Use::Read(input.to_string()))
                }
                _ => None,
            };
        }
        uses.extend(
            written.iter().filter_map(|(role, it)| Some((place(it.path()?), Use::Written(role)))),
        );
        RouteGuard(Arc::new(Mutex::new(uses)))
    }

    pub fn for_template(&self, number: usize) -> Guard {
        let uses = Arc::clone(&self.0);
        Arc::new(move |path| {
            let (mut uses, file) =
                (uses.lock().unwrap_or_else(PoisonError::into_inner), path.display().to_string());
            let conflict = match *uses.entry(place(path)).or_insert(Use::Routed(number)) {
                Use::Routed(owner) if owner == number => return Ok(()),
                Use::Routed(_) => Conflict::SharedFile { roles: ["output"; 2], file },
                Use::Written(role) => Conflict::SharedFile { roles: [role, "output"], file },
                Use::Read(ref input) => {
                    Conflict::WritesInput { role: "output", file, input: input.clone() }
                }
            };
            Err(conflict.into())
        })
    }
}

/// One name for each file, even if its folders do not exist yet.
fn place(path: &Path) -> PathBuf {
    let path = behind_links(path).unwrap_or_else(|_| path.to_owned());
    let real = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().skip(1).find_map(real).unwrap_or_else(|| path.clone())
}
