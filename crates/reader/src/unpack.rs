//! Undoes compression.
//!
//! A compressed file is any number of members, end to end. Tapes, `dd` and file systems that have
//! crashed leave zeros after them, which the libraries' own readers of several members refuse.

use std::io::{self, BufRead, BufReader, Read};

use zstd::stream::raw::{self, DParameter, Operation};

use crate::decode::Bytes;

/// The window of `zstd --long=31`, which is the largest. Memory is taken only as it fills.
const MAX_ZSTD_WINDOW_LOG: u32 = 31;

#[derive(Clone, Copy)]
pub enum Packing {
    Gzip,
    Zstd,
    Bzip2,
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
            _ => None,
        }
    }

    pub fn unpack(self, bytes: Bytes) -> io::Result<Bytes> {
        let packed = BufReader::with_capacity(64 << 10, bytes);
        Ok(match self {
            Packing::Gzip => Box::new(Members("gzip", flate2::bufread::GzDecoder::new(packed))),
            Packing::Bzip2 => Box::new(Members("bzip2", bzip2::bufread::BzDecoder::new(packed))),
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

    fn start_next(&mut self);

    fn take_packed(&mut self) -> Packed {
        std::mem::replace(self.packed(), BufReader::with_capacity(0, Box::new(io::empty())))
    }
}

impl Member for flate2::bufread::GzDecoder<Packed> {
    fn packed(&mut self) -> &mut Packed {
        self.get_mut()
    }

    fn start_next(&mut self) {
        let packed = self.take_packed();
        self.reset(packed);
    }
}

impl Member for bzip2::bufread::BzDecoder<Packed> {
    fn packed(&mut self) -> &mut Packed {
        self.get_mut()
    }

    fn start_next(&mut self) {
        *self = Self::new(self.take_packed());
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

    fn start_next(&mut self) {
        self.has_ended = false;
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
                } else {
                    io::Error::other(format!("its {format} data is damaged or cut off: {error}"))
                }
            })?;
            if len > 0 || buffer.is_empty() || !skip_zeros(member.packed())? {
                return Ok(len);
            }
            member.start_next();
        }
    }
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
