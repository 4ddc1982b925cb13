//! What a server takes from the request that brings a record.
//!
//! A record that is relayed comes to the server in another request, so all of this must be written
//! into it first.

use sareplay_core::{Kind, Record, Value, ValueError};

use crate::rules::{is_corrected, is_front_end_lib};
use crate::{Limits, epoch_milliseconds, is_event};

/// The server cuts a longer string. Each record of a request gets a copy, so this also bounds them.
const MAX_TEXT: usize = 1024;

/// Gives the record its request's `project` and, if it is an event, `$ip` and `$user_agent`. What
/// it has already stays.
pub fn fill_from_request(record: &mut Record<'_>) -> Result<(), ValueError> {
    let request = record.request();
    fill(record, "project", request.project.as_deref())?;
    if record.str("type").is_some_and(is_event) {
        fill(record, "properties.$ip", request.ip.as_deref())?;
        fill(record, "properties.$user_agent", request.user_agent.as_deref())?;
    }
    Ok(())
}

fn fill(record: &mut Record<'_>, path: &str, text: Option<&str>) -> Result<(), ValueError> {
    match text {
        Some(text) if present(record, path).is_none_or(|own| own.json() == r#""""#) => {
            record.set(path, &text[..text.floor_char_boundary(MAX_TEXT)])
        }
        _ => Ok(()),
    }
}

/// Gives the record the time that the server would: that of its arrival if it has none, and a
/// corrected one if it is from a device whose clock is wrong. The device's is then kept in `otime`.
pub fn settle_time(record: &mut Record<'_>, limits: &Limits) -> Result<(), ValueError> {
    let (Some(arrival), Some(kind)) = (record.request().time, record.str("type")) else {
        return Ok(());
    };
    let Some(own_time) = present(record, "time") else { return record.set("time", arrival) };
    let flushed = present(record, "_flush_time").filter(|_| is_event(kind));
    let Some(skew) = flushed.and_then(epoch_milliseconds).map(|it| arrival as f64 - it) else {
        return Ok(());
    };
    let lib = || present(record, "lib.$lib").or_else(|| present(record, "properties.$lib"));
    if is_corrected(skew, limits)
        && is_front_end_lib(lib())
        && let Some(time) = epoch_milliseconds(own_time)
    {
        record.set("time", (time + skew) as i64)?;
        // So that nobody corrects it again.
        record.set("_flush_time", arrival)?;
        record.set("otime", own_time)?;
    }
    Ok(())
}

/// Gives the record the top-level `ip` that the server hands to a preprocessor.
pub fn lend_ip(record: &mut Record<'_>) -> Result<(), ValueError> {
    match &record.request().ip {
        Some(ip) if record.value("ip").is_none() => record.set("ip", ip),
        _ => Ok(()),
    }
}

/// Undoes [`lend_ip`], unless a stage has made the field its own.
pub fn take_back_ip(record: &mut Record<'_>) {
    let lent = record.request().ip.as_deref();
    if lent.is_some() && record.str("ip") == lent && record.value_as_read("ip").is_none() {
        record.remove("ip");
    }
}

/// To the server, null is absent.
fn present<'a>(record: &Record<'a>, path: &str) -> Option<Value<'a>> {
    record.value(path).filter(|value| value.kind() != Kind::Null)
}
