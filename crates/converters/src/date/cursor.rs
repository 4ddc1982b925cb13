//! Takes the pieces of a date off the front of its text.

use jiff::tz::Offset;

pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn eat(&mut self, literal: &str) -> bool {
        let is_next =
            self.0.len() >= literal.len() && literal.bytes().zip(self.0).all(|(a, b)| a == *b);
        self.0 = &self.0[if is_next { literal.len() } else { 0 }..];
        is_next
    }

    #[inline]
    pub fn eat_any_case(&mut self, word: &str) -> bool {
        let rest = (self.0.split_at_checked(word.len()))
            .filter(|(start, _)| start.eq_ignore_ascii_case(word.as_bytes()));
        rest.inspect(|(_, rest)| self.0 = rest).is_some()
    }

    #[inline]
    pub fn take_while(&mut self, most: usize, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) =
            self.0.split_at(self.0.iter().take(most).take_while(|it| wanted(it)).count());
        taken
    }

    #[inline]
    pub fn skip_spaces(&mut self) -> bool {
        !self.take_while(usize::MAX, |byte| matches!(byte, b' ' | b'\t')).is_empty()
    }

    /// A number of `least` to `most` digits, where `most` is at most 9.
    #[inline]
    pub fn number(&mut self, least: usize, most: usize) -> Option<i32> {
        let digits = self.take_while(most, u8::is_ascii_digit);
        (digits.len() >= least).then(|| value(digits))
    }

    /// The milliseconds in up to `most` decimals of a second.
    #[inline]
    pub fn fraction(&mut self, most: usize) -> Option<i32> {
        let digits = self.take_while(most, u8::is_ascii_digit);
        let kept = digits.get(..digits.len().clamp(1, 3))?;
        Some(value(kept) * [100, 10, 1][kept.len() - 1])
    }

    /// The index of the name that is next, in full or as its first three letters.
    #[inline(always)]
    pub fn name(&mut self, names: &[&str]) -> Option<usize> {
        let index = names.iter().position(|name| self.eat_any_case(&name[..3]))?;
        self.eat_any_case(&names[index][3..]);
        Some(index)
    }

    /// `Z`, `+08`, `+0800`, `+08:00`, or the last with seconds.
    #[inline(always)]
    pub fn offset(&mut self) -> Option<Offset> {
        if self.eat("Z") {
            return Some(Offset::UTC);
        }
        let sign = if self.eat("-") { -1 } else { self.eat("+").then_some(1)? };
        let mut seconds = 3600 * self.number(2, 2).filter(|&hours| hours < 24)?;
        for unit in [60, 1] {
            if let [b':', b'0'..=b'9', ..] | [b'0'..=b'9', ..] = self.0
                && (self.eat(":") || unit == 60)
            {
                seconds += unit * self.number(2, 2).filter(|&count| count < 60)?;
            }
        }
        Offset::from_seconds(sign * seconds).ok()
    }
}

#[inline]
fn value(digits: &[u8]) -> i32 {
    digits.iter().fold(0, |value, digit| value * 10 + i32::from(digit - b'0'))
}
