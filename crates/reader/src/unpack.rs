//! Undoes compression.
//!
//! A compressed file is any number of members, end to end. Tapes, `dd` and file systems that have
//! crashed leave zeros after them, which the libraries' own readers of several members refuse.

use std::io::{self, BufRead, BufReader, Read};
use std::mem;

use liblzma::bufread::XzDecoder;
use liblzma::stream::Stream;
use zstd::stream::raw::{self, DParameter, Operation};

use crate::decode::Bytes;

/// The window of `zstd --long=31`, which is the largest. Memory is taken only as it fills.
const MAX_ZSTD_WINDOW_LOG: u32 = 31;

/// `xz -9` needs 65 MiB.
const MAX_XZ_MEMORY: u64 = 100 << 20;

/// A format of compression.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Packing {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    Lz4,
}

impl Packing {
    /// The packing of a file that starts with `head`.
    pub fn of(head: &[u8]) -> Option<Packing> {
        match head {
            [0x1F, 0x8B, ..] => Some(Packing::Gzip),
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
                Some(Packing::Zstd)
            }
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Packing::Bzip2),
            [0xFD, b'7', b'z', b'X', b'Z', ..] => Some(Packing::Xz),
            [0x04, 0x22, 0x4D, 0x18, ..] => Some(Packing::Lz4),
            _ => None,
        }
    }

    pub fn unpack(self, bytes: Bytes) -> io::Result<Bytes> {
        let packed = BufReader::with_capacity(64 << 10, bytes);
        Ok(match self {
            Packing::Gzip => Box::new(Members("gzip", flate2::bufread::GzDecoder::new(packed))),
            Packing::Bzip2 => Box::new(Members("bzip2", bzip2::bufread::BzDecoder::new(packed))),
            Packing::Xz => Box::new(Members("xz", xz_decoder(packed)?)),
            Packing::Lz4 => {
                let decoder = lz4::Decoder::new(Strict(packed))?;
                Box::new(Members("LZ4", Lz4Frame::Reading(decoder)))
            }
            Packing::Zstd => {
                let mut decoder = raw::Decoder::new()?;
                decoder.set_parameter(DParameter::WindowLogMax(MAX_ZSTD_WINDOW_LOG))?;
                Box::new(Members("zstd", Frame { packed, decoder, has_ended: false }))
            }
        })
    }
}

/// A file that grows has nothing more for now, and its last member has not ended.
#[derive(Debug, thiserror::Error)]
#[error("its compressed data has not ended")]
pub struct MidMember;

type Packed = BufReader<Bytes>;

/// Reads one member, and then nothing until it is told to go on.
trait Member: Read {
    fn packed(&mut self) -> &mut Packed;

    fn start_next(&mut self) -> io::Result<()>;

    fn take_packed(&mut self) -> Packed {
        mem::replace(self.packed(), nothing())
    }
}

fn nothing() -> Packed {
    BufReader::with_capacity(0, Box::new(io::empty()))
}

impl Member for flate2::bufread::GzDecoder<Packed> {
    fn packed(&mut self) -> &mut Packed {
        self.get_mut()
    }

    fn start_next(&mut self) -> io::Result<()> {
        let packed = self.take_packed();
        self.reset(packed);
        Ok(())
    }
}

impl Member for bzip2::bufread::BzDecoder<Packed> {
    fn packed(&mut self) -> &mut Packed {
        self.get_mut()
    }

    fn start_next(&mut self) -> io::Result<()> {
        *self = Self::new(self.take_packed());
        Ok(())
    }
}

fn xz_decoder(packed: Packed) -> io::Result<XzDecoder<Packed>> {
    Ok(XzDecoder::new_stream(packed, Stream::new_stream_decoder(MAX_XZ_MEMORY, 0)?))
}

impl Member for XzDecoder<Packed> {
    fn packed(&mut self) -> &mut Packed {
        self.get_mut()
    }

    fn start_next(&mut self) -> io::Result<()> {
        *self = xz_decoder(self.take_packed())?;
        Ok(())
    }
}

/// A member of LZ4. The decoder gives its input back only as it ends.
enum Lz4Frame {
    Reading(lz4::Decoder<Strict>),
    Ended(Packed),
}

/// Makes an error of an end within a member, which the decoder would take quietly.
struct Strict(Packed);

impl Read for Strict {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::ErrorKind::UnexpectedEof.into()),
            len => Ok(len),
        }
    }
}

impl Read for Lz4Frame {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Lz4Frame::Reading(decoder) = self else { return Ok(0) };
        let len = decoder.read(buffer)?;
        if len == 0
            && !buffer.is_empty()
            && let Lz4Frame::Reading(decoder) = mem::replace(self, Lz4Frame::Ended(nothing()))
        {
            *self = Lz4Frame::Ended(decoder.finish().0.0);
        }
        Ok(len)
    }
}

impl Member for Lz4Frame {
    fn packed(&mut self) -> &mut Packed {
        let Lz4Frame::Ended(packed) = self else { unreachable!("it has been read to its end") };
        packed
    }

    fn start_next(&mut self) -> io::Result<()> {
        *self = Lz4Frame::Reading(lz4::Decoder::new(Strict(self.take_packed()))?);
        Ok(())
    }
}

/// A member of zstd.
struct Frame {
    packed: Packed,
    decoder: raw::Decoder<'static>,
    has_ended: bool,
}

impl Read for Frame {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The decoder may hold output from earlier input, and a pipe may be slow to give more.
        let mut wants_input = false;
        while !self.has_ended {
            let input = if wants_input { self.packed.fill_buf()? } else { self.packed.buffer() };
            if wants_input && input.is_empty() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let status = self.decoder.run_on_buffers(input, buffer)?;
            self.packed.consume(status.bytes_read);
            self.has_ended = status.remaining == 0;
            if status.bytes_written > 0 {
                return Ok(status.bytes_written);
            }
            wants_input = true;
        }
        Ok(0)
    }
}

impl Member for Frame {
    fn packed(&mut self) -> &mut Packed {
        &mut self.packed
    }

    fn start_next(&mut self) -> io::Result<()> {
        self.has_ended = false;
        Ok(())
    }
}

/// All the members of a file, with the name of their format.
struct Members<M>(&'static str, M);

impl<M: Member> Read for Members<M> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Members(format, member) = self;
        loop {
            let len = member.read(buffer).map_err(|error| {
                if error.kind() == io::ErrorKind::WouldBlock {
                    io::Error::new(io::ErrorKind::WouldBlock, MidMember)
                } else if error.raw_os_error().is_some() {
                    error
                } else if is_over_memory_limit(&error) {
                    io::Error::other("its xz dictionary is over 100 MiB; pipe it through `xz -dc`")
                } else {
                    io::Error::other(format!("its {format} data is damaged or cut off: {error}"))
                }
            })?;
            if len > 0 || buffer.is_empty() || !skip_zeros(member.packed())? {
                return Ok(len);
            }
            member.start_next()?;
        }
    }
}

fn is_over_memory_limit(error: &io::Error) -> bool {
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    cause == Some(&liblzma::stream::Error::MemLimit)
}

/// Says whether anything follows them.
fn skip_zeros(packed: &mut Packed) -> io::Result<bool> {
    loop {
        let bytes = packed.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zeros => packed.consume(zeros),
        }
    }
}
