//! Sets of types: those that a function takes, or that an expression may give.

use std::fmt;
use std::ops::BitOr;

/// NULL goes with any type, so the set that has no type is NULL's own.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Types(u8);

const NAMES: [&str; 6] = ["a boolean", "a number", "a string", "a time", "an array", "an object"];

impl Types {
    pub const NULL: Types = Types(0);
    pub const BOOL: Types = Types(1);
    pub const NUMBER: Types = Types(2);
    pub const TEXT: Types = Types(4);
    pub const TIME: Types = Types(8);
    pub const LIST: Types = Types(16);
    pub const OBJECT: Types = Types(32);
    /// Those that have an order, and a form as text.
    pub const SCALAR: Types = Types(15);
    pub const ANY: Types = Types(63);
    /// Those that a field can have.
    pub const JSON: Types = Types(63 - 8);

    pub const fn or(self, other: Types) -> Types {
        Types(self.0 | other.0)
    }

    /// Whether something of these types can be one of the `wanted`.
    #[inline]
    pub fn fits(self, wanted: Types) -> bool {
        self == Types::NULL || self.0 & wanted.0 != 0
    }

    /// Whether values of the two can be compared.
    pub fn meets(self, other: Types) -> bool {
        other == Types::NULL || self.fits(other)
    }
}

impl BitOr for Types {
    type Output = Types;

    fn bitor(self, other: Types) -> Types {
        self.or(other)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = (0..).zip(NAMES).filter(|(bit, _)| self.0 & 1 << bit != 0);
        match Vec::from_iter(names.map(|(_, name)| name)).split_last() {
            None => out.write_str("NULL"),
            Some((only, [])) => out.write_str(only),
            Some((last, others)) => write!(out, "{} or {last}", others.join(", ")),
        }
    }
}
