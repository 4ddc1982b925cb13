//! Hands a chunk on a few records at a time.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use super::{Chunk, Fate, NoRecord};

impl Chunk {
    /// Becomes a chunk of the records at these `places` of `whole`, which no stage has had yet.
    /// What belongs to the feed as a whole goes with its last records.
    pub fn copy_part(&mut self, whole: &mut Chunk, places: Range<usize>) {
        let feed = self.refill();
        feed.bytes.clear();
        (feed.file, feed.first_line) = (Arc::clone(&whole.feed.file), whole.feed.first_line);
        (feed.is_continued, feed.lap) = (whole.feed.is_continued, whole.feed.lap);
        feed.requests.clone_from(&whole.feed.requests);
        feed.heading.clone_from(&whole.feed.heading);
        if places.end == whole.inputs.len() {
            feed.bookmarks = std::mem::take(&mut whole.feed.bookmarks);
            feed.oversized = whole.feed.oversized.take();
            (feed.lines, feed.skipped_nuls) = (whole.feed.lines, whole.feed.skipped_nuls);
            feed.has_senders = whole.feed.has_senders;
            feed.caught_up_at = whole.feed.caught_up_at;
        }

        let earlier = whole.rejections.partition_point(|it| (it.input as usize) < places.start);
        let rejections = &whole.rejections[earlier..];
        let Ok(()) = self.translate::<Infallible>(true, |feed, out| {
            let mut reasons = rejections.iter().map(|it| it.reason.clone());
            for place in places.clone() {
                let (input, start) = (whole.inputs[place], feed.bytes.len());
                feed.bytes.extend_from_slice(whole.source(place));
                out.add(input.line, start..feed.bytes.len(), |text| match input.fate {
                    Fate::Rejected(_) => Err(reasons.next().unwrap_or_default().into()),
                    Fate::Filtered => Err(NoRecord::Filtered),
                    _ => {
                        text.push_str(&whole.document.text()[input.outer.range()]);
                        Ok(())
                    }
                });
            }
            Ok(())
        });
        for (own, original) in self.rejections.iter_mut().zip(rejections) {
            own.raw.clone_from(&original.raw);
        }
        if !whole.fingerprints.is_empty() {
            self.fingerprints.extend(&whole.fingerprints[places.clone()]);
        }
        if !places.is_empty() {
            self.earlier_in_line = whole.place_in_line(places.start);
        }
        self.cut_at = whole.inputs.get(places.end).map(|next| next.line);
    }
}
