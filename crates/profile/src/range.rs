//! The least and the greatest number of a field, and the same of its dates.
//!
//! Each has a *size*: a double that never orders two of them wrongly, and seldom fails to order them.

use std::cmp::Ordering;

use sareplay_core::Value;
use serde::{Deserialize, Serialize};

use crate::field::Shape;
use crate::spelling::plain_number;

/// For numbers and then for dates, the low end and the high end. `T` holds their text.
#[derive(Deserialize, Serialize)]
pub struct Range<T>([Option<[T; 2]>; 2]);

/// For numbers and then for dates, the sizes between which a value cannot widen a range.
#[derive(Clone, Copy)]
pub struct Inside {
    sizes: [[f64; 2]; 2],
    /// Whether both ends of the numbers are [plain](plain_number), and so equal any of their size.
    is_plain: bool,
}

impl<T> Default for Range<T> {
    fn default() -> Range<T> {
        Range([None, None])
    }
}

impl<T: AsRef<str>> Range<T> {
    /// Takes the JSON text of any value, and passes over what has no order.
    pub fn widen<'a>(&mut self, json: &'a str)
    where
        T: From<&'a str>,
    {
        let value = Value::from_valid(json);
        let Some(index) = index_of(Shape::of(value)) else { return };
        let ends = self.0[index].get_or_insert_with(|| [json.into(), json.into()]);
        for (end, beyond) in ends.iter_mut().zip([Ordering::Less, Ordering::Greater]) {
            if value.order(Value::from_valid(end.as_ref())) == Some(beyond) {
                *end = json.into();
            }
        }
    }

    pub fn ends(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flatten().flatten().map(T::as_ref)
    }

    /// That of numbers, or else of dates.
    pub fn into_first(self) -> Option<[T; 2]> {
        self.0.into_iter().flatten().next()
    }

    pub fn inside(&self) -> Inside {
        let sizes = |ends: &[T; 2]| ends.each_ref().map(|end| size(end.as_ref()));
        let none = [f64::INFINITY, f64::NEG_INFINITY];
        Inside {
            sizes: self.0.each_ref().map(|ends| ends.as_ref().map_or(none, sizes)),
            is_plain: self.0[0].iter().flatten().all(|end| plain_number(end.as_ref()).is_some()),
        }
    }
}

/// The values of one chunk that may widen a range.
pub struct Outliers<'a> {
    inside: Inside,
    /// In the same places as the sizes.
    ends: [[Option<Value<'a>>; 2]; 2],
}

impl<'a> Outliers<'a> {
    pub fn beyond(inside: Inside) -> Outliers<'a> {
        Outliers { inside, ends: Default::default() }
    }

    /// The same as [`Outliers::meet`] for a plain number.
    #[inline(always)]
    pub fn meet_plain(&mut self, size: f64, value: Value<'a>) {
        let [low, high] = self.inside.sizes[0];
        if !(self.inside.is_plain && low <= size && size <= high) {
            self.widen(0, size, value);
        }
    }

    /// `value` is a number or a date of this `shape` and `size`.
    #[inline(always)]
    pub fn meet(&mut self, shape: Shape, size: f64, value: Value<'a>) {
        self.inside.is_plain &= shape != Shape::Number;
        self.widen(usize::from(shape == Shape::Datetime), size, value);
    }

    #[inline(always)]
    fn widen(&mut self, index: usize, size: f64, value: Value<'a>) {
        let ([low, high], [least, greatest]) =
            (&mut self.inside.sizes[index], &mut self.ends[index]);
        let is_beyond =
            |end: Option<Value<'_>>, way| end.is_none_or(|end| value.order(end) == Some(way));
        if size < *low || (size == *low && is_beyond(*least, Ordering::Less)) {
            (*low, *least) = (size, Some(value));
        }
        if size > *high || (size == *high && is_beyond(*greatest, Ordering::Greater)) {
            (*high, *greatest) = (size, Some(value));
        }
    }

    pub fn into_values(self) -> impl Iterator<Item = Value<'a>> {
        self.ends.into_iter().flatten().flatten()
    }
}

fn index_of(shape: Shape) -> Option<usize> {
    [Shape::Number, Shape::Datetime].iter().position(|&ordered| ordered == shape)
}

/// That of the JSON text of a number or a date.
#[inline]
pub fn size(json: &str) -> f64 {
    let Some(date) = json.strip_prefix('"') else {
        return plain_number(json).or_else(|| json.parse().ok()).unwrap_or(0.0);
    };
    // Its digits up to the second, where a bare day has zeros.
    let digit = |at: usize| date.as_bytes().get(at).map_or(0, |byte| i64::from(byte & 0xF));
    [0, 1, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 17, 18]
        .into_iter()
        .fold(0, |size, at| size * 10 + digit(at)) as f64
}
