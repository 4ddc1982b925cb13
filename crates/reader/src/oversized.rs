//! A record that is over the limit. It goes to a temporary file, so that the rejects can have all
//! of it however long it is.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use memchr::memchr;
use sareplay_core::framing::{Block, Line};

pub struct Oversized {
    file: BufWriter<File>,
    /// Set if it is of several lines.
    block: Option<Block>,
    is_line_start: bool,
    /// Whether it ends with the line that is being read.
    is_last_line: bool,
    pub is_whole: bool,
    /// How many lines of it have ended.
    pub lines: u64,
}

impl Oversized {
    /// For the record that `text` starts with.
    pub fn new(text: &[u8]) -> io::Result<Oversized> {
        let block = memchr(b'\n', text).and_then(|end| Block::opened_by(&text[..end]));
        Ok(Oversized {
            file: BufWriter::new(tempfile::tempfile()?),
            is_last_line: block.is_none(),
            block,
            is_line_start: false,
            is_whole: false,
            lines: 0,
        })
    }

    /// Takes as much of `text` as belongs to the record, and says how much that is.
    pub fn take(&mut self, text: &[u8]) -> io::Result<usize> {
        let mut taken = 0;
        while taken < text.len() && !self.is_whole {
            let rest = &text[taken..];
            let newline = memchr(b'\n', rest);
            let line = &rest[..newline.unwrap_or(rest.len())];
            match &mut self.block {
                Some(block) if self.is_line_start => {
                    match block.read(&rest[..line.len().max(1)]) {
                        Line::IsOutside => {
                            self.is_whole = true;
                            break;
                        }
                        Line::Closes => self.is_last_line = true,
                        Line::Continues => {}
                    }
                    self.file.write_all(b"\n")?;
                }
                Some(block) => block.read_on(line),
                None => {}
            }
            self.file.write_all(line)?;
            self.is_line_start = newline.is_some();
            self.lines += u64::from(self.is_line_start);
            self.is_whole = self.is_line_start && self.is_last_line;
            taken += line.len() + usize::from(self.is_line_start);
        }
        Ok(taken)
    }

    pub fn into_file(self) -> io::Result<File> {
        self.file.into_inner().map_err(io::IntoInnerError::into_error)
    }
}
