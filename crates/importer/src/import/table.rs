//! What a CSV file, a log and a query have in common, once their columns are known.

use std::path::PathBuf;

use sareplay_engine::Error;
use sareplay_reader::InputFile;
use sareplay_tables::sql::Prepared;
use sareplay_tables::{Kind, Reading, Sheet};

use super::DisplayNames;
use super::flags::{Text, listed};

#[derive(Default)]
pub struct Table {
    pub supply: Option<Supply>,
    pub columns: Vec<TableColumn>,
    /// The names of the columns as a row, for rejects.
    pub header: String,
    /// The columns that flags list as properties, or `None` for all.
    pub chosen: Option<Vec<usize>>,
    /// The column of an event's `$ip`.
    pub ip: Option<usize>,
    pub traits: Traits,
    /// The texts that stand for an empty cell.
    pub ignored: Vec<String>,
    /// Whether nobody has said what a backslash means.
    pub presumes_no_escapes: bool,
    /// The first value of each column, if the file tells their types.
    pub examples: Vec<Option<String>>,
    /// How many rows decide the types, if not all.
    pub sample: Option<u64>,
    /// What `$lib_detail` says.
    pub detail: String,
    /// The files that are read.
    pub inputs: Vec<InputFile>,
    /// The other files that are read.
    pub settings: Vec<PathBuf>,
    pub notes: Vec<String>,
    /// Says what was noticed once the rows have been seen.
    pub remarks: Option<Box<dyn Fn() -> Vec<String>>>,
    pub display_names: Option<DisplayNames>,
}

pub enum Supply {
    Sheets(Vec<Sheet>, Reading),
    Query(Prepared),
}

pub struct TableColumn {
    /// What flags call it.
    pub name: String,
    /// What its property is called.
    pub property: String,
    /// Its type, unless that is to be inferred.
    pub kind: Option<Kind>,
}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub enum Traits {
    /// People and spreadsheets have spelt its values.
    #[default]
    Csv,
    /// A flag may name a column with its `$`.
    Log,
    /// Its columns have types, and an empty string is a value.
    Query { is_upper_case: bool },
    /// The same, in an XLSX or Parquet file.
    Typed,
}

impl Table {
    /// What the flags of a text file say, whichever its format.
    pub fn of_text(
        flags: &Text,
        inputs: Vec<InputFile>,
        label: &str,
        columns: Vec<TableColumn>,
        traits: Traits,
    ) -> Result<Table, Error> {
        let (ignored, detail) =
            (flags.ignore_value.clone(), format!("{label}##{}", flags.filename.display()));
        let mut table = Table { columns, traits, ignored, detail, inputs, ..Table::default() };
        let chosen = listed(&flags.property_list)
            .into_iter()
            .map(|name| table.find("--property_list", name));
        table.chosen =
            Some(chosen.collect::<Result<Vec<_>, _>>()?).filter(|chosen| !chosen.is_empty());
        Ok(table)
    }

    /// The column that `flag` calls `name`.
    pub fn find(&self, flag: &str, name: &str) -> Result<usize, Error> {
        let name = &*match self.traits {
            Traits::Log => name.trim_start_matches('$').to_owned(),
            Traits::Query { is_upper_case: true } => name.to_uppercase(),
            _ => name.to_owned(),
        };
        let by_place =
            name.strip_prefix('#').and_then(|place| place.parse::<usize>().ok()?.checked_sub(1));
        let named = (0..self.columns.len()).filter(|&index| self.columns[index].name == name);
        let why = match (&Vec::from_iter(named)[..], by_place) {
            (&[only], _) => return Ok(only),
            ([], Some(index)) if index < self.columns.len() => return Ok(index),
            ([], _) => {
                let known =
                    Vec::from_iter(self.columns.iter().map(|column| &*column.name)).join(", ");
                format!("there is no column `{name}`; the columns are {known:.500}")
            }
            ([first, second, ..], _) => {
                format!("two columns are called `{name}`; write #{} or #{}", first + 1, second + 1)
            }
        };
        Err(Error::setting(format!("{flag}: {why}")))
    }

    /// Gives each of the columns in `names` this type.
    pub fn force(&mut self, flag: &str, names: &[&str], kind: Kind) -> Result<(), Error> {
        for name in names {
            let index = self.find(flag, name)?;
            self.columns[index].kind = Some(kind);
        }
        Ok(())
    }
}
