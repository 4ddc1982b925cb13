//! Exact arithmetic on numbers of up to 38 digits. `None` is an overflow.

use std::cmp::Ordering;

use bumpalo::collections::String;

const MAX_DIGITS: u32 = 38;
/// Beyond the smallest double.
const MAX_SCALE: u32 = 400;
const QUOTIENT_DIGITS: u32 = 16;

/// The value is `units` over ten to the power of `scale`. Its decimals do not end in 0.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Decimal {
    units: i128,
    scale: u32,
}

#[derive(Clone, Copy)]
pub enum Rounding {
    Down,
    Up,
    HalfAwayFromZero,
}

impl Decimal {
    /// `scale` may be negative.
    #[inline]
    fn new(mut units: i128, mut scale: i64) -> Option<Decimal> {
        if units == 0 {
            scale = 0;
        }
        while scale > 0 && is_multiple_of_ten(units) {
            (units, scale) = (units / 10, scale - 1);
        }
        if scale < 0 {
            (units, scale) = (units.checked_mul(power(u32::try_from(-scale).ok()?)?)?, 0);
        }
        let fits = units.unsigned_abs() < 10_u128.pow(MAX_DIGITS) && scale <= MAX_SCALE.into();
        fits.then_some(Decimal { units, scale: scale as u32 })
    }

    /// Reads a number as JSON or SQL spells it: `-1.50`, `+.5`, `7.` or `1e3`.
    #[inline]
    pub fn parse(text: &str) -> Option<Decimal> {
        match text.parse::<i64>() {
            Ok(whole) => Some(Decimal { units: whole.into(), scale: 0 }),
            Err(_) => Decimal::parse_any(text),
        }
    }

    fn parse_any(text: &str) -> Option<Decimal> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = mantissa.split_once(['.']).unwrap_or((mantissa, ""));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let (fraction, mut units) = (fraction.trim_end_matches(['0']), 0_u128);
        for digit in whole.bytes().chain(fraction.bytes()) {
            units = units.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())?;
        }
        let units = i128::try_from(units).ok()?;
        let scale = fraction.len() as i64 - i64::from(exponent);
        Decimal::new(if text.starts_with('-') { -units } else { units }, scale)
    }

    pub fn is_zero(self) -> bool {
        self.units == 0
    }

    /// The value, if it is whole.
    pub fn to_integer(self) -> Option<i128> {
        (self.scale == 0).then_some(self.units)
    }

    /// How many digits come before the point.
    pub fn whole_digits(self) -> u32 {
        digits(self.units.unsigned_abs()).saturating_sub(self.scale)
    }

    pub fn negated(self) -> Decimal {
        Decimal { units: -self.units, ..self }
    }

    #[inline]
    pub fn plus(self, other: Decimal) -> Option<Decimal> {
        let ([left, right], scale) = self.aligned(other)?;
        Decimal::new(left.checked_add(right)?, scale)
    }

    #[inline]
    pub fn times(self, other: Decimal) -> Option<Decimal> {
        Decimal::new(self.units.checked_mul(other.units)?, (self.scale + other.scale).into())
    }

    /// It has the sign of `self`.
    pub fn remainder(self, divisor: Decimal) -> Option<Decimal> {
        let ([left, right], scale) = self.aligned(divisor)?;
        Decimal::new(left.checked_rem(right)?, scale)
    }

    /// Rounds to [`QUOTIENT_DIGITS`], half to even.
    pub fn over(self, divisor: Decimal) -> Option<Decimal> {
        let (dividend, by) = (self.units.unsigned_abs(), divisor.units.unsigned_abs());
        let (mut quotient, mut rest) = (dividend.checked_div(by)?, dividend % by);
        let mut scale = i64::from(self.scale) - i64::from(divisor.scale);
        // Long division, as many digits at a time as fit, until there is one to round by.
        while rest != 0 && digits(quotient) <= QUOTIENT_DIGITS {
            let count = (QUOTIENT_DIGITS + 1 - digits(quotient)).min(MAX_DIGITS - digits(rest));
            let shift = 10_u128.pow(count.max(1));
            rest = rest.checked_mul(shift)?;
            (quotient, rest) = (quotient * shift + rest / by, rest % by);
            scale += i64::from(count.max(1));
        }
        if let excess @ 1.. = digits(quotient).saturating_sub(QUOTIENT_DIGITS) {
            let unit = 10_u128.pow(excess);
            let (kept, cut) = (quotient / unit, quotient % unit);
            let goes_up = match (cut * 2).cmp(&unit) {
                Ordering::Equal => rest != 0 || kept % 2 == 1,
                order => order.is_gt(),
            };
            (quotient, scale) = (kept + u128::from(goes_up), scale - i64::from(excess));
        }
        let is_negative = (self.units < 0) != (divisor.units < 0);
        Decimal::new(if is_negative { -(quotient as i128) } else { quotient as i128 }, scale)
    }

    /// Keeps so many `decimals`. Fewer than none round to tens, hundreds and so on.
    pub fn rounded(self, decimals: i64, how: Rounding) -> Option<Decimal> {
        let decimals = decimals.clamp(-2 * i64::from(MAX_DIGITS), self.scale.into());
        let (kept, cut, is_half_or_more) = match power((i64::from(self.scale) - decimals) as u32) {
            Some(unit) => {
                let cut = self.units % unit;
                (self.units / unit, cut, cut.unsigned_abs() * 2 >= unit as u128)
            }
            None => (0, self.units, false),
        };
        let step = match how {
            Rounding::Down => cut.signum().min(0),
            Rounding::Up => cut.signum().max(0),
            Rounding::HalfAwayFromZero => cut.signum() * i128::from(is_half_or_more),
        };
        Decimal::new(kept + step, decimals)
    }

    /// Appends it as JSON, with at least so many `decimals`.
    #[inline]
    pub fn write(self, decimals: u32, out: &mut String<'_>) {
        let mut buffer = itoa::Buffer::new();
        let digits = match u64::try_from(self.units.unsigned_abs()) {
            Ok(short) => buffer.format(short),
            Err(_) => buffer.format(self.units.unsigned_abs()),
        };
        if self.units < 0 {
            out.push('-');
        }
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(self.scale as usize));
        out.push_str(if whole.is_empty() { "0" } else { whole });
        if self.scale.max(decimals) > 0 {
            out.push('.');
            out.extend((fraction.len()..self.scale as usize).map(|_| '0'));
            out.push_str(fraction);
            out.extend((self.scale..decimals).map(|_| '0'));
        }
    }

    /// The units of both at one scale, and that scale.
    #[inline]
    fn aligned(self, other: Decimal) -> Option<([i128; 2], i64)> {
        let scale = self.scale.max(other.scale);
        let units = |it: Decimal| match scale - it.scale {
            _ if it.units == 0 => Some(0),
            0 => Some(it.units),
            shift => it.units.checked_mul(power(shift)?),
        };
        Some(([units(self)?, units(other)?], scale.into()))
    }
}

#[inline]
fn power(exponent: u32) -> Option<i128> {
    10_i128.checked_pow(exponent)
}

#[inline]
fn digits(number: u128) -> u32 {
    number.checked_ilog10().map_or(0, |log| log + 1)
}

/// Dividing 128 bits is slow, and seldom needed.
#[inline]
fn is_multiple_of_ten(units: i128) -> bool {
    i64::try_from(units).map_or_else(|_| units % 10 == 0, |short| short % 10 == 0)
}
