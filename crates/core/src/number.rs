/// The exact value of a JSON number, whatever its size or spelling.
#[derive(Debug, Eq, Hash, PartialEq)]
pub struct Decimal {
    is_negative: bool,
    /// With no zero at either end, and so empty for zero.
    digits: String,
    /// The value is `0.digits` times ten to this power.
    power: i128,
}

impl Decimal {
    /// The value of `number`, which is valid JSON.
    pub fn new(number: &str) -> Decimal {
        let unsigned = number.trim_start_matches('-');
        let (mantissa, power) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        let digits = all.trim_start_matches('0');
        if digits.is_empty() {
            return Decimal { is_negative: false, digits: String::new(), power: 0 };
        }
        let beyond = if power.starts_with('-') { i128::MIN } else { i128::MAX };
        let shift = digits.len() as i128 - fraction.len() as i128;
        Decimal {
            is_negative: number.starts_with('-'),
            digits: digits.trim_end_matches('0').to_owned(),
            power: power.parse().unwrap_or(beyond).saturating_add(shift),
        }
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

impl Ord for Decimal {
    fn cmp(&self, other: &Decimal) -> std::cmp::Ordering {
        let size = |of: &Decimal| (!of.digits.is_empty(), of.power);
        let by_size = size(self).cmp(&size(other)).then_with(|| self.digits.cmp(&other.digits));
        let by_sign = other.is_negative.cmp(&self.is_negative);
        by_sign.then(if self.is_negative { by_size.reverse() } else { by_size })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Decimal) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}
