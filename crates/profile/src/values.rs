//! The values of one field: counted exactly while they are few, and then estimated.
//!
//! An estimate has two parts. A sketch says how many values there are. A *sample*, which is the
//! values of the records of least priority, says which are common. Neither depends on the order of
//! the records, as a sketch of frequent items would.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::distinct::Sketch;
use crate::range::{Inside, Range};

/// A hash of a record's origin.
pub type Priority = u32;

/// How many values of a field are counted exactly, and how many records its sample has.
#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Detail(u16);

impl Detail {
    pub const FULL: Detail = Detail(1024);

    pub fn halved(self) -> Option<Detail> {
        (self.0 > 4).then_some(Detail(self.0 / 2))
    }

    /// That for the field at `path`. Its users are the figure of an event that people quote.
    #[inline]
    pub fn for_field(self, path: &str) -> Detail {
        if path == "distinct_id" {
            Detail(self.0.saturating_mul(8)).min(Detail::FULL)
        } else {
            self
        }
    }

    fn len(self) -> usize {
        self.0.max(1).into()
    }

    /// That of a sketch of 64 bytes for each value, up to 16 KiB.
    fn precision(self) -> u8 {
        (self.len().ilog2() as u8 + 6).min(14)
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct Values {
    /// By the hash of their canonical text. It is empty once there is an estimate.
    #[serde(serialize_with = "in_order")]
    exact: HashMap<u64, Counted>,
    estimate: Option<Box<Estimate>>,
    /// It may have up to half as many again as it should, until it is [settled](Values::settle).
    sample: Vec<Sampled>,
    /// A record of a greater priority cannot join the sample.
    last_priority: Option<Priority>,
}

/// A count, and the value as it is kept.
#[derive(Deserialize, Serialize)]
struct Counted(u64, Box<str>);

/// The priority of a record, the hash of its value and, if there is an estimate, its text.
#[derive(Deserialize, Serialize)]
struct Sampled(Priority, u64, Option<Box<str>>);

#[derive(Deserialize, Serialize)]
struct Estimate {
    sketch: Sketch,
    range: Range<Box<str>>,
}

impl Values {
    pub fn is_estimated(&self) -> bool {
        self.estimate.is_some()
    }

    /// About how many bytes it takes.
    #[inline]
    pub fn weight(&self, detail: Detail) -> usize {
        let values = if self.is_estimated() { 264 * detail.len() } else { 200 * self.exact.len() };
        values + 48 * self.sample.len().min(detail.len())
    }

    pub fn last_priority(&self) -> Priority {
        self.last_priority.unwrap_or(Priority::MAX)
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
            return;
        }
        self.exact.entry(hash).or_insert_with(|| Counted(0, text.into())).0 += count;
        if self.exact.len() > detail.len() {
            self.estimate(detail);
        }
    }

    /// Adds values whose least and greatest are added by themselves.
    pub fn add_hashes(&mut self, hashes: &[u64], detail: Detail) {
        self.estimate(detail).sketch.insert_all(hashes);
    }

    /// Puts a value that has been added in the sample, if its record may belong there.
    #[inline]
    pub fn offer(&mut self, priority: Priority, hash: u64, text: &str, detail: Detail) {
        if priority <= self.last_priority() {
            self.sample.push(Sampled(priority, hash, self.is_estimated().then(|| text.into())));
            if self.sample.len() >= detail.len() * 3 / 2 {
                self.trim(detail);
            }
        }
    }

    fn trim(&mut self, detail: Detail) {
        if self.sample.len() >= detail.len() {
            let (_, last, _) =
                self.sample.select_nth_unstable_by_key(detail.len() - 1, |it| (it.0, it.1));
            self.last_priority = Some(last.0);
            self.sample.truncate(detail.len());
            self.sample.shrink_to(detail.len() * 3 / 2);
        }
    }

    /// Stops counting exactly, unless it has already.
    fn estimate(&mut self, detail: Detail) -> &mut Estimate {
        let Values { exact, sample, estimate, .. } = self;
        estimate.get_or_insert_with(|| {
            let (mut sketch, mut range) = (Sketch::new(detail.precision()), Range::default());
            let exact = std::mem::take(exact);
            for (&hash, Counted(_, text)) in &exact {
                sketch.insert(hash);
                range.widen(text);
            }
            for Sampled(_, hash, text) in sample {
                *text = exact.get(hash).map(|Counted(_, text)| text.clone());
            }
            Box::new(Estimate { sketch, range })
        })
    }

    /// Makes it what it would have been with this `detail` from the start, in any order of records.
    pub fn settle(&mut self, detail: Detail) {
        self.trim(detail);
        self.sample.sort_unstable_by_key(|it| (it.0, it.1));
        if self.is_estimated() || self.exact.len() > detail.len() {
            self.estimate(detail).sketch.reduce_to(detail.precision());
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
        for Sampled(priority, hash, text) in &other.sample {
            if let Some(text) = text.as_ref().or_else(|| Some(&other.exact.get(hash)?.1)) {
                self.offer(*priority, *hash, text, detail);
            }
        }
    }

    /// How many there are, of so many in `all` with their repeats.
    pub fn distinct(&self, all: u64, detail: Detail) -> u64 {
        match &self.estimate {
            Some(estimate) => estimate.sketch.count().max(detail.len() as u64 + 1).min(all),
            None => self.exact.len() as u64,
        }
    }

    /// Each value with its count, which for an estimate is that in the settled sample.
    pub fn counts(&self) -> Vec<(&str, u64)> {
        let mut sampled = HashMap::<_, (_, _)>::default();
        for Sampled(_, hash, text) in &self.sample {
            if let Some(text) = text {
                sampled.entry(hash).or_insert((&**text, 0)).1 += 1;
            }
        }
        let exact = self.exact.values().map(|Counted(count, text)| (&**text, *count));
        exact.chain(sampled.into_values()).collect()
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
