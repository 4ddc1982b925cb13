//! Turns what the user named into a list of files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use foldhash::HashMap;
use sareplay_engine::Error;
use walkdir::WalkDir;

use crate::by_products::ByProducts;
use crate::{DotFiles, InputFile};

/// Lists the inputs that `arguments` name: `-`, files, directories and glob patterns.
///
/// A directory gives the logs below it in plain name order. A file is listed once, however many
/// names it has. An argument that gives no file is an error.
pub fn expand(arguments: &[PathBuf]) -> Result<Vec<InputFile>, Error> {
    let mut paths = Vec::new();
    for argument in arguments {
        let earlier = paths.len();
        if argument == "-" {
            paths.push(argument.clone());
        } else {
            paths.extend(find(argument)?.into_iter().collect::<Result<Vec<_>, _>>()?);
        }
        if paths.len() == earlier {
            return Err(nothing_at(argument));
        }
    }
    let input = |path: PathBuf| if path == *"-" { InputFile::Stdin } else { InputFile::File(path) };
    Ok(once_each(paths).into_iter().map(input).collect())
}

/// The same for files that come and go, so that it is no error if there are none.
pub fn list(arguments: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut paths = Vec::new();
    for argument in arguments {
        for found in find(argument)? {
            match found {
                Err(Error::Read { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {}
                found => paths.push(found?),
            }
        }
    }
    Ok(once_each(paths))
}

/// The file at `path`, or the logs below that directory.
pub fn files_at(path: &Path, dot_files: DotFiles) -> Result<Vec<PathBuf>, Error> {
    walk(path, &mut ByProducts::new(dot_files)).into_iter().collect()
}

/// The error for a name or a pattern that gives no file.
pub fn nothing_at(path: &Path) -> Error {
    Error::read(path.display(), io::Error::other("no file is found there"))
}

/// Leaves each file its first name that is not a link, since that has its place among rotated logs.
pub fn once_each(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut is_kept = vec![true; paths.len()];
    let mut kept_as = HashMap::default();
    for (index, path) in paths.iter().enumerate() {
        let Some(metadata) = fs::metadata(path).ok().filter(fs::Metadata::is_file) else {
            continue;
        };
        let kept = kept_as.entry(id_of(path, &metadata)).or_insert(index);
        if *kept == index {
            continue;
        }
        let is_better = paths[*kept].is_symlink() && !path.is_symlink();
        let left_out = if is_better { std::mem::replace(kept, index) } else { index };
        is_kept[left_out] = false;
    }
    paths.into_iter().zip(is_kept).filter_map(|(path, is_kept)| is_kept.then_some(path)).collect()
}

fn find(argument: &Path) -> Result<Vec<Result<PathBuf, Error>>, Error> {
    let mut by_products = ByProducts::new(DotFiles::Skip);
    let roots = matches(argument, &mut by_products)
        .map_err(|cause| Error::read(argument.display(), cause))?;
    Ok(roots.iter().flat_map(|root| walk(root, &mut by_products)).collect())
}

fn matches(argument: &Path, by_products: &mut ByProducts) -> io::Result<Vec<PathBuf>> {
    let is_pattern = |text: &&str| text.contains(['*', '?', '[']) && !argument.exists();
    let Some(pattern) = argument.to_str().filter(is_pattern) else {
        return Ok(vec![argument.to_owned()]);
    };
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut paths = Vec::new();
    for path in glob::glob_with(pattern, options).map_err(io::Error::other)? {
        let path = path.map_err(io::Error::other)?;
        let is_left_out = |part: &Path| !is_asked_for(part, argument) && by_products.contains(part);
        if !path.ancestors().any(is_left_out) {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// Whether `pattern` spells out what would otherwise make `path` a by-product.
fn is_asked_for(path: &Path, pattern: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let spells = |part: &std::ffi::OsStr| {
        let part = part.to_string_lossy();
        part == name
            || (part.starts_with('_') && name.starts_with('_'))
            || (part.contains("rejects") && name.contains("rejects"))
    };
    // The glob itself matches a dot only with a dot.
    name.starts_with('.') || pattern.iter().any(spells)
}

fn walk(root: &Path, by_products: &mut ByProducts) -> Vec<Result<PathBuf, Error>> {
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    for entry in entries.filter_entry(|it| it.depth() == 0 || !by_products.contains(it.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            // A pipe or a device is read only if it is named.
            Ok(entry) if !entry.file_type().is_file() && entry.depth() > 0 => {}
            Ok(entry) => found.push(Ok(entry.into_path())),
            Err(error) => {
                let name = error.path().unwrap_or(root).display().to_string();
                let cause = error.into_io_error();
                let cause = cause.unwrap_or_else(|| io::Error::other("it links back to itself"));
                found.push(Err(Error::read(name, cause)));
            }
        }
    }
    found
}

/// A device and an inode.
pub(crate) type FileId = (u64, u64);

#[cfg(unix)]
pub(crate) fn id_of(_: &Path, metadata: &fs::Metadata) -> FileId {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

/// Where there are no inodes, a file is known by its name.
#[cfg(not(unix))]
pub(crate) fn id_of(path: &Path, _: &fs::Metadata) -> FileId {
    let name = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    (0, xxhash_rust::xxh3::xxh3_64(name.as_os_str().as_encoded_bytes()))
}
