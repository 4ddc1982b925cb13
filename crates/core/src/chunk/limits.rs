//! Keeps stages from making a record that could not be read again.

use sareplay_parser::{MAX_DEPTH, explain};

use super::Chunk;
use crate::MAX_RECORD_LEN;
use crate::edits::Version;

impl Chunk {
    /// Whether any record could be past a limit. This nearly always spares them the measuring.
    #[inline]
    pub(super) fn may_be_past_limits(&self) -> bool {
        let log = self.log.borrow();
        let most_added = log.arena_len() + self.fields.names().label_bytes;
        log.may_be_deep || self.document.text().len() + most_added > MAX_RECORD_LEN
    }

    /// Why this `version` of the record that was read at `input` may not go on.
    #[cold]
    pub(super) fn past_limits(&self, input: u32, version: Version) -> Option<String> {
        let record = self.with_tree(|tree| tree.spliced(version, version.root.span));
        let [before, after] = self.envelope(input);
        if before.len() + record.len() + after.len() > MAX_RECORD_LEN {
            return Some("the stage takes the record over the limit of 16 MiB".to_owned());
        }
        // It is valid in every other way.
        let is_deep =
            self.log.borrow().may_be_deep && explain(&[before, &record, after].concat()).is_some();
        is_deep.then(|| format!("the stage nests the record more than {MAX_DEPTH} levels deep"))
    }
}
