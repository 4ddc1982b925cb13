//! The `identities` of ID Mapping 3, as the official SDKs write them.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use sareplay_parser::string;

use crate::mapping::{Member, Row, RowMapping};
use crate::names::{check_id, check_name};

const LOGIN: &str = "$identity_login_id";

pub struct Identities {
    /// Each name, with its column or else its value.
    all: Vec<(String, Result<usize, String>)>,
    /// Whether the record takes its `distinct_id` from them.
    gives_id: bool,
    /// How many a record must have.
    counts: RangeInclusive<usize>,
}

impl Identities {
    pub fn new(gives_id: bool, counts: RangeInclusive<usize>) -> Identities {
        Identities { all: Vec::new(), gives_id, counts }
    }

    /// `source` is a column, or else the value itself.
    pub fn add(&mut self, name: &str, source: Result<usize, String>) -> Result<(), String> {
        check_name(name)?;
        if self.all.iter().any(|(it, _)| it == name) {
            return Err(format!("`{name}` is given twice"));
        } else if let Err(value) = &source {
            check_id(value)?;
        }
        self.all.push((name.to_owned(), source));
        Ok(())
    }

    /// The property `$is_login_id`, if the login ID is among them.
    pub fn login_flag(&self) -> Option<Member> {
        let (_, source) = self.all.iter().find(|(name, _)| name == LOGIN)?;
        Some(Member::LoginFlag(source.as_ref().ok().copied()))
    }

    /// Whether `row` has one, and nothing to bind that to.
    pub fn are_lacking_in(&self, mapping: &RowMapping, row: &impl Row) -> bool {
        let is_there = |(_, source): &&(_, Result<usize, _>)| {
            !source.as_ref().is_ok_and(|&column| !mapping.has_id(row, column))
        };
        (1..*self.counts.start()).contains(&self.all.iter().filter(is_there).count())
    }

    /// Appends the members that they make, each with its comma.
    pub fn write(
        &self,
        mapping: &RowMapping,
        row: &impl Row,
        out: &mut String,
    ) -> Result<(), String> {
        let mut found = Vec::with_capacity(self.all.len());
        for (name, source) in &self.all {
            let id = match source {
                Ok(column) => {
                    mapping.id(row, *column).map_err(|why| mapping.fault(*column, &why))?
                }
                Err(value) => Some(Cow::from(value)),
            };
            found.extend(id.map(|id| (name, id)));
        }
        let Some((first_name, first)) = found.first() else {
            let why = "the row has no identity, and the record needs one";
            return if self.gives_id { Err(why.to_owned()) } else { Ok(()) };
        };
        if !self.counts.contains(&found.len()) {
            return Err(format!("the row has {} identities, and an unbind takes one", found.len()));
        }
        if self.gives_id {
            let login = found.iter().find(|(name, _)| *name == LOGIN);
            let id =
                login.map_or_else(|| format!("{first_name}+{first}"), |(_, id)| id.to_string());
            check_id(&id)?;
            out.push_str(r#""distinct_id":"#);
            string::encode(&id, out);
            out.push(',');
        }
        out.push_str(r#""identities":{"#);
        for (name, id) in &found {
            out.extend(["\"", name, "\":"]);
            string::encode(id, out);
            out.push(',');
        }
        out.pop();
        out.push_str("},");
        Ok(())
    }
}
