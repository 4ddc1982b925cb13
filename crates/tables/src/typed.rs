//! Files whose cells have types: XLSX and Parquet. Both are read as the text of a [`Table`], in
//! which a line is a row.

use std::sync::Arc;

use sareplay_engine::Error;
use sareplay_reader::{InputFile, Signature};

use crate::sql::Columns;
use crate::{Sheet, Table, parquet, xlsx};

/// Which row of a spreadsheet has the names of its columns. Those above it are left out.
#[derive(Clone, Copy)]
pub enum HeaderRow<'a> {
    /// The first that has these names. With none, it is the first that is not a title.
    Having(&'a [&'a str]),
    /// None has.
    None,
}

/// An XLSX or Parquet file that is ready to be read with [`Reading::of_table`](crate::Reading).
pub struct TypedFile {
    /// Its rows.
    pub sheet: Sheet,
    /// The name and the type of each column.
    pub columns: Columns,
    /// The row of a spreadsheet's header, if there is a title above it.
    pub header_below_title: Option<u64>,
}

impl TypedFile {
    /// Gives `None` if `input`, which can be read again, is neither. A workbook is read from the
    /// sheet with this name, or else from its one sheet that has data.
    pub fn open(
        input: &InputFile,
        sheet_name: Option<&str>,
        header: HeaderRow<'_>,
    ) -> Result<Option<TypedFile>, Error> {
        let signature = input.open().and_then(|file| Signature::of_file(&file));
        let mut file = match signature.map_err(|cause| Error::read(input, cause))? {
            Some(Signature::Zip) => xlsx::open(input, sheet_name, header)?,
            _ if sheet_name.is_some() => {
                return Err(Error::input(input, "a sheet is named, and this is no XLSX file"));
            }
            Some(Signature::Parquet) => parquet::open(input)?,
            _ => return Ok(None),
        };
        file.sheet.heading = Some(Arc::new(Table::heading_of_file(&file.columns)));
        Ok(Some(file))
    }
}
