//! The values of one field: counted exactly while they are few, and then estimated.
//!
//! An estimate has two parts. A sketch says how many values there are. A *sample*, which is the
//! values of the records of least priority, says which are common. Neither depends on the order of
//! the records, as a sketch of frequent items would.

use std::borrow::Cow;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use sareplay_core::{Decimal, Json, Kind, Value};
use sareplay_parser::find_any;
use sareplay_report::text::readable;
use serde::{Deserialize, Serialize};

use crate::distinct::Sketch;
use crate::field::{Bounds, Shape};

/// Of a longer value, only the start is kept.
const MAX_TEXT_LEN: usize = 200;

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

    fn len(self) -> usize {
        self.0.into()
    }

    /// That of a sketch of 64 bytes for each value, up to 16 KiB.
    fn precision(self) -> u8 {
        (self.0.max(1).ilog2() as u8 + 6).min(14)
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct Values {
    /// By the hash of their canonical text: all the values or, once there is a sketch, those of the sample.
    #[serde(serialize_with = "in_order")]
    known: HashMap<u64, Known>,
    /// The priority of each record, and the hash of its value.
    #[serde(serialize_with = "sorted")]
    sample: BinaryHeap<(Priority, u64)>,
    estimate: Option<Box<Estimate>>,
}

/// A count, and the value as it is kept.
#[derive(Deserialize, Serialize)]
struct Known(u64, Box<str>);

#[derive(Deserialize, Serialize)]
struct Estimate {
    sketch: Sketch,
    /// The least and the greatest number, and the same of dates.
    ends: Vec<Box<str>>,
}

impl Values {
    pub fn is_estimated(&self) -> bool {
        self.estimate.is_some()
    }

    /// About how many bytes it takes.
    #[inline]
    pub fn weight(&self, detail: Detail) -> usize {
        let values = if self.is_estimated() { 264 * detail.len() } else { 200 * self.known.len() };
        values + 16 * self.sample.len()
    }

    /// A record of a greater priority cannot join the sample.
    pub fn last_priority(&self, detail: Detail) -> Priority {
        let last = self.sample.peek().filter(|_| self.sample.len() >= detail.len());
        last.map_or(Priority::MAX, |&(priority, _)| priority)
    }

    #[inline]
    pub fn add(&mut self, hash: u64, count: u64, text: &str, detail: Detail) {
        if let Some(estimate) = &mut self.estimate {
            estimate.sketch.insert(hash);
            estimate.widen([text].into_iter());
            return;
        }
        self.known.entry(hash).or_insert_with(|| Known(0, text.into())).0 += count;
        if self.known.len() > detail.len() {
            self.estimate(detail);
        }
    }

    /// Adds values whose least and greatest are added by themselves.
    pub fn add_hashes(&mut self, hashes: &[u64], detail: Detail) {
        let sketch = &mut self.estimate(detail).sketch;
        hashes.iter().for_each(|&hash| sketch.insert(hash));
    }

    /// Puts a value that has been added in the sample, if its record belongs there.
    #[inline]
    pub fn offer(&mut self, priority: Priority, hash: u64, text: &str, detail: Detail) {
        if self.sample.len() >= detail.len() {
            if self.sample.peek() <= Some(&(priority, hash)) {
                return;
            }
            self.drop_last();
        }
        self.sample.push((priority, hash));
        if self.is_estimated() {
            self.known.entry(hash).or_insert_with(|| Known(0, text.into())).0 += 1;
        }
    }

    fn drop_last(&mut self) {
        let Some((_, hash)) = self.sample.pop() else { return };
        if let Some(Known(count, _)) = self.known.get_mut(&hash).filter(|_| self.estimate.is_some())
        {
            *count -= 1;
            if *count == 0 {
                self.known.remove(&hash);
            }
        }
    }

    /// Stops counting exactly, unless it has already.
    fn estimate(&mut self, detail: Detail) -> &mut Estimate {
        let Values { known, sample, estimate } = self;
        estimate.get_or_insert_with(|| {
            let mut estimate =
                Estimate { sketch: Sketch::new(detail.precision()), ends: Vec::new() };
            known.keys().for_each(|&hash| estimate.sketch.insert(hash));
            estimate.widen(known.values().map(|Known(_, text)| &**text));
            let all = std::mem::take(known);
            for (hash, Known(_, text)) in sample.iter().filter_map(|(_, it)| all.get_key_value(it))
            {
                known.entry(*hash).or_insert_with(|| Known(0, text.clone())).0 += 1;
            }
            Box::new(estimate)
        })
    }

    /// Makes it what it would have been with this `detail` from the start.
    pub fn reduce_to(&mut self, detail: Detail) {
        while self.sample.len() > detail.len() {
            self.drop_last();
        }
        if self.is_estimated() || self.known.len() > detail.len() {
            self.estimate(detail).sketch.reduce_to(detail.precision());
        }
        self.sample.shrink_to_fit();
        self.known.shrink_to_fit();
    }

    /// `other` has this `detail` or more.
    pub fn absorb(&mut self, other: &Values, detail: Detail) {
        if let Some(theirs) = &other.estimate {
            let own = self.estimate(detail);
            own.sketch.absorb(&theirs.sketch);
            own.widen(theirs.ends.iter().map(|end| &**end));
        } else {
            other
                .known
                .iter()
                .for_each(|(&hash, Known(count, text))| self.add(hash, *count, text, detail));
        }
        for &(priority, hash) in &other.sample {
            if let Some(Known(_, text)) = other.known.get(&hash) {
                self.offer(priority, hash, text, detail);
            }
        }
    }

    /// How many there are, of so many in `all` with their repeats.
    pub fn distinct(&self, all: u64, detail: Detail) -> u64 {
        match &self.estimate {
            Some(estimate) => estimate.sketch.count().max(detail.len() as u64 + 1).min(all),
            None => self.known.len() as u64,
        }
    }

    /// Each value with its count, which for an estimate is that in the sample.
    pub fn counts(&self) -> impl Iterator<Item = (&str, u64)> {
        self.known.values().map(|Known(count, text)| (&**text, *count))
    }

    /// The least and the greatest number, and then the same of dates.
    pub fn ends(&self) -> Vec<Box<str>> {
        match &self.estimate {
            Some(estimate) => estimate.ends.clone(),
            None => {
                ends_of(self.counts().map(|(text, _)| text)).map(|end| end.json().into()).collect()
            }
        }
    }
}

impl Estimate {
    fn widen<'a>(&mut self, texts: impl Iterator<Item = &'a str>) {
        let mut new = ends_of(texts).peekable();
        if new.peek().is_some() {
            let old = self.ends.iter().map(|end| &**end);
            let ends = ends_of(new.map(|end| -> &str { end.json() }).chain(old));
            let ends = Vec::from_iter(ends.map(Value::json));
            if !self.ends.iter().map(|end| &**end).eq(ends.iter().copied()) {
                self.ends = ends.into_iter().map(Box::from).collect();
            }
        }
    }
}

fn ends_of<'a>(texts: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Value<'a>> {
    let (mut numbers, mut dates) = (Bounds::default(), Bounds::default());
    for value in texts.map(Value::from_valid) {
        match Shape::of(value) {
            Shape::Number => numbers.widen(value),
            Shape::Datetime => dates.widen(value),
            _ => {}
        }
    }
    numbers.ends().chain(dates.ends())
}

/// The one spelling that all equal values have.
#[inline(always)]
pub fn canonical(value: Value<'_>) -> Cow<'_, str> {
    let (json, bytes) = (value.json(), value.json().as_bytes());
    let is_canonical = match value.kind() {
        Kind::String => find_any(bytes, *b"\\").is_none(),
        Kind::Number => {
            let may_end_in_zero = || json != "-0" && find_any(bytes, *b".").is_none();
            (bytes.len() < 20 && find_any(bytes, *b"eE").is_none())
                && (!json.ends_with('0') || may_end_in_zero())
        }
        Kind::Array | Kind::Object => find_any(bytes, *b"\\ \t\r").is_none(),
        Kind::Bool | Kind::Null => true,
    };
    if is_canonical { json.into() } else { respelled(value).into() }
}

#[inline(never)]
fn respelled(value: Value<'_>) -> String {
    if value.kind() == Kind::Number {
        Decimal::new(value.json()).to_string()
    } else {
        readable(value)
    }
}

/// `json` or, if that is long, a string that has its start.
#[inline]
pub fn kept_text(json: &str) -> Cow<'_, str> {
    if json.len() <= MAX_TEXT_LEN {
        return json.into();
    }
    let text = Value::from_valid(json).as_str().unwrap_or(json.into());
    let start = &text[..text.floor_char_boundary(MAX_TEXT_LEN - 40)];
    let kept = Json::new(format!("{start}… ({} bytes)", text.len())).expect("any text is JSON");
    kept.value().json().to_owned().into()
}

/// What is stored must not depend on the order of a hash table.
fn in_order<S: serde::Serializer>(known: &HashMap<u64, Known>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(std::collections::BTreeMap::from_iter(known))
}

fn sorted<S: serde::Serializer>(
    sample: &BinaryHeap<(Priority, u64)>,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_seq(sample.clone().into_sorted_vec())
}
