//! From the fields of a request to its JSON.

use std::io::Read;
use std::sync::Arc;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use sareplay_core::{Request, Unwrapped};
use sareplay_parser::Stops;

use super::{Refusal, batch};
use crate::Limits;

/// The most bytes that the records of one request may come to.
pub const MAX_INFLATED: usize = 64 << 20;
/// Why a request without records is refused.
pub const NO_DATA: &str = "the request has neither data nor data_list";

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// The fields that matter, as they were written in a query or a form.
#[derive(Default)]
pub struct Form<'a> {
    pub(crate) data: Vec<&'a [u8]>,
    pub(crate) gzip: &'a [u8],
}

impl<'a> Form<'a> {
    /// Whether it has no field for records.
    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    /// Whatever the `Content-Type` says, since SDKs send any or none.
    pub fn add(&mut self, form: &'a [u8]) {
        for (name, value) in pairs(form) {
            match name {
                b"data" | b"data_list" => self.data.push(value),
                b"gzip" => self.gzip = value.trim_ascii(),
                _ => {}
            }
        }
    }

    /// The records as a server with these `limits` takes them from `request`. They may come to
    /// `most` bytes.
    pub fn decode(
        &self,
        request: Arc<Request>,
        limits: &Limits,
        most: usize,
    ) -> Result<Unwrapped, Refusal> {
        let mut unwrapped = Unwrapped { request: Some(request), ..Unwrapped::default() };
        for data in &self.data {
            let json = self.json(data, most.saturating_sub(unwrapped.records.len()))?;
            batch::add_records(&json, limits, most, &mut unwrapped)?;
        }
        Ok(unwrapped)
    }

    fn json(&self, data: &[u8], most: usize) -> Result<Vec<u8>, Refusal> {
        if !matches!(self.gzip, b"" | b"0" | b"1") {
            let reason = format!(
                "gzip={:.9} means that the data is encrypted, and only the server has the key; \
                 turn encryption off in the SDK",
                String::from_utf8_lossy(self.gzip)
            );
            return Err(Refusal::new(400, "ENCRYPTED", reason));
        }
        let bytes = BASE64.decode(unescaped(data)).map_err(|why| {
            Refusal::new(400, "INVALID_BASE64", format!("the data is not base64: {why}"))
        })?;
        let is_packed = self.gzip == b"1" || bytes.starts_with(&[0x1F, 0x8B]);
        if is_packed { inflate(&bytes, most) } else { Ok(bytes) }
    }
}

/// The names and values of a form, as they were written.
pub(crate) fn pairs(mut form: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let field = form.split_off(..memchr::memchr(b'&', form).unwrap_or(form.len()))?;
        if form.split_off_first().is_none() && field.is_empty() {
            return None;
        }
        Some(match memchr::memchr(b'=', field) {
            Some(equals) => (&field[..equals], &field[equals + 1..]),
            None => (&field[..0], field),
        })
    })
}

/// Undoes percent-encoding, and what becomes of base64 that was sent without it.
fn unescaped(data: &[u8]) -> Vec<u8> {
    let (mut text, mut stops, mut start) =
        (Vec::with_capacity(data.len()), Stops::new(data, *b"% \r\n"), 0);
    loop {
        let at = stops.next_or_end().max(start);
        text.extend_from_slice(&data[start..at]);
        let digit = |offset| char::from(*data.get(at + offset)?).to_digit(16);
        let (byte, len) = match (data.get(at), digit(1), digit(2)) {
            (None, ..) => return text,
            (Some(b'%'), Some(high), Some(low)) => ((high << 4 | low) as u8, 3),
            (Some(&byte), ..) => (byte, 1),
        };
        match byte {
            b'\r' | b'\n' => {}
            b' ' => text.push(b'+'),
            _ => text.push(byte),
        }
        start = at + len;
    }
}

fn inflate(packed: &[u8], most: usize) -> Result<Vec<u8>, Refusal> {
    let mut json = Vec::with_capacity(most.min(packed.len() * 16));
    match flate2::bufread::MultiGzDecoder::new(packed).take(most as u64 + 1).read_to_end(&mut json)
    {
        Ok(len) if len <= most => Ok(json),
        Ok(_) => Err(Refusal::too_large("the data inflates to over 64 MB")),
        Err(why) => Err(Refusal::new(400, "INVALID_GZIP", format!("the data is not gzip: {why}"))),
    }
}
