//! What stands in for randomness.

use xxhash_rust::xxh3::{xxh3_64, xxh3_128, xxh3_128_with_seed};

use super::Chunk;

impl Chunk {
    /// The [seed](crate::Record::seed) of the record at this `position`.
    pub(crate) fn seed(&self, position: usize) -> u128 {
        let input = self.rows[position].input;
        let origin = self.origin(input);
        // Without its folder, so that it is the same on any host.
        let file = origin.file.rsplit(['/', '\\']).next().unwrap_or_default();
        let among_derived = position - self.rows.partition_point(|row| row.input < input);
        let place = [
            xxh3_64(file.as_bytes()),
            origin.line,
            self.place_in_line(input as usize),
            among_derived as u64,
            if self.feed.is_live { fastrand::u64(..) } else { 0 },
        ];
        let place = xxh3_128(place.map(u64::to_le_bytes).as_flattened());
        place ^ xxh3_128_with_seed(self.source(input as usize), place as u64)
    }

    /// How many records come before the one at this `place` in its line, as they do in an array.
    pub(super) fn place_in_line(&self, place: usize) -> u64 {
        let line = self.inputs[place].line;
        let first = self.inputs.partition_point(|input| input.line < line);
        (place - first) as u64 + if first == 0 { self.earlier_in_line } else { 0 }
    }
}
