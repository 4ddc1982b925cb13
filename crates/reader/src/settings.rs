use std::io::{self, Read};

use sareplay_engine::Error;

use crate::InputFile;

const MAX_LEN: u64 = 16 << 20;

impl InputFile {
    /// The text of a file of settings, which is UTF-8 unless it has a byte-order mark.
    pub fn read_settings(&self) -> Result<String, Error> {
        self.read_text(MAX_LEN)
    }

    /// The same for a file of up to `max_len` bytes.
    pub fn read_text(&self, max_len: u64) -> Result<String, Error> {
        let mut bytes = Vec::new();
        let read = self.open().and_then(|file| file.take(max_len + 1).read_to_end(&mut bytes));
        let text = read.and_then(|len| match encoding_rs::UTF_8.decode(&bytes) {
            _ if len as u64 > max_len => Err(io::Error::other(format!(
                "it is over {} MiB, which is too long for such a file",
                max_len >> 20
            ))),
            (text, _, false) => Ok(text.into_owned()),
            _ => Err(io::Error::other("the file is not UTF-8; save it as that")),
        });
        text.map_err(|cause| Error::read(self, cause))
    }
}

/// The same for the file at `path`.
pub fn read_settings(path: &std::path::Path) -> Result<String, Error> {
    InputFile::File(path.to_owned()).read_settings()
}
