//! Where a replay starts or stops.

use std::cmp::Ordering;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::Encoding;
use sareplay_engine::Error;

use crate::decode::plain_encoding;
use crate::listing::id_of;
use crate::tail::TextAt;
use crate::{InputFile, Part};

/// Where to start among files and where to stop, if not at their ends.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    /// The first line that is read.
    pub start: Option<Bound>,
    /// The first that is not.
    pub stop: Option<Bound>,
}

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

impl Bounds {
    /// What lies between them of the finished files at `paths`.
    pub fn of(
        &self,
        paths: &[PathBuf],
        encoding: &'static Encoding,
    ) -> Result<Vec<InputFile>, Error> {
        let mut inputs = Vec::new();
        for (path, range) in paths.iter().zip(self.ranges(paths, encoding)?) {
            if range == (0..u64::MAX) {
                inputs.push(InputFile::File(path.clone()));
            } else if !range.is_empty() {
                let part = part(path, range, encoding);
                inputs.push(part.map_err(|cause| Error::read(path.display(), cause))?);
            }
        }
        Ok(inputs)
    }

    /// For each of the `paths`, the offsets of its text that lie between them. `u64::MAX` is its end.
    pub(crate) fn ranges(
        &self,
        paths: &[PathBuf],
        encoding: &'static Encoding,
    ) -> Result<Vec<Range<u64>>, Error> {
        let find = |bound: &Option<Bound>, otherwise| match bound {
            Some(bound) => bound.find(paths, encoding),
            None => Ok(otherwise),
        };
        let places = [find(&self.start, (0, 0))?, find(&self.stop, (usize::MAX, 0))?];
        let range = |index: usize| {
            let [start, end] = places.map(|(of, offset)| match index.cmp(&of) {
                Ordering::Less => u64::MAX,
                Ordering::Equal => offset,
                Ordering::Greater => 0,
            });
            start..end
        };
        Ok((0..paths.len()).map(range).collect())
    }
}

fn part(path: &Path, mut bytes: Range<u64>, encoding: &'static Encoding) -> io::Result<InputFile> {
    let file = Arc::new(File::open(path)?);
    let first_line = TextAt::open(&file, bytes.start, encoding)?.lines(&file)? + 1;
    let mut size = file.metadata()?.len();
    if plain_encoding(&file, encoding)?.is_some() {
        bytes.end = bytes.end.min(size);
        size = bytes.end - bytes.start;
    }
    let of = Box::new(InputFile::File(path.to_owned()));
    Ok(InputFile::Part(Part { of, bytes, first_line, size }))
}

impl Bound {
    /// The index of the file, and the offset in its text.
    fn find(&self, paths: &[PathBuf], encoding: &'static Encoding) -> Result<(usize, u64), Error> {
        let Bound { name, offset, .. } = self;
        let refuse = |why: &str| Error::setting(format!("{name}:{offset}: {why}"));
        let has_inode = |path: &PathBuf, inode| {
            fs::metadata(path).is_ok_and(|found| id_of(path, &found).1 == inode)
        };
        let by_inode =
            self.inode.and_then(|inode| paths.iter().position(|it| has_inode(it, inode)));
        let by_name = |name: &str| paths.iter().position(|path| path.ends_with(name));
        // LogAgent may not have noticed that its file was compressed.
        let by_old_name = || {
            [".gz", ".zst", ".bz2", ".xz", ".lz4"]
                .iter()
                .find_map(|it| by_name(&format!("{name}{it}")))
        };
        let index = by_inode.or_else(|| by_name(name)).or_else(by_old_name);
        let index = index.ok_or_else(|| refuse("that is not among the files that are read"))?;

        let failed = |cause| Error::read(paths[index].display(), cause);
        let file = Arc::new(File::open(&paths[index]).map_err(failed)?);
        let TextAt { samples, rest, .. } =
            TextAt::open(&file, *offset, encoding).map_err(failed)?;
        let mut line = Vec::new();
        match rest.map(|text| BufReader::new(text.bytes).read_until(b'\n', &mut line)) {
            Some(Err(error)) if error.kind() != io::ErrorKind::WouldBlock => {
                return Err(failed(error));
            }
            _ => {}
        }
        if samples.offset < *offset {
            return Err(refuse(&format!(
                "no line starts at that offset; the file has {} bytes",
                samples.offset
            )));
        } else if !line.is_empty() && samples.tail.last().is_some_and(|&byte| byte != b'\n') {
            return Err(refuse("no line starts at that offset"));
        }
        let Some(sent) = self.sent else { return Ok((index, *offset)) };
        let array = serde_json::from_slice::<Vec<serde::de::IgnoredAny>>(&line);
        if sent < array.map_or(1, |records| records.len() as u64) {
            return Err(refuse(
                "LogAgent stopped within the array on that line; give this offset or the next line's",
            ));
        }
        Ok((index, offset + line.len() as u64))
    }
}
