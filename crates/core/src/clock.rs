use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// The time and zone of a run. A processor that asks it, and not the host, is repeatable.
#[derive(Clone, Debug)]
pub struct Clock {
    fixed: Option<Timestamp>,
    zone: TimeZone,
}

impl Clock {
    /// The zone of a run that names none.
    pub const DEFAULT_ZONE: &str = "Asia/Shanghai";

    /// A clock that stands still at `fixed`, or follows the host's if that is `None`.
    pub fn new(fixed: Option<Timestamp>, zone: TimeZone) -> Clock {
        Clock { fixed, zone }
    }

    /// A clock that stands still at `time`, such as `2025-01-01T08:00:00Z`. A time with no offset,
    /// such as `2025-01-01`, is in the default zone.
    pub fn at(time: &str) -> crate::Result<Clock> {
        let clock = Clock::default();
        Ok(Clock { fixed: Some(clock.read(time)?), ..clock })
    }

    /// The same clock in the zone with this name, such as `Europe/Paris`.
    pub fn in_zone(self, name: &str) -> crate::Result<Clock> {
        Ok(Clock { zone: TimeZone::get(name)?, ..self })
    }

    /// The time that `text` names, which is in this zone unless it has an offset.
    #[doc(hidden)]
    pub fn read(&self, text: &str) -> Result<Timestamp, String> {
        let local =
            |_| text.parse::<jiff::civil::DateTime>().and_then(|it| self.zone.to_timestamp(it));
        let cure = "give one as in 2025-01-01 or 2025-01-01T08:00:00Z";
        text.parse().or_else(local).map_err(|_| format!("`{text}` is no time; {cure}"))
    }

    /// The same clock, stopped at the present.
    #[doc(hidden)]
    pub fn stopped(&self) -> Clock {
        Clock::new(Some(self.fixed.unwrap_or_else(Timestamp::now)), self.zone.clone())
    }

    /// The time at which it stands still, if it does.
    pub fn fixed(&self) -> Option<Timestamp> {
        self.fixed
    }

    /// The present, in the run's zone.
    pub fn now(&self) -> ZonedDateTime {
        self.fixed.unwrap_or_else(Timestamp::now).to_zoned_datetime(self.zone.clone())
    }

    /// The present, in milliseconds since the epoch.
    pub fn millisecond(&self) -> i64 {
        self.fixed.unwrap_or_else(Timestamp::now).as_millisecond()
    }

    /// The zone in which dates without one are meant.
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }
}

impl Default for Clock {
    fn default() -> Clock {
        Clock::new(None, TimeZone::get(Clock::DEFAULT_ZONE).expect("zones are bundled"))
    }
}
