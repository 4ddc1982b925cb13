//! Archives, whose members are read as the files of a directory are.
//!
//! That is in the order of their names, and so not in the order in which they are stored. An archive
//! that can only be read from its start is therefore first copied to a temporary file with no name.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Read};
use std::path::{Component, Path, PathBuf};

use sareplay_engine::Error;
use zip::CompressionMethod::{Deflate64, Deflated, Stored};
use zip::ZipArchive;

use crate::by_products::ByProducts;
use crate::decode::{Bytes, Content, identify};
use crate::{DotFiles, Expansion, InputFile, SharedFile, Signature, ahead};

/// An archive can hold itself.
const MAX_DEPTH: usize = 4;
const TAR_BLOCK: u64 = 512;
/// Every XLSX file has this member.
const WORKBOOK_MARK: &str = "[Content_Types].xml";

/// An archive that is compressed, in a pipe, or in another archive.
pub struct ArchiveStream {
    pub signature: Signature,
    pub bytes: Bytes,
    pub expansion: Expansion,
}

/// An archive in a file.
pub struct Archive {
    signature: Signature,
    file: SharedFile,
    expansion: Expansion,
}

pub struct Member {
    /// Its name within the archive, which is only ever shown.
    pub path: PathBuf,
    /// How many bytes of the archive it takes.
    pub packed_len: u64,
    pub expansion: Expansion,
    place: Place,
}

enum Place {
    /// So many bytes from the position of the file on.
    Range(SharedFile, u64),
    Zipped(ZipArchive<SharedFile>, usize),
}

impl ArchiveStream {
    pub fn into_file(mut self) -> io::Result<Archive> {
        let file = spool(&mut self.bytes)?;
        Ok(Archive { signature: self.signature, file, expansion: self.expansion })
    }
}

impl Archive {
    /// Gives `None` unless `file` is an archive as it stands.
    pub fn open(file: File) -> io::Result<Option<Archive>> {
        let Some(signature @ (Signature::Tar | Signature::Zip)) = Signature::of_file(&file)? else {
            return Ok(None);
        };
        let expansion = Expansion::of(file.metadata()?.len());
        Ok(Some(Archive { signature, file: SharedFile::new(file), expansion }))
    }

    /// The members to read, in their order. `depth` is how many archives it is inside.
    pub fn members(self, dot_files: DotFiles, depth: usize) -> io::Result<Vec<Member>> {
        if depth >= MAX_DEPTH {
            let why = format!("it is an archive inside {MAX_DEPTH} others; unpack them");
            return Err(io::Error::other(why));
        }
        let mut members = if self.signature == Signature::Tar {
            self.tar_members()?
        } else {
            self.zip_members()?
        };
        if members.iter().any(|member| member.path == *WORKBOOK_MARK) {
            return Err(io::Error::other(
                "it is a spreadsheet; read it with an import, as in \
                 --import 'csv_profile -f FILE -df COLUMN'",
            ));
        }
        let mut by_products = ByProducts::among(members.iter().map(|it| &*it.path), dot_files);
        members.retain(|member| !member.path.ancestors().any(|it| by_products.contains(it)));
        if members.is_empty() {
            return Err(io::Error::other("the archive has no file to read"));
        }
        // DataX reads them as they are stored.
        if dot_files == DotFiles::Skip {
            members.sort_by(|a, b| a.path.cmp(&b.path));
        }
        match members.array_windows().find(|[a, b]| a.path == b.path) {
            Some([twice, _]) => Err(repeated(twice.path.display())),
            None => Ok(members),
        }
    }

    fn tar_members(&self) -> io::Result<Vec<Member>> {
        let failed = |error| damaged("tar", error);
        let mut archive = tar::Archive::new(self.file.at(0));
        // Archives may have been joined.
        archive.set_ignore_zeros(true);
        let (mut members, mut end) = (Vec::new(), 0);
        for entry in archive.entries_with_seek().map_err(failed)? {
            let mut entry = entry.map_err(failed)?;
            let (kind, start, len) =
                (entry.header().entry_type(), entry.raw_file_position(), entry.size());
            let path = relative(&String::from_utf8_lossy(&entry.path_bytes()));
            if kind.is_gnu_sparse() {
                self.expansion.add(len)?;
                members.push(self.member(path, 0, Place::Range(spool(&mut entry)?, len)));
                continue;
            }
            end = start.saturating_add(len);
            // A link names a file that is read by its own name, or one that is not in the archive.
            if kind.is_file() || kind.is_contiguous() {
                members.push(self.member(path, len, Place::Range(self.file.at(start), len)));
            }
        }
        if self.file.size()? < end.saturating_add(2 * TAR_BLOCK) {
            return Err(damaged("tar", "the blocks that end it are missing"));
        }
        Ok(members)
    }

    fn zip_members(&self) -> io::Result<Vec<Member>> {
        let failed = |error| damaged("zip", error);
        let mut archive = ZipArchive::new(self.file.at(0)).map_err(failed)?;
        if archive.has_duplicate_names() {
            return Err(repeated("one name"));
        }
        let mut members = Vec::new();
        for index in 0..archive.len() {
            let place = Place::Zipped(archive.clone(), index);
            let entry = archive.by_index_raw(index).map_err(failed)?;
            // The library gives no more than a member declares.
            self.expansion.add(entry.size())?;
            if entry.encrypted() {
                return Err(io::Error::other("the archive has a password; unpack it"));
            } else if ![Stored, Deflated, Deflate64].contains(&entry.compression()) {
                return Err(io::Error::other(
                    "it is packed by another method than deflate; unpack it",
                ));
            } else if entry.is_file() {
                let path = relative(&entry.name().map_err(failed)?.replace('\\', "/"));
                members.push(self.member(path, entry.compressed_size(), place));
            }
        }
        Ok(members)
    }

    fn member(&self, path: PathBuf, packed_len: u64, place: Place) -> Member {
        Member { path, packed_len, expansion: self.expansion.clone(), place }
    }

    fn is_workbook(&self) -> bool {
        self.signature == Signature::Zip
            && ZipArchive::new(self.file.at(0))
                .is_ok_and(|archive| archive.index_for_name(WORKBOOK_MARK).is_some())
    }
}

impl Member {
    pub fn name_within(&self, archive: impl Display) -> String {
        format!("{archive}/{}", self.path.display())
    }

    pub fn open(&self) -> io::Result<Bytes> {
        match &self.place {
            Place::Range(file, len) => Ok(Box::new(file.clone().take(*len))),
            Place::Zipped(archive, index) => {
                let (mut archive, index) = (archive.clone(), *index);
                // The reader of a member borrows its archive, so both live on one thread.
                ahead::spawn(ahead::FEW_PIECES, move |send| {
                    let mut entry = archive.by_index(index).map_err(|error| match error {
                        zip::result::ZipError::Io(cause) => damaged("zip", cause),
                        other => io::Error::other(format!("{other}; unpack the archive")),
                    })?;
                    send(&mut entry).map_err(|error| damaged("zip", error))
                })
            }
        }
    }
}

/// If `input` is an archive and no spreadsheet, a temporary copy of each member, and else `input`
/// itself. It must be one that can be read again.
pub fn unarchive(input: &InputFile, dot_files: DotFiles) -> Result<Vec<InputFile>, Error> {
    let members = || -> io::Result<Option<Vec<Member>>> {
        let archive = match Signature::of_file(&input.open()?)? {
            Some(Signature::Packed(_)) => {
                match identify(Box::new(input.open()?), encoding_rs::UTF_8, None)? {
                    Content::Archive(stream) => Some(stream.into_file()?),
                    Content::Text(_) => None,
                }
            }
            _ => Archive::open(input.open()?)?.filter(|archive| !archive.is_workbook()),
        };
        archive.map(|archive| archive.members(dot_files, 0)).transpose()
    };
    let Some(members) = members().map_err(|cause| Error::read(input, cause))? else {
        return Ok(vec![input.clone()]);
    };
    let copy = |member: &Member| {
        let name = member.name_within(input);
        InputFile::copy(name, |out| io::copy(&mut member.open()?, out).map(drop))
    };
    members.iter().map(copy).collect()
}

fn spool(bytes: &mut dyn Read) -> io::Result<SharedFile> {
    let lacks_room = |error: io::Error| {
        if error.raw_os_error().is_none() {
            return error;
        }
        let folder = std::env::temp_dir();
        let why = format!("{error}, as it was unpacked in {} (see TMPDIR)", folder.display());
        io::Error::new(error.kind(), why)
    };
    let mut out = BufWriter::with_capacity(256 << 10, tempfile::tempfile().map_err(lacks_room)?);
    io::copy(bytes, &mut out).map_err(lacks_room)?;
    Ok(SharedFile::new(out.into_inner().map_err(|error| lacks_room(error.into_error()))?))
}

/// `name` without `./`, `/` and `..`.
fn relative(name: &str) -> PathBuf {
    Path::new(name).components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

fn damaged(format: &str, error: impl Display) -> io::Error {
    io::Error::other(format!("its {format} data is damaged or cut off: {error}"))
}

fn repeated(name: impl Display) -> io::Error {
    io::Error::other(format!(
        "the archive has {name} twice, and one may repeat the other; unpack those that you mean"
    ))
}
