//! Values and tables of fields, as a chain file spells them.

use sareplay_core::{Json, Path, path};
use serde::Deserialize;
use toml::{Table, Value};

const UNQUOTED_DATE: &str = "a date in a record is text; put it in quotes";

/// A TOML value as JSON.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Constant(pub Json);

impl TryFrom<Value> for Constant {
    type Error = sareplay_core::Error;

    fn try_from(value: Value) -> Result<Constant, Self::Error> {
        let json = |value: Value| Constant::try_from(value).map(|constant| constant.0);
        Ok(Constant(match value {
            Value::String(text) => Json::new(text)?,
            Value::Integer(integer) => Json::new(integer)?,
            Value::Float(float) => Json::new(float)?,
            Value::Boolean(flag) => Json::new(flag)?,
            Value::Datetime(_) => return Err(UNQUOTED_DATE.into()),
            Value::Array(items) => {
                Json::new(items.into_iter().map(json).collect::<Result<Vec<_>, _>>()?)?
            }
            Value::Table(table) => {
                let mut members = Vec::new();
                for (key, value) in table {
                    members.push(format!("{}:{}", Json::new(key)?.value(), json(value)?.value()));
                }
                Json::parse(&format!("{{{}}}", members.join(",")))?
            }
        }))
    }
}

/// A table keyed by path, in the order written.
///
/// To TOML, an unquoted `properties.os` is a table in a table. Taken as a value it would replace
/// all the properties, so nested tables are read as longer paths.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Table", bound = "T: Deserialize<'de>")]
pub struct ByPath<T>(pub Vec<(Path, T)>);

impl<T> Default for ByPath<T> {
    fn default() -> ByPath<T> {
        ByPath(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> TryFrom<Table> for ByPath<T> {
    type Error = String;

    fn try_from(table: Table) -> Result<ByPath<T>, String> {
        let mut fields = ByPath(Vec::new());
        table.into_iter().try_for_each(|(path, value)| fields.add(path, value))?;
        Ok(fields)
    }
}

impl<'de, T: Deserialize<'de>> ByPath<T> {
    fn add(&mut self, path: String, value: Value) -> Result<(), String> {
        match value {
            Value::Table(table) if !table.is_empty() => {
                table.into_iter().try_for_each(|(key, value)| {
                    let mut path = path.clone();
                    path::push(&mut path, &key);
                    self.add(path, value)
                })
            }
            Value::Datetime(_) => Err(format!("{path}: {UNQUOTED_DATE}")),
            value => {
                let value =
                    T::deserialize(value).map_err(|e| format!("{path}: {}", e.message()))?;
                self.0.push((path.try_into()?, value));
                Ok(())
            }
        }
    }
}
