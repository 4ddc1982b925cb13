//! Each chunk becomes a gzip member or a zstd frame of its own, so all cores can compress.

use std::io;
use std::path::Path;

use libdeflater::CompressionLvl;
use sareplay_engine::Error;

/// How a file is compressed.
#[derive(Clone, Copy)]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn of(path: &Path) -> Option<Compression> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "gz" | "gzip" => Some(Compression::Gzip),
            "zst" | "zstd" => Some(Compression::Zstd),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Compressor {
    gzip: Option<Gzip>,
    zstd: Option<zstd::bulk::Compressor<'static>>,
}

impl Compressor {
    /// `out` must be empty.
    pub fn compress(
        &mut self,
        how: Compression,
        text: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        self.try_compress(how, text, out).map_err(|cause| Error::write("compressed output", cause))
    }

    fn try_compress(&mut self, how: Compression, text: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match how {
            Compression::Gzip => {
                self.gzip.get_or_insert_default().compress(text, out);
                Ok(())
            }
            Compression::Zstd => {
                let zstd = self.zstd.get_or_insert_default();
                zstd.include_checksum(true)?;
                out.reserve(zstd::zstd_safe::compress_bound(text.len()));
                zstd.compress_to_buffer(text, out).map(drop)
            }
        }
    }
}

/// On logs, libdeflate's fastest level is about as tight as zlib's third, and much faster.
pub struct Gzip(libdeflater::Compressor);

impl Default for Gzip {
    fn default() -> Gzip {
        Gzip(libdeflater::Compressor::new(CompressionLvl::new(1).expect("it is a level")))
    }
}

impl Gzip {
    /// Replaces the content of `out`.
    pub fn compress(&mut self, text: &[u8], out: &mut Vec<u8>) {
        out.resize(self.0.gzip_compress_bound(text.len()), 0);
        let len = self.0.gzip_compress(text, out).expect("there is room for the worst case");
        out.truncate(len);
    }
}
