//! What type the text of a cell looks like.

use std::borrow::Cow;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use sareplay_converters::date::{Moment, Pattern, year_first};
use sareplay_converters::number;

use crate::Kind;
use crate::cells::word_flag;
use crate::decorations::{Bare, is_placeholder};

/// The looks of a cell, as bits, so that a column's are their union.
pub const BOOL: u8 = 1;
/// The cell looks like a date.
pub const DATE: u8 = 2;
/// It looks like a number.
pub const NUMBER: u8 = 4;
/// It can only be text.
pub const TEXT: u8 = 8;
/// A number, once it is known what its comma means.
pub const WITH_COMMA: u8 = 16;
/// A date, once it is known whether its day or its month is first.
pub const YEAR_LAST: u8 = 32;
/// As `12E3`, which is a code or a number.
pub const CODE: u8 = 64;
/// As `NULL`, which is no value among numbers, and a word among words.
pub const PLACEHOLDER: u8 = 128;
/// The looks that can be read in two ways.
pub const AMBIGUOUS: u8 = WITH_COMMA | YEAR_LAST | CODE;

/// The type of a column whose cells have these `looks`.
pub fn kind(looks: u8) -> Kind {
    match looks & !PLACEHOLDER {
        BOOL => Kind::Bool,
        DATE => Kind::Date,
        NUMBER => Kind::Number,
        _ => Kind::Text,
    }
}

/// What only the user can say about a column.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Doubt {
    /// As in `1,200`.
    DecimalMark,
    /// As in `01/03/2024`.
    DayOrMonthFirst,
    /// As in `1E5`.
    CodeOrNumber,
}

impl Doubt {
    /// The doubt about a column whose cells have these `looks`.
    pub fn of(looks: u8) -> Option<Doubt> {
        let others = |but: u8| looks & !PLACEHOLDER & !but;
        match (others(NUMBER), others(DATE)) {
            (WITH_COMMA, _) => Some(Doubt::DecimalMark),
            (CODE, _) => Some(Doubt::CodeOrNumber),
            (_, YEAR_LAST) => Some(Doubt::DayOrMonthFirst),
            _ => None,
        }
    }

    /// To follow the cell that raises it.
    pub fn question(self) -> &'static str {
        match self {
            Doubt::DecimalMark => "has a comma before decimals or between thousands",
            Doubt::DayOrMonthFirst => "may have its day or its month first",
            Doubt::CodeOrNumber => "may be a code, or a number with an exponent",
        }
    }
}

/// Beyond this, the double that the server reads is not the number that was written.
const MAX_EXACT: &str = "9007199254740992";

/// How the values of a file are spelt.
pub struct Spelling {
    /// Which of `.` and `,` comes before decimals.
    pub decimal_mark: Option<char>,
    /// The pattern of dates.
    pub date_format: Option<Pattern>,
    /// The zone of the run.
    pub zone: TimeZone,
}

impl Spelling {
    /// What the cell looks like, as one of this module's constants or several.
    #[inline]
    pub fn look(&self, Bare { text: cell, is_text }: Bare<'_>) -> u8 {
        if is_text {
            TEXT
        } else if word_flag(cell.trim_ascii()).is_some() {
            BOOL
        } else if self.exact_number(cell).is_some() {
            NUMBER
        } else if self.moment(cell).is_some() {
            DATE
        } else if self.decimal_mark.is_none()
            && cell.contains(',')
            && ['.', ','].iter().any(|&mark| unmarked(cell.trim_ascii(), mark).is_some())
        {
            WITH_COMMA
        } else if self.date_format.is_none() && is_year_last(cell) {
            YEAR_LAST
        } else if is_code(cell.trim_ascii()) {
            CODE
        } else if is_placeholder(cell.trim_ascii()) {
            PLACEHOLDER
        } else {
            TEXT
        }
    }

    /// The number in `cell` as JSON, if nothing is lost by taking it for one.
    #[inline(always)]
    pub fn exact_number<'a>(&self, cell: &'a str) -> Option<Cow<'a, str>> {
        if self.is_plain_number(cell) { Some(cell.into()) } else { self.exact_respelt(cell) }
    }

    /// Whether `cell` is an exact number just as JSON spells it.
    #[inline(always)]
    pub fn is_plain_number(&self, cell: &str) -> bool {
        cell.len() < MAX_EXACT.len() && self.decimal_mark != Some(',') && number::is_plain(cell)
    }

    fn exact_respelt<'a>(&self, cell: &'a str) -> Option<Cow<'a, str>> {
        let size = cell.trim_ascii().trim_start_matches('-').as_bytes();
        if matches!(size, [b'0', b'0'..=b'9', ..] | [b'+', ..])
            || is_code(cell.trim_ascii())
            || !size
                .iter()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',' | b'e' | b'E' | b'+' | b'-'))
        {
            return None;
        }
        let double = self.marked(cell)?.parse::<f64>().ok()?;
        let plain =
            self.number(cell).ok().filter(|_| double.is_normal() || !size.contains(&b'e'))?;
        let whole = plain.trim_start_matches('-').split('.').next()?;
        ((whole.len(), whole) <= (MAX_EXACT.len(), MAX_EXACT)).then_some(plain)
    }

    /// Any number, as JSON.
    #[inline]
    pub fn number<'a>(&self, cell: &'a str) -> Result<Cow<'a, str>, String> {
        let text =
            self.marked(cell).ok_or_else(|| format!("{cell:.80} does not fit --decimal_mark"))?;
        number::decimal(text)
    }

    #[inline]
    fn marked<'a>(&self, cell: &'a str) -> Option<Cow<'a, str>> {
        match (self.decimal_mark, cell.trim_ascii()) {
            (Some(mark), text) if text.contains(',') || (mark == ',' && text.contains('.')) => {
                unmarked(text, mark).map(Cow::Owned)
            }
            (_, text) => Some(text.into()),
        }
    }

    /// The date in `cell`, with its offset if it has one.
    #[inline]
    pub fn moment(&self, cell: &str) -> Option<Moment> {
        let text = cell.trim_ascii();
        self.date_format
            .as_ref()
            .and_then(|pattern| pattern.parse(text, &self.zone))
            .or_else(|| year_first(text))
    }

    /// The date in `cell`, which is moved to the zone only if it has an offset.
    #[inline]
    pub fn datetime(&self, cell: &str) -> Option<DateTime> {
        match self.moment(cell)? {
            Moment { datetime, offset: None } => Some(datetime),
            Moment { datetime, offset: Some(offset) } => {
                Some(self.zone.to_datetime(offset.to_timestamp(datetime).ok()?))
            }
        }
    }
}

/// Programs write an exponent with a point, a sign or at least as `1e5`, and never as `12E3`.
fn is_code(cell: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    cell.split_once(['E', 'e']).is_some_and(|(before, after)| {
        is_digits(before) && is_digits(after) && (before.len() > 1 || cell.contains('E'))
    })
}

/// `1.234,5` as `1234.5`, if the `mark` is a comma and the other mark parts thousands.
fn unmarked(text: &str, mark: char) -> Option<String> {
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let mut groups = whole.strip_prefix('-').unwrap_or(whole).split(['.', ',']);
    let first = groups.next()?;
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let is_number = !first.is_empty()
        && is_digits(first)
        && groups.all(|group| group.len() == 3 && first.len() <= 3 && is_digits(group))
        && is_digits(fraction.split(['e', 'E']).next()?);
    let point = if fraction.is_empty() { "" } else { "." };
    is_number
        .then(|| [&whole.replace(['.', ','], ""), point, fraction].concat())
        .filter(|it| it.parse::<f64>().is_ok())
}

/// As `01/03/2024`, `1.3.2024 10:00` or `3/1/24`.
pub fn is_year_last(cell: &str) -> bool {
    let date = cell.trim_ascii().split(' ').next().unwrap_or_default();
    let mut parts = date.split(['/', '.', '-']).map(|part| (part.len(), part.parse::<u16>().ok()));
    let is_small = |part| matches!(part, Some((1..=2, Some(1..=31))));
    is_small(parts.next())
        && is_small(parts.next())
        && match parts.next() {
            Some((4, Some(1900..2200))) => true,
            Some((2, Some(_))) => date.contains('/'),
            _ => false,
        }
        && parts.next().is_none()
}
