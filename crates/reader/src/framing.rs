use sareplay_core::Wrapper;

/// Where the text of an input may be cut.
pub trait Framing: Send + Sync {
    /// The length of the rows that `text` holds whole. It starts with a row.
    fn whole(&self, text: &[u8]) -> usize;

    /// How many lines end in `text`.
    fn count_lines(&self, text: &[u8]) -> u64 {
        bytecount::count(text, b'\n') as u64
    }

    /// How to read the lines that hold records in another form.
    fn wrapper(&self) -> Option<Wrapper> {
        None
    }
}

/// A log. Any of its lines may be from an access log.
pub struct JsonLines;

impl Framing for JsonLines {
    fn whole(&self, text: &[u8]) -> usize {
        sareplay_core::framing::whole_units(text)
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some(sareplay_sensors::request::access_log::WRAPPER)
    }
}
