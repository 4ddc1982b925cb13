//! Keeps apart the names that differ only in case, since many file systems take them for one.

use std::fs;
use std::path::Path;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

/// For each folder that has been met, its names by their upper case.
#[derive(Default)]
pub struct Cases(HashMap<String, HashMap<String, String>>);

impl Cases {
    /// What the file with this `name` inside `root` is called. The first spelling of a name keeps it,
    /// as does one that is there already. Any other gets a hash before its `extension`.
    pub fn settle(&mut self, root: &Path, name: &str, extension: &str) -> String {
        let mut settled = String::new();
        for own in name.split('/') {
            let names =
                self.0.entry(settled.clone()).or_insert_with(|| listing(&root.join(&settled)));
            settled.push_str(if settled.is_empty() { "" } else { "/" });
            if names.entry(own.to_uppercase()).or_insert_with(|| own.to_owned()) == own {
                settled.push_str(own);
            } else {
                let (stem, end) =
                    own.strip_suffix(extension).map_or((own, ""), |it| (it, extension));
                settled.push_str(&format!("{stem}~{:016x}{end}", xxh3_64(own.as_bytes())));
            }
        }
        settled
    }
}

fn listing(folder: &Path) -> HashMap<String, String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names =
        Vec::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    // Where two are there, the same one wins each time.
    names.sort_unstable();
    names.into_iter().map(|name| (name.to_uppercase(), name)).collect()
}
