//! From the fields of a request to its records, one a line.

use std::cell::RefCell;
use std::io::Read;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use sareplay_core::MAX_RECORD_LEN;
use sareplay_parser::{Document, Stops, explain, scan};

pub const MAX_INFLATED: usize = 64 << 20;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Why a request is not taken.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    pub code: String,
    pub reason: String,
}

impl Refusal {
    pub fn new(status: u16, code: &str, reason: impl ToString) -> Refusal {
        Refusal { status, code: code.to_owned(), reason: reason.to_string() }
    }

    pub fn too_large(what: &str) -> Refusal {
        Refusal::new(413, "TOO_LARGE", format!("{what}; send smaller batches"))
    }

    pub fn overloaded() -> Refusal {
        Refusal::new(503, "UNAVAILABLE", "nothing was stored; send it again later")
    }
}

/// The fields that matter, as they were written in a query or a form.
#[derive(Default)]
pub struct Fields<'a> {
    pub(crate) data: Vec<&'a [u8]>,
    pub(crate) gzip: &'a [u8],
}

impl<'a> Fields<'a> {
    /// Whatever the `Content-Type` says, since SDKs send any or none.
    pub fn add(&mut self, mut form: &'a [u8]) {
        while !form.is_empty() {
            let field = form
                .split_off(..memchr::memchr(b'&', form).unwrap_or(form.len()))
                .unwrap_or_default();
            form = form.get(1..).unwrap_or_default();
            self.data.extend(field.strip_prefix(b"data=").or(field.strip_prefix(b"data_list=")));
            self.gzip = field.strip_prefix(b"gzip=").unwrap_or(self.gzip).trim_ascii();
        }
    }

    /// The records, which may come to `most` bytes.
    pub fn decode(&self, most: usize) -> Result<String, Refusal> {
        let mut lines = String::new();
        for data in &self.data {
            let bytes = BASE64.decode(unescaped(data)).map_err(|why| {
                Refusal::new(400, "INVALID_BASE64", format!("the data is not base64: {why}"))
            })?;
            let json = match self.gzip {
                b"" | b"0" if !bytes.starts_with(&[0x1F, 0x8B]) => bytes,
                b"" | b"0" | b"1" => inflate(&bytes, most.saturating_sub(lines.len()))?,
                _ => {
                    return Err(Refusal::new(
                        400,
                        "ENCRYPTED",
                        "gzip is not 0 or 1, so the data is encrypted; turn that off in the SDK",
                    ));
                }
            };
            split(json, &mut lines).map_err(|why| Refusal::new(400, "INVALID_JSON", why))?;
        }
        Ok(lines)
    }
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

/// Appends the object that `json` is, or each one of that array, as a line.
pub fn split(json: Vec<u8>, lines: &mut String) -> Result<(), String> {
    thread_local!(static DOCUMENT: RefCell<Document> = RefCell::default());
    let is_large = json.len() > 1 << 20;
    DOCUMENT.with_borrow_mut(|document| {
        let result =
            document.load(json).map_err(|_| "the data is not UTF-8".to_owned()).and_then(|()| {
                let (text, mut compact) = (document.text().trim_ascii(), String::new());
                if matches!(document.lines(), [only] if only.root.is_some()) {
                    return append_records(text, lines);
                }
                explain(text).map_or(Ok(()), |flaw| Err(flaw.to_string()))?;
                scan::compact(text, &mut compact);
                append_records(&compact, lines)
            });
        if is_large {
            *document = Document::default()
        } else {
            drop(document.unload())
        }
        result
    })
}

fn append_records(json: &str, lines: &mut String) -> Result<(), String> {
    lines.reserve(json.len() + 1);
    let mut append = |record: &str| match record.len() {
        _ if !record.starts_with('{') => Err("a record must be a JSON object".to_owned()),
        ..=MAX_RECORD_LEN => {
            lines.extend([record, "\n"]);
            Ok(())
        }
        _ => Err("a record is over the limit of 16 MiB".to_owned()),
    };
    match json.starts_with('[') {
        true => scan::elements(json, 0).try_for_each(|span| append(&json[span.range()])),
        false => append(json),
    }
}
