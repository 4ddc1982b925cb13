//! Of several records that a stage sends for one, the *successor* stands for it. The others are
//! derived from it.

use super::Chunk;
use crate::compare;
use crate::edits::Version;

impl Chunk {
    /// The index among those `sent` of the one that is most like the record that was `given`.
    pub(super) fn successor(&self, given: Version, sent: &[Version]) -> usize {
        if let Some(unedited) = sent.iter().position(|&version| version == given) {
            return unedited;
        }
        // A derived record must not have its source's `_track_id`.
        let track_id = self.value_in(given, "_track_id");
        let mut candidates = Vec::from_iter(0..sent.len());
        let keeps_id = |&index: &usize| self.value_in(sent[index], "_track_id") == track_id;
        if candidates.iter().any(keeps_id) {
            candidates.retain(keeps_id);
        }
        let name = |index: usize| ["type", "event"].map(|path| self.value_in(sent[index], path));
        let first_name = name(candidates[0]);
        if candidates[1..].iter().all(|&index| name(index) == first_name) {
            return candidates[0];
        }
        let before = Some(self.whole(given));
        let distance = |&index: &usize| {
            let mut count = 0;
            compare(before, Some(self.whole(sent[index])), &mut String::new(), &mut |_| count += 1);
            count
        };
        candidates.into_iter().min_by_key(distance).expect("something was sent")
    }
}
