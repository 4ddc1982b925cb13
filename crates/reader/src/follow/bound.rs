//! Where a replay starts or stops.

use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use sareplay_engine::Error;

use super::files::Files;
use super::trail::read_at;

/// A place in one of the files.
#[derive(Clone, Debug)]
pub struct Bound {
    pub(crate) name: String,
    /// The inode, by which the file is known after it has been renamed.
    pub(crate) inode: Option<u64>,
    /// The start of a line.
    pub(crate) offset: u64,
    /// If set, the place is after that line, of which this many records have been sent.
    pub(crate) sent: Option<u64>,
}

impl From<&str> for Bound {
    /// `FILE` or `FILE:OFFSET`.
    fn from(text: &str) -> Bound {
        let split =
            text.rsplit_once(':').and_then(|(name, offset)| Some((name, offset.parse().ok()?)));
        let (name, offset) = split.unwrap_or((text, 0));
        Bound { name: name.to_owned(), inode: None, offset, sent: None }
    }
}

impl Bound {
    /// The index of the file, and the offset in it.
    pub(super) fn find(&self, files: &mut Files) -> Result<(usize, u64), Error> {
        let Bound { name, offset, .. } = self;
        let refuse = |why: &str| Error::setting(format!("{name}:{offset}: {why}"));
        let by_inode = files.tracked.iter().position(|file| Some(file.id.1) == self.inode);
        let index = by_inode
            .or_else(|| files.tracked.iter().position(|file| file.path.ends_with(Path::new(name))));
        let index = index.ok_or_else(|| refuse("that is not among the files that are read"))?;
        let (len, mut before, mut line) = (files.tracked[index].len(), Vec::new(), Vec::new());
        let read = files.tracked[index].open().and_then(|file| {
            let mut file = file.ok_or(std::io::ErrorKind::NotFound)?;
            read_at(file, offset.saturating_sub(1), 1.min(*offset), &mut before)?;
            file.seek(SeekFrom::Start(*offset))?;
            self.sent.map(|_| BufReader::new(file).read_until(b'\n', &mut line)).transpose()
        });
        read.map_err(|cause| files.failure(index, cause))?;
        if *offset > len || (*offset < len && before.first().is_some_and(|&byte| byte != b'\n')) {
            return Err(refuse(&format!(
                "no line starts at that offset; the file has {len} bytes"
            )));
        }
        let records = serde_json::from_slice::<Vec<serde::de::IgnoredAny>>(&line)
            .map_or(1, |it| it.len() as u64);
        if self.sent.is_some_and(|sent| sent < records) {
            return Err(refuse(
                "LogAgent stopped within the array on that line; give this offset or the next line's",
            ));
        }
        Ok((index, offset + line.len() as u64))
    }
}
