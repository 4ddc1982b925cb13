use std::borrow::Cow;

use sareplay_parser::find_any;

/// A number that needs more zeros than this is spelt with an exponent.
const MAX_ZEROS: i128 = 20;

/// The exact value of a JSON number, whatever its size or spelling.
#[derive(Debug, Eq, PartialEq)]
pub struct Decimal<'a> {
    is_negative: bool,
    /// With no zero at either end, and so empty for zero.
    digits: Cow<'a, str>,
    /// The value is `0.digits` times ten to this power.
    power: i128,
}

impl<'a> Decimal<'a> {
    /// The value of `number`, which is valid JSON.
    #[inline]
    pub fn new(number: &'a str) -> Decimal<'a> {
        let unsigned = number.strip_prefix('-').unwrap_or(number);
        let (mantissa, power) = split_at_any(unsigned, *b"eE");
        let (whole, fraction) = split_at_any(mantissa, *b".");
        let (whole, fraction) = (whole.trim_start_matches(['0']), fraction.trim_end_matches(['0']));
        let (digits, shift): (Cow<'_, str>, _) = match (whole, fraction) {
            ("", "") => return Decimal { is_negative: false, digits: "".into(), power: 0 },
            (_, "") => (whole.trim_end_matches(['0']).into(), whole.len() as i128),
            ("", _) => {
                let digits = fraction.trim_start_matches(['0']);
                (digits.into(), digits.len() as i128 - fraction.len() as i128)
            }
            _ => ([whole, fraction].concat().into(), whole.len() as i128),
        };
        let beyond = if power.starts_with('-') { i128::MIN } else { i128::MAX };
        let power = if power.is_empty() { 0 } else { power.parse().unwrap_or(beyond) };
        Decimal { is_negative: number.starts_with('-'), digits, power: power.saturating_add(shift) }
    }

    /// The one spelling that all numbers with the value of `number` have.
    #[inline(always)]
    pub fn canonical(number: &str) -> Cow<'_, str> {
        let bytes = number.as_bytes();
        let is_canonical = bytes.len() <= MAX_ZEROS as usize
            && number != "-0"
            && find_any(bytes, *b"eE").is_none()
            && !(number.ends_with('0') && find_any(bytes, *b".").is_some());
        if is_canonical { number.into() } else { respelled(number).into() }
    }

    /// How many digits follow the point.
    pub fn decimals(&self) -> i128 {
        (self.digits.len() as i128).saturating_sub(self.power).max(0)
    }

    /// The value, if it is a whole number that fits.
    pub fn to_integer(&self) -> Option<i128> {
        let zeros = u32::try_from(self.power.checked_sub(self.digits.len() as i128)?).ok()?;
        let digits: i128 = if self.digits.is_empty() { 0 } else { self.digits.parse().ok()? };
        let size = digits.checked_mul(10_i128.checked_pow(zeros)?)?;
        Some(if self.is_negative { -size } else { size })
    }
}

#[inline(never)]
fn respelled(number: &str) -> String {
    Decimal::new(number).to_string()
}

/// The text before the first of `marks`, and after it.
#[inline]
fn split_at_any<const N: usize>(text: &str, marks: [u8; N]) -> (&str, &str) {
    find_any(text.as_bytes(), marks).map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

impl Ord for Decimal<'_> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let size = |of: &Decimal<'_>| (!of.digits.is_empty(), of.power);
        let by_size = size(self).cmp(&size(other)).then_with(|| self.digits.cmp(&other.digits));
        let by_sign = other.is_negative.cmp(&self.is_negative);
        by_sign.then(if self.is_negative { by_size.reverse() } else { by_size })
    }
}

impl PartialOrd for Decimal<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// One spelling for each value, which is valid JSON.
impl std::fmt::Display for Decimal<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (digits, len) = (&*self.digits, self.digits.len() as i128);
        out.write_str(if self.is_negative { "-" } else { "" })?;
        match self.power {
            _ if digits.is_empty() => write!(out, "0"),
            power @ ..=0 if power >= -MAX_ZEROS => {
                write!(out, "0.{}{digits}", "0".repeat(-power as usize))
            }
            power @ 1.. if power < len => {
                let (whole, fraction) = digits.split_at(power as usize);
                write!(out, "{whole}.{fraction}")
            }
            power @ 1.. if power - len <= MAX_ZEROS => {
                write!(out, "{digits}{}", "0".repeat((power - len) as usize))
            }
            power => write!(out, "{digits}e{}", power.saturating_sub(len)),
        }
    }
}
