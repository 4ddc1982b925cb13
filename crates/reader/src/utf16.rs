//! Turns UTF-16 into UTF-8 as it is read.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};

use crate::decode::Bytes;

/// No UTF-8 has this byte, so a line that had a lone surrogate is rejected and not altered.
const MALFORMED: u8 = 0xFF;

pub struct Utf16 {
    bytes: BufReader<Bytes>,
    decoder: Decoder,
    decoded: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl Utf16 {
    pub fn new(bytes: Bytes, encoding: &'static Encoding) -> Utf16 {
        let (bytes, decoder) = (BufReader::with_capacity(32 << 10, bytes), encoding.new_decoder());
        Utf16 { bytes, decoder, decoded: Cursor::default(), has_ended: false }
    }

    fn decode_more(&mut self) -> io::Result<()> {
        let (input, output) = (self.bytes.fill_buf()?, self.decoded.get_mut());
        output.resize(2 * input.len() + 16, 0);
        let (result, read, written) =
            self.decoder.decode_to_utf8_without_replacement(input, output, input.is_empty());
        output.truncate(written);
        match result {
            DecoderResult::Malformed(..) => output.push(MALFORMED),
            _ => self.has_ended = input.is_empty(),
        }
        self.bytes.consume(read);
        self.decoded.set_position(0);
        Ok(())
    }
}

impl Read for Utf16 {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() && !self.has_ended {
            self.decode_more()?;
        }
        self.decoded.read(buffer)
    }
}
