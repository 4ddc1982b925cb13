use std::path::{Path, PathBuf};
use std::{fs, io};

/// The file at `path`, or the JARs in that folder in name order.
pub fn jars_at(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut jars =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    jars.retain(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("jar")));
    jars.sort();
    if jars.is_empty() { Err(io::Error::other("there is no JAR in it")) } else { Ok(jars) }
}
