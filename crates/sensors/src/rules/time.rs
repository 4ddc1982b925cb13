//! The rules for `time`, in the order in which the server applies them.

use sareplay_core::Value;

use super::top::{RecordKind, Top, text};
use super::{Limits, Rule, Verdict};
use crate::time::{epoch_count, is_seconds};

const HOUR: f64 = 3_600_000.0;
const DAY: f64 = 24.0 * HOUR;

/// Any other `$lib`, or none, counts as a browser or an app.
const BACK_ENDS: [&str; 13] = [
    "Java",
    "python",
    "php",
    "Ruby",
    "Node",
    "DotNET",
    "Golang",
    "C",
    "Logstash",
    "LogAgent",
    "FormatImporter",
    "BatchImporter",
    "HDFSImporter",
];

/// `own_lib` is the `$lib` among the properties, which the one in `lib` overrides.
pub fn judge<'a>(
    top: &Top<'a>,
    kind: RecordKind,
    own_lib: Option<Value<'a>>,
    (limits, now): (&Limits, i64),
    verdict: &mut Verdict<'a>,
) {
    let mut find = |rule| verdict.find(rule, "time", top.time);
    let mut time = match top.time.map(epoch_count) {
        Some(Some(time)) => time,
        Some(None) => return find(Rule::TimeNotNumeric),
        None if kind.is_event() => return find(Rule::NoTime),
        None => return,
    };
    let now = now as f64;
    let is_front_end = || {
        let mut lib = own_lib;
        if let Some(object) = top.lib {
            object.for_each_member(|key, member| {
                lib = if key == "$lib" { Some(member.value) } else { lib }
            });
        }
        is_front_end_lib(lib)
    };

    let skew = top.flush_time.and_then(epoch_count).map_or(0.0, |flushed| now - flushed);
    if kind.is_event() && is_corrected(skew, limits) && is_front_end() {
        verdict.find(Rule::StaleFlushTime, "_flush_time", top.flush_time);
        time += skew;
    }
    let mut find = |rule| verdict.find(rule, "time", top.time);
    if is_seconds(time) {
        find(Rule::TimeInSeconds);
        time *= 1000.0;
    }
    if !(1e12..=1e13).contains(&time) {
        return find(Rule::TimeOutOfRange);
    }
    if !kind.is_event() {
        return;
    }
    let is_older_than = |days: u32| now - time > f64::from(days) * DAY;
    let (ahead, is_too_old) = match (
        top.time_free,
        is_older_than(limits.front_end_days),
        is_older_than(limits.back_end_days),
    ) {
        (Some(_), ..) => (f64::from(limits.time_free_future_days) * DAY, false),
        (None, for_front, for_back) => {
            let is_too_old =
                if for_front == for_back || is_front_end() { for_front } else { for_back };
            (f64::from(limits.future_hours) * HOUR, is_too_old)
        }
    };
    if is_too_old {
        find(Rule::TooOld);
    } else if time - now > ahead {
        find(Rule::TooNew);
    }
}

/// Whether `lib`, a record's `$lib`, is that of a browser or an app.
pub fn is_front_end_lib(lib: Option<Value<'_>>) -> bool {
    lib.is_none_or(|lib| !BACK_ENDS.contains(&&*text(lib)))
}

/// Whether the server corrects a front end's clock that is off by so many milliseconds.
pub fn is_corrected(skew: f64, limits: &Limits) -> bool {
    skew.abs() > f64::from(limits.clock_skew_seconds) * 1000.0
}
