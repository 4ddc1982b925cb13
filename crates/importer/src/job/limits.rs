//! The `setting` of a job.

use std::fmt;
use std::num::NonZero;

use sareplay_engine::Summary;

use super::document::{Node, Parsed};

/// How many dirty rows a job tolerates.
#[derive(Clone, Copy, Debug)]
pub enum ErrorLimit {
    /// This many.
    Records(u64),
    /// This fraction of the rows, judged at the end.
    Fraction(f64),
}

impl ErrorLimit {
    pub(super) fn parse(limit: Option<Node<'_>>) -> Parsed<Option<ErrorLimit>> {
        let Some(limit) = limit else { return Ok(None) };
        limit.refuse_slips(&["record", "percentage"])?;
        let wanted = "a fraction from 0 to 1, such as 0.02 for 2%";
        match (
            limit.number_of("record", "a count of rows")?,
            limit.number_of("percentage", wanted)?,
        ) {
            (Some(records), _) => Ok(Some(ErrorLimit::Records(records))),
            (_, Some(fraction @ 0.0..=1.0)) => Ok(Some(ErrorLimit::Fraction(fraction))),
            (_, Some(_)) => Err(limit.need("percentage")?.flaw(format_args!("expected {wanted}"))),
            (None, None) => Ok(None),
        }
    }

    /// Whether a run had too many. A fraction is of the whole job, with the rows that were skipped.
    pub fn is_exceeded(self, run: &Summary) -> bool {
        let (dirty, read) =
            (run.counts.rejected + run.skipped_rejects, run.counts.read + run.skipped);
        match self {
            ErrorLimit::Records(most) => run.counts.rejected > most,
            ErrorLimit::Fraction(most) => dirty as f64 / read as f64 > most,
        }
    }
}

impl fmt::Display for ErrorLimit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ErrorLimit::Records(most) => write!(out, "errorLimit.record of {most}"),
            ErrorLimit::Fraction(most) => write!(out, "errorLimit.percentage of {most}"),
        }
    }
}

/// How fast a job may go.
#[derive(Clone, Copy, Debug, Default)]
pub struct Speed {
    /// How many requests may be under way at once.
    pub channels: Option<NonZero<u64>>,
    /// The most rows to read in a second.
    pub records: Option<NonZero<u64>>,
    /// The most bytes of them.
    pub bytes: Option<NonZero<u64>>,
}

impl Speed {
    pub(super) fn parse(speed: Option<Node<'_>>) -> Parsed<Speed> {
        let Some(speed) = speed else { return Ok(Speed::default()) };
        speed.refuse_slips(&["concurrent", "channel", "throttle", "mbps", "record", "byte"])?;
        let positive = |key, unit: f64| {
            let number = speed.number_of::<f64>(key, "a number")?;
            Ok(number.and_then(|number| NonZero::new((number * unit).ceil() as u64)))
        };
        let is_throttled = speed.flag_of("throttle")? == Some(true);
        Ok(Speed {
            channels: positive("concurrent", 1.0)?.or(positive("channel", 1.0)?),
            records: positive("record", 1.0)?,
            bytes: if is_throttled { positive("mbps", 1_048_576.0)? } else { None }
                .or(positive("byte", 1.0)?),
        })
    }
}
