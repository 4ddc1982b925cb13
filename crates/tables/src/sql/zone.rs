//! The zone in which MySQL's times, which have none of their own, are read.

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use sareplay_converters::date::year_first;

/// What a URL says of the zone.
#[derive(Clone)]
pub enum ServerZone {
    /// That of `--timezone`.
    OfRun,
    /// The server is to be asked.
    OfServer,
    Named(TimeZone),
    /// One driver would use this, and another that of the run.
    Unsettled(TimeZone),
}

/// Java's abbreviations, but for those that also stand for other zones.
const ABBREVIATIONS: [(&str, &str); 9] = [
    ("AET", "Australia/Sydney"),
    ("CTT", "Asia/Shanghai"),
    ("ECT", "Europe/Paris"),
    ("HKT", "Asia/Hong_Kong"),
    ("JST", "Asia/Tokyo"),
    ("KST", "Asia/Seoul"),
    ("PLT", "Asia/Karachi"),
    ("PST", "America/Los_Angeles"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

/// A zone as Java names it, or an offset such as `GMT+8`, whose plus a query turns into a space.
pub fn zone_named(name: &str) -> Result<TimeZone, String> {
    let name = name.trim_end().replace(' ', "+");
    let full = ABBREVIATIONS.iter().find(|(short, _)| *short == name).map_or(&*name, |it| it.1);
    let zone = offset(&name).map(TimeZone::fixed).or_else(|| TimeZone::get(full).ok());
    zone.ok_or_else(|| {
        format!("`{name}` does not name one zone; put one such as serverTimezone=Asia/Shanghai in the URL")
    })
}

fn offset(name: &str) -> Option<Offset> {
    let (sign, digits) =
        name.trim_start_matches("GMT").trim_start_matches("UTC").split_at_checked(1)?;
    let sign = match sign {
        "+" => 1,
        "-" => -1,
        _ => return None,
    };
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() > 2 => digits.split_at_checked(digits.len() - 2)?,
        None => (digits, "0"),
    };
    let minutes =
        i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes.parse::<u8>().ok()?);
    Offset::from_seconds(sign * minutes * 60).ok()
}

/// The instant that `text` is in `zone`. A day by itself is in no zone.
pub fn in_zone(text: &[u8], zone: &TimeZone) -> Option<Timestamp> {
    let text = str::from_utf8(text).ok().filter(|text| text.contains(':'))?;
    Timestamp::from_millisecond(year_first(text)?.millisecond(zone)?).ok()
}

/// Whether the clocks of two zones differ in this year's summer or winter.
pub fn differ(one: &TimeZone, other: &TimeZone) -> bool {
    let now = Timestamp::now();
    let seasons = [now, now - SignedDuration::from_hours(24 * 182)];
    seasons.into_iter().any(|instant| one.to_offset(instant) != other.to_offset(instant))
}

/// Names both readings of `what`, and the options that choose one.
pub fn two_readings(what: &str, of_url: &TimeZone, of_run: &TimeZone) -> String {
    let name = |zone: &TimeZone| match zone.iana_name() {
        Some(name) => name.to_owned(),
        None => format!("GMT{}", zone.to_offset(Timestamp::UNIX_EPOCH)),
    };
    let (of_url, of_run) = (name(of_url), name(of_run));
    format!(
        "{what} can be read in {of_url}, the URL's serverTimezone, as Connector/J 8 does, or in {of_run}, \
        as DataX's Connector/J 5.1 does; add useTimezone=true to the URL for {of_url}, \
        or useTimezone=false for {of_run}"
    )
}

#[test]
fn knows_the_names_that_java_knows() {
    let minutes =
        |name| zone_named(name).ok().map(|it| it.to_offset(Timestamp::UNIX_EPOCH).seconds() / 60);
    for name in
        ["CTT", "PRC", "GMT+8", "GMT 8", "GMT+0800", "GMT 08:00", "UTC+800", "+08:00", "Etc/GMT-8"]
    {
        assert_eq!(minutes(name), Some(480), "{name}");
    }
    assert_eq!(["UTC", "GMT-0330", "Etc/GMT 1"].map(minutes), [Some(0), Some(-210), Some(-60)]);
    assert_eq!(["CST", "GMT+", "GMT+99"].map(minutes), [None; 3]);
}
