//! Finds where rows end without splitting them, so that a file can be cut into chunks.

use memchr::{memchr, memchr_iter, memrchr_iter, memrchr2};
use sareplay_reader::Framing;

use super::Dialect;

impl Framing for Dialect {
    fn whole(&self, text: &[u8]) -> usize {
        // `unquoted` is where the run of text that is outside quotes starts.
        let (mut whole, mut unquoted, mut at) = (0, 0, 0);
        loop {
            let open =
                self.quote.and_then(|quote| memchr(quote, &text[at..])).map(|found| at + found);
            if let Some(open) =
                open.filter(|&open| !self.opens_field(&text[unquoted..open], unquoted == 0))
            {
                at = open + 1;
                continue;
            }
            let run = &text[unquoted..open.unwrap_or(text.len())];
            // A carriage return that comes last may yet be followed by a newline.
            let settled = &run[..run.len().saturating_sub(usize::from(open.is_none()))];
            let last = |byte, text| memrchr_iter(byte, text).find(|&at| !self.is_escaped(run, at));
            let line_break = last(b'\n', run).or_else(|| last(b'\r', settled));
            whole = line_break.map_or(whole, |end| unquoted + end + 1);
            let Some(close) = open.and_then(|open| self.closing_quote(text, open, |_| {})) else {
                return whole;
            };
            (unquoted, at) = (close + 1, close + 1);
        }
    }

    fn count_lines(&self, text: &[u8]) -> u64 {
        let lone_returns = memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n'));
        (memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
    }
}

impl Dialect {
    /// Whether a quote after `before` opens a field. `before` starts a chunk or follows a quote.
    fn opens_field(&self, before: &[u8], is_chunk_start: bool) -> bool {
        let is_comment = self.comment.is_some_and(|comment| {
            let line =
                memrchr2(b'\n', b'\r', before).map(|end| end + 1).or(is_chunk_start.then_some(0));
            line.is_some_and(|start| before.get(start) == Some(&comment))
        });
        match &before[..self.without_padding(before)] {
            _ if is_comment => false,
            [] | [0xEF, 0xBB, 0xBF] => is_chunk_start,
            [line @ .., b'\n' | b'\r'] => !self.is_escaped(before, line.len()),
            before => before
                .strip_suffix(&*self.undecoded_delimiter)
                .is_some_and(|it| !self.is_escaped(before, it.len())),
        }
    }
}
