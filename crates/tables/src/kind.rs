use std::fmt;

/// The type of a column.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Kind {
    /// A string.
    Text,
    /// A whole number of any size.
    Long,
    /// Any number.
    Number,
    /// PostgreSQL's `-$1,234.50`.
    Money,
    /// True or false.
    Bool,
    /// MySQL's `BIT(1)`, which is a boolean to a job and a number to an import.
    Bit,
    /// A date, with or without a time.
    Date,
    /// A time of day.
    Time,
    /// Written as `\x` and hexadecimal digits.
    Bytes,
    /// Strings with `|` between them.
    List,
    /// Any value as JSON, such as a list or a struct of Parquet.
    Json,
}

/// Rejects files store these names.
const NAMES: [(Kind, &str); 11] = [
    (Kind::Text, "string"),
    (Kind::Long, "long"),
    (Kind::Number, "number"),
    (Kind::Money, "money"),
    (Kind::Bool, "bool"),
    (Kind::Bit, "bit"),
    (Kind::Date, "datetime"),
    (Kind::Time, "time"),
    (Kind::Bytes, "bytes"),
    (Kind::List, "list"),
    (Kind::Json, "json"),
];

impl Kind {
    /// The type with this name, in any letter case.
    pub fn named(name: &str) -> Option<Kind> {
        NAMES.iter().find(|(_, it)| it.eq_ignore_ascii_case(name)).map(|&(kind, _)| kind)
    }

    /// As a [`Heading`](sareplay_core::Heading) has them.
    pub fn join(kinds: impl IntoIterator<Item = Kind>) -> String {
        Vec::from_iter(kinds.into_iter().map(|kind| kind.to_string())).join(",")
    }

    /// The reverse of [`Kind::join`]. Further lines of `types` are remarks, which are passed over.
    pub fn split(types: &str) -> Result<Vec<Kind>, String> {
        let named =
            |name| Kind::named(name).ok_or_else(|| format!("`{name}` is no type of column"));
        types.lines().next().unwrap_or_default().split_terminator(',').map(named).collect()
    }
}

impl serde::Serialize for Kind {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Kind {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Kind, D::Error> {
        Kind::named(&String::deserialize(from)?).ok_or_else(|| serde::de::Error::custom("no type"))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(NAMES[*self as usize].1)
    }
}
