//! Settles the pairs at the start of each gap without parsing their new lines.
//!
//! Where a chain has changed many records, most have one place in both logs and differ in a few
//! fields. Those fields give the new record's key and fingerprint too.

use sareplay_core::{Differences, Path, path};

use super::judge::{LinePair, Record};
use super::leaf_hasher::LeafHasher;
use super::pairing::{Method, key_of};
use super::tentative;
use super::work::Work;
use crate::Lens;

/// It gives up on a work once so many more lines have failed than have been settled.
const MAX_FAILURES: usize = 16;

/// The old side is parsed, and the new one is not. It notes in [`Work::settled`] the old lines that
/// it has dealt with, and leaves their partners blank.
pub fn settle(work: &mut Work, method: Method, keys: &[Path], lens: &Lens) {
    let Work { sides: [old, new], gaps, tally, claims, settled, .. } = work;
    let (mut differences, mut hasher) = (Differences::default(), LeafHasher::new(lens.unpaired()));
    let key_paths = Vec::from_iter(keys.iter().map(|key| path::normalized(key)));
    let is_of_key = |changed: &str| {
        key_paths.iter().any(|key| path::is_within(key, changed) || path::is_within(changed, key))
    };
    let (mut views, mut blanks) = (old.chunk.records().peekable(), Vec::new());
    let (mut starts, mut failures) = ([0, 0], 0);
    for &ends in &*gaps {
        let [olds, news] = [0, 1].map(|side| starts[side]..ends[side]);
        starts = ends;
        if method == Method::EqualFirst && olds.len() + news.len() > 2 {
            continue;
        } else if failures > blanks.len() + MAX_FAILURES {
            break;
        }
        // Only a gap's start, so that the records of one key still pair in order.
        for (old_index, new_index) in olds.zip(news) {
            while views.next_if(|it| it.origin().line <= old_index as u64).is_some() {}
            let line = new.line(new_index);
            let view = views.next_if(|it| it.origin().line == old_index as u64 + 1);
            let Some(view) = view.filter(|it| it.compare_line(line, &mut differences)) else {
                failures += 1;
                break;
            };
            if let Method::Tentative { takes_fingerprints } = method {
                if differences.iter().any(|it| is_of_key(it.path)) {
                    break;
                }
                let (key, is_there) = key_of(view, keys);
                work.has_seen_key |= is_there;
                work.has_missed_key |= !is_there;
                let fingerprints = takes_fingerprints.then(|| {
                    let old = hasher.fingerprint(view.indexed());
                    let changes = differences.iter().map(|it| hasher.change(it));
                    [old, changes.fold(old, u64::wrapping_add)]
                });
                tentative::claim(key, fingerprints, claims);
            }
            let (old, origin) = (Record::new(view, old), new.origin(&new.provenances[new_index]));
            LinePair { old, line, origin, differences: &differences }.judge(lens, tally);
            settled[old_index] = true;
            blanks.push(new_index);
        }
    }
    new.blank_out(&blanks);
}
