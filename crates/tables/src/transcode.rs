use std::ops::Range;

use encoding_rs::Encoding;

/// Bytes as UTF-8, with the way back to them from each line that had some that could not be read.
pub struct Transcoded {
    pub text: String,
    /// Only if there is damage: where each line starts in the text and in the bytes, and whether
    /// it is damaged. The end of both comes last.
    lines: Vec<(usize, usize, bool)>,
}

impl Transcoded {
    pub fn new(bytes: &[u8], encoding: &'static Encoding) -> Transcoded {
        if let Some(text) = encoding.decode_without_bom_handling_and_without_replacement(bytes) {
            return Transcoded { text: text.into_owned(), lines: Vec::new() };
        }
        let (mut text, mut lines, mut start) = (String::new(), Vec::new(), 0);
        for line in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let (decoded, is_damaged) = encoding.decode_without_bom_handling(line);
            lines.push((text.len(), start, is_damaged));
            text.push_str(&decoded);
            start += line.len();
        }
        lines.push((text.len(), start, false));
        Transcoded { text, lines }
    }

    /// If this `row` of the text is damaged, where its bytes will be once they follow the text.
    pub fn damaged(&self, row: Range<usize>) -> Option<Range<usize>> {
        let first = self.lines.partition_point(|line| line.0 <= row.start).checked_sub(1)?;
        let after = self.lines.partition_point(|line| line.0 < row.end);
        let line_break = self.lines[after].0 - row.end;
        (self.lines[first..after].iter().any(|line| line.2)).then(|| {
            self.text.len() + self.lines[first].1
                ..self.text.len() + self.lines[after].1 - line_break
        })
    }
}
