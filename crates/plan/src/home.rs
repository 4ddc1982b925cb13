use std::path::PathBuf;

use sareplay_engine::Error;

/// The folder of the installed chain and of private rejects.
pub fn home() -> Result<PathBuf, Error> {
    let named = std::env::var_os("SAREPLAY_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
    let home = named.or_else(|| Some(std::env::home_dir()?.join(".sareplay")));
    let home =
        home.ok_or_else(|| Error::setting("there is no home directory; set SAREPLAY_HOME"))?;
    std::path::absolute(&home).map_err(|cause| Error::read(home.display(), cause))
}
