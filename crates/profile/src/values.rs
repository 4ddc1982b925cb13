//! The values of one field: counted exactly while they are few, and then estimated.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::distinct::Sketch;
use crate::range::{Inside, Range};

/// The most values of a field that are counted exactly.
const MAX_EXACT: usize = 1024;
/// About what such a value takes beside its text.
const ENTRY_WEIGHT: usize = 72;

/// How much is kept of a field's values.
#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Detail {
    /// The bytes that they may take.
    room: u32,
    /// That of their sketch.
    precision: u8,
}

impl Detail {
    pub const FULL: Detail = Detail::of(256 << 10);

    /// A sketch gets half of the `room`, and up to 16 KiB.
    const fn of(room: u32) -> Detail {
        let precision = match room.ilog2() as u8 - 1 {
            // hyperloglockless 0.5 has a slip in its table for 11, and estimates 0.
            11 => 12,
            14.. => 14,
            other => other,
        };
        Detail { room, precision }
    }

    pub fn halved(self) -> Option<Detail> {
        (self.room > 512).then(|| Detail::of(self.room / 2))
    }

    /// That for the field at `path`. Its users are the figure of an event that people quote.
    #[inline]
    pub fn for_field(self, path: &str) -> Detail {
        if path == "distinct_id" { Detail::of(self.room.clamp(512, 64 << 10) * 4) } else { self }
    }

    /// That for the sum of fields that have this one.
    pub fn for_sum(self) -> Detail {
        Detail { room: Detail::FULL.room, ..self }
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct Values {
    /// By the hash of their canonical text. It is empty once there is an estimate.
    #[serde(serialize_with = "in_order")]
    exact: HashMap<u64, Counted>,
    #[serde(skip)]
    exact_weight: usize,
    estimate: Option<Box<Estimate>>,
}

/// A count, and the value as it is kept.
#[derive(Deserialize, Serialize)]
struct Counted(u64, Box<str>);

#[derive(Deserialize, Serialize)]
struct Estimate {
    sketch: Sketch,
    range: Range<Box<str>>,
}

impl Values {
    pub fn is_estimated(&self) -> bool {
        self.estimate.is_some()
    }

    #[inline]
    pub fn sketch(&self) -> Option<&Sketch> {
        self.estimate.as_ref().map(|estimate| &estimate.sketch)
    }

    /// The most bytes that it takes, or has taken.
    #[inline]
    pub fn weight(&self, detail: Detail) -> usize {
        if self.is_estimated() { detail.room as usize } else { self.exact_weight }
    }

    /// What cannot widen the range, if there is an estimate.
    pub fn inside(&self) -> Option<Inside> {
        self.estimate.as_ref().map(|estimate| estimate.range.inside())
    }

    #[inline]
    pub fn add(&mut self, hash: u64, count: u64, text: &str, detail: Detail) {
        if let Some(estimate) = &mut self.estimate {
            estimate.sketch.insert(hash);
            estimate.range.widen(text);
        } else if let Some(Counted(known, _)) = self.exact.get_mut(&hash) {
            *known += count;
        } else {
            self.exact.insert(hash, Counted(count, text.into()));
            self.exact_weight += ENTRY_WEIGHT + text.len();
            self.reduce_to(detail);
        }
    }

    /// Adds values whose least and greatest are added by themselves.
    pub fn add_hashes(&mut self, hashes: &[u64], detail: Detail) {
        self.estimate(detail).sketch.insert_all(hashes);
    }

    /// Stops counting exactly, unless it has already.
    fn estimate(&mut self, detail: Detail) -> &mut Estimate {
        self.estimate.get_or_insert_with(|| {
            let (mut sketch, mut range) = (Sketch::new(detail.precision), Range::default());
            for (&hash, Counted(_, text)) in &std::mem::take(&mut self.exact) {
                sketch.insert(hash);
                range.widen(text);
            }
            Box::new(Estimate { sketch, range })
        })
    }

    /// Makes it what it would have been with this `detail` from the start.
    pub fn reduce_to(&mut self, detail: Detail) {
        if self.is_estimated()
            || self.exact.len() > MAX_EXACT
            || self.exact_weight > detail.room as usize
        {
            self.estimate(detail).sketch.reduce_to(detail.precision);
        }
    }

    /// `other` has this `detail` or more.
    pub fn absorb(&mut self, other: &Values, detail: Detail) {
        if let Some(theirs) = &other.estimate {
            let own = self.estimate(detail);
            own.sketch.absorb(&theirs.sketch);
            theirs.range.ends().for_each(|end| own.range.widen(end));
        }
        for (&hash, Counted(count, text)) in &other.exact {
            self.add(hash, *count, text, detail);
        }
    }

    /// How many there are, of so many in `all` with their repeats.
    pub fn distinct(&self, all: u64) -> u64 {
        self.sketch().map_or(self.exact.len() as u64, |sketch| sketch.count().min(all))
    }

    /// Each value with its count, unless there is an estimate.
    pub fn counts(&self) -> Vec<(&str, u64)> {
        self.exact.values().map(|Counted(count, text)| (&**text, *count)).collect()
    }

    /// The least and the greatest number or, if there is none, date.
    pub fn range(&self) -> Option<[&str; 2]> {
        let mut range = Range::<&str>::default();
        self.exact.values().for_each(|Counted(_, text)| range.widen(text));
        self.estimate.iter().flat_map(|it| it.range.ends()).for_each(|end| range.widen(end));
        range.into_first()
    }
}

/// What is stored must not depend on the order of a hash table.
fn in_order<S: serde::Serializer>(exact: &HashMap<u64, Counted>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(std::collections::BTreeMap::from_iter(exact))
}

#[test]
fn every_detail_estimates_few_values_and_many() {
    for detail in std::iter::successors(Some(Detail::FULL), |detail| detail.halved()) {
        for count in [10_u64, 300, 30_000] {
            let hashes = (0..count).map(|n| xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes()));
            let mut values = Values::default();
            values.add_hashes(&Vec::from_iter(hashes), detail);
            let estimate = values.distinct(u64::MAX);
            assert!(estimate.abs_diff(count) <= count / 5, "{estimate} at {}", detail.precision);
        }
    }
}
