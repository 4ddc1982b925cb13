//! One file that is followed.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use sareplay_core::{Feed, MAX_RECORD_LEN, framing};
use serde::{Deserialize, Serialize};

use super::trail::{Trail, read_at};

const CHUNK_SIZE: u64 = 256 << 10;

/// A device and an inode.
pub type FileId = (u64, u64);

#[derive(Deserialize, Serialize)]
pub struct Tracked {
    pub id: FileId,
    #[serde(skip)]
    pub path: PathBuf,
    pub trail: Trail,
    /// Kept open while it is busy, so that it can be read to its end after it has gone.
    #[serde(skip)]
    pub handle: Option<File>,
    /// Its length and time when it was last looked at, and since when they have been so.
    #[serde(skip)]
    pub seen: Option<(u64, Option<SystemTime>, Instant)>,
    /// The rule under which that length was found to hold no more lines.
    #[serde(skip)]
    pub drained: Option<Unfinished>,
    /// Whether it must wait, until it is known if it is a copy of another.
    #[serde(skip)]
    pub is_suspect: bool,
    /// Whether it is known to be none.
    #[serde(skip)]
    pub is_proven: bool,
    #[serde(skip)]
    pub is_unreadable: bool,
    #[serde(skip)]
    pub has_gone: bool,
    /// Where to stop reading it.
    #[serde(skip)]
    pub end: Option<u64>,
}

/// What to do with a last line that has no newline.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Unfinished {
    Hold,
    TakeIfWhole,
    Take,
}

pub enum Found {
    /// The feed has lines, which [`Tracked::accept`] makes read.
    Lines,
    Nothing,
    /// The file no longer has what was read from it.
    Replaced,
}

impl Tracked {
    pub fn new(id: FileId, path: PathBuf) -> Tracked {
        let (trail, handle, seen, drained, is_suspect, is_proven, is_unreadable, has_gone, end) =
            Default::default();
        Tracked {
            id,
            path,
            trail,
            handle,
            seen,
            drained,
            is_suspect,
            is_proven,
            is_unreadable,
            has_gone,
            end,
        }
    }

    pub fn len(&self) -> u64 {
        self.seen.map_or(0, |(len, ..)| len.min(self.end.unwrap_or(u64::MAX)))
    }

    /// Takes note of its `metadata`, and says whether that has changed.
    pub fn see(&mut self, metadata: &Metadata) -> bool {
        let now = (metadata.len(), metadata.modified().ok());
        let has_changed = self.seen.is_none_or(|(len, time, _)| (len, time) != now);
        if has_changed {
            (self.seen, self.drained) = (Some((now.0, now.1, Instant::now())), None);
        }
        has_changed
    }

    /// Gives `None` if its name has passed to another file since it was listed.
    pub fn open(&mut self) -> io::Result<Option<&File>> {
        if self.handle.is_none() {
            self.handle = match File::open(&self.path) {
                Err(absent) if absent.kind() == io::ErrorKind::NotFound => None,
                opened => Some(opened?)
                    .filter(|it| it.metadata().is_ok_and(|it| id_of(&self.path, &it) == self.id)),
            };
        }
        Ok(self.handle.as_ref())
    }

    /// Puts the next whole lines in `window`, after the sample that comes before them. Checking
    /// that in the same read leaves no moment in which a truncation could go unseen.
    pub fn look(
        &mut self,
        window: &mut Vec<u8>,
        unfinished: Unfinished,
        feed: &mut Feed,
    ) -> io::Result<Found> {
        let (left, sample) =
            (self.len().saturating_sub(self.trail.offset), self.trail.sample_len());
        let Some(file) = self.open()?.map(File::try_clone).transpose()? else {
            return Ok(Found::Nothing);
        };
        let mut wanted = CHUNK_SIZE;
        let whole = loop {
            read_at(&file, self.trail.offset - sample, sample + wanted.min(left), window)?;
            if !self.trail.leads_to(window) {
                return Ok(Found::Replaced);
            }
            let text = &window[sample as usize..];
            let is_record = || {
                text.trim_ascii_end().ends_with(b"}")
                    && serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok()
            };
            match (text.iter().take_while(|&&byte| byte == 0).count(), framing::whole_units(text)) {
                (len @ 1.., _) | (_, len @ 1..) => break len,
                _ if wanted < left && wanted <= MAX_RECORD_LEN as u64 => {
                    wanted = (wanted * 4).min(MAX_RECORD_LEN as u64 + 1)
                }
                _ if wanted < left => return self.spool(&file, unfinished, feed),
                _ if unfinished == Unfinished::Take
                    || (unfinished == Unfinished::TakeIfWhole && is_record()) =>
                {
                    break text.len();
                }
                _ => break 0,
            }
        };
        window.truncate(sample as usize + whole);
        feed.first_line = self.trail.count_lines(&file)? + 1;
        feed.lines = bytecount::count(&window[sample as usize..], b'\n') as u64;
        Ok(if whole == 0 { Found::Nothing } else { Found::Lines })
    }

    /// Moves past the lines that [`Tracked::look`] found, and leaves just them in the feed.
    pub fn accept(&mut self, window: &[u8], feed: &mut Feed) {
        if feed.oversized.is_none() {
            let text = &window[self.trail.sample_len() as usize..];
            match text.first() {
                Some(0) => feed.skipped_nuls = text.len() as u64,
                _ => feed.bytes.extend_from_slice(text),
            }
            self.trail.advance(window, feed.lines);
        }
        feed.file = self.path.display().to_string().into();
    }

    /// Moves a line that is over the limit to a temporary file, for the rejects.
    fn spool(
        &mut self,
        mut file: &File,
        unfinished: Unfinished,
        feed: &mut Feed,
    ) -> io::Result<Found> {
        let (lines, mut spool) = (self.trail.count_lines(file)?, tempfile::tempfile()?);
        file.seek(SeekFrom::Start(self.trail.offset))?;
        let mut rest = BufReader::with_capacity(CHUNK_SIZE as usize, file);
        let has_newline = loop {
            let piece = rest.fill_buf()?;
            let end = memchr::memchr(b'\n', piece);
            let len = end.unwrap_or(piece.len());
            spool.write_all(&piece[..len])?;
            rest.consume(len);
            if end.is_some() || len == 0 {
                break end.is_some();
            }
        };
        if !has_newline && unfinished != Unfinished::Take {
            return Ok(Found::Nothing);
        }
        self.trail =
            Trail::at(file, self.trail.offset + spool.stream_position()? + u64::from(has_newline))?;
        (self.trail.lines, feed.first_line, feed.oversized) =
            (Some(lines + 1), lines + 1, Some(spool));
        Ok(Found::Lines)
    }
}

/// Where there are no inodes, a file is known by its name.
pub fn id_of(path: &std::path::Path, metadata: &Metadata) -> FileId {
    #[cfg(unix)]
    return {
        use std::os::unix::fs::MetadataExt;
        let _ = path;
        (metadata.dev(), metadata.ino())
    };
    #[cfg(not(unix))]
    return {
        let name = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        (0, xxhash_rust::xxh3::xxh3_64(name.as_os_str().as_encoded_bytes()))
    };
}
