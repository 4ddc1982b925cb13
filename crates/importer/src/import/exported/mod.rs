//! The `exported` subcommand: turns what a server exported, or a flat table of ours, back into
//! records.
//!
//! 1. `open` finds the format of the files, and the names of their columns.
//! 2. `survey` looks at the cells of a server's table, whose types its files do not tell.
//! 3. `schema` settles the type of each column.
//! 4. `rows` gives the cells of each row, and `record` makes a record of them.

mod open;
mod record;
mod rows;
mod schema;
mod survey;
mod values;
mod whole;

use std::sync::Arc;

use sareplay_core::Heading;
use sareplay_engine::Error;
use sareplay_tables::{Kind, Rows};

use self::open::Export;
use self::record::RecordMapper;
use self::schema::Draft;
use super::Plan;
use super::flags::{Exported, Refinements};
use super::plan::spelling;
use crate::time::TimeReader;
use crate::{Opened, ReadContext};

pub fn plan(
    flags: &Exported,
    refinements: &Refinements,
    project: Option<&str>,
    context: ReadContext<'_>,
) -> Result<Plan, Error> {
    let spelling = Arc::new(spelling(refinements, context)?);
    let mut export = Export::open(flags, context)?;
    let found = survey::run(&export, &spelling, context)?;
    let Draft { schema, columns, problems, notes } =
        Draft::new(&export, found, flags, refinements, context.tracking_plan)?;

    export.set_schema(&schema);
    for sheet in &mut export.sheets {
        let Heading { header, types } = sheet.heading.as_deref().cloned().unwrap_or_default();
        sheet.heading = Some(Arc::new(Heading { header, types: schema.remarked_on(&types) }));
    }
    let Export { inputs, sheets, reading, reader, notes: first_notes, .. } = export;
    let time = |kind| {
        TimeReader::new(None, refinements.timestamp_unit, Some(kind)).map_err(Error::setting)
    };
    let mapper = RecordMapper {
        reader,
        schema,
        spelling,
        times: [time(Kind::Date)?, time(Kind::Number)?],
        project: project.map(String::from),
        clock: context.options.clock.clone(),
    };
    let bytes = Box::new(context.files(sheets, &reading)?);
    let opened = Opened::new(Rows { bytes, reading, mapper: Arc::new(mapper) }, inputs);
    let (opened, notes) = (Opened { is_history: true, ..opened }, [first_notes, notes].concat());
    Ok(Plan { columns, problems, notes, display_names: None, opened })
}
