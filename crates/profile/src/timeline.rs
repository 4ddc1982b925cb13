//! Counts records over time.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use sareplay_report::profile::Timeline;
use serde::{Deserialize, Serialize};

const DAY: i64 = 86_400;
/// The seconds that a span may have. Each is a multiple of the one before.
const KEPT_SPANS: [i64; 7] = [1, 60, 900, 3600, DAY, 30 * DAY, 3000 * DAY];
const MAX_KEPT: usize = 30_000;
#[rustfmt::skip]
const SHOWN_SPANS: [i64; 15] =
    [1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, DAY, 7 * DAY, 30 * DAY, 360 * DAY, 3000 * DAY, 90_000 * DAY];
const MAX_SHOWN: i64 = 120;

/// How many records each span of time has. Spans grow when there are too many.
#[derive(Default, Deserialize, Serialize)]
pub struct Times {
    /// An index in [`KEPT_SPANS`].
    level: usize,
    /// By the second at which the span starts.
    counts: BTreeMap<i64, u64>,
}

impl Times {
    fn span(&self) -> i64 {
        KEPT_SPANS[self.level.min(KEPT_SPANS.len() - 1)]
    }

    pub fn add(&mut self, second: i64, count: u64) {
        // The calendar's ends, less room for the longest span.
        let second = second.clamp(-300_000_000_000, 240_000_000_000);
        *self.counts.entry(second - second.rem_euclid(self.span())).or_default() += count;
        if self.counts.len() > MAX_KEPT {
            self.coarsen(self.level + 1);
        }
    }

    pub fn absorb(&mut self, other: Times) {
        self.coarsen(self.level.max(other.level));
        other.counts.into_iter().for_each(|(second, count)| self.add(second, count));
    }

    fn coarsen(&mut self, level: usize) {
        self.level = level;
        std::mem::take(&mut self.counts)
            .into_iter()
            .for_each(|(second, count)| self.add(second, count));
    }

    pub fn to_timeline(&self, zone: &TimeZone) -> Option<Timeline> {
        let local = |second: i64| {
            let offset = Timestamp::from_second(second).map(|time| zone.to_offset(time).seconds());
            second + i64::from(offset.unwrap_or(0))
        };
        let (from, to) = self.usual_range()?;
        let shown =
            Vec::from_iter(self.counts.range(from..=to).map(|(&it, &count)| (local(it), count)));
        let (first, last) = (shown.iter().min()?.0, shown.iter().max()?.0);
        let fits = |span: &i64| *span >= self.span() && (last - first) / span < MAX_SHOWN;
        let seconds = SHOWN_SPANS.into_iter().find(fits)?;
        let start = first.div_euclid(seconds);
        let mut counts = vec![0; (last.div_euclid(seconds) - start) as usize + 1];
        for (second, count) in shown {
            counts[(second.div_euclid(seconds) - start) as usize] += count;
        }
        let format = match seconds {
            DAY.. => "%F",
            60.. => "%F %R",
            _ => "%F %T",
        };
        let edge = |index: usize| {
            let time = Timestamp::from_second((start + index as i64) * seconds).unwrap_or_default();
            Offset::UTC.to_datetime(time).strftime(format).to_string()
        };
        let outside = self.counts.values().sum::<u64>() - counts.iter().sum::<u64>();
        Some(Timeline { seconds, edges: (0..=counts.len()).map(edge).collect(), counts, outside })
    }

    /// A few devices with wrong clocks must not squeeze all the rest into one column.
    fn usual_range(&self) -> Option<(i64, i64)> {
        let all: u64 = self.counts.values().sum();
        let quantile = |percent: u64| {
            let mut seen = 0;
            let reached = |&(_, count): &(_, &u64)| {
                seen += count;
                seen * 100 >= all * percent
            };
            self.counts.iter().find(reached).map(|(&second, _)| second)
        };
        let (low, high) = (quantile(5)?, quantile(95)?);
        let margin = (2 * (high - low)).max(3600);
        Some((low - margin, high + margin))
    }
}
