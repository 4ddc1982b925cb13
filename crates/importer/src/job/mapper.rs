//! Makes the record of each row of a job.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use sareplay_converters::{Fault, Value};
use sareplay_core::Clock;
use sareplay_engine::{Concurrency, Error};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::reader::{Field, Fields};
use super::record::{MAX_STRING_UNITS, Resolved};
use super::writer::Writer;
use crate::rows::{Batch, Cell, Kind, Mapper, Skip};

pub struct JobMapper {
    fields: Fields,
    writer: Writer,
    clock: Clock,
    has_started: AtomicBool,
    cut_strings: AtomicU64,
}

impl JobMapper {
    pub fn new(fields: Fields, writer: Writer, clock: &Clock) -> JobMapper {
        JobMapper {
            fields,
            writer,
            clock: clock.clone(),
            has_started: false.into(),
            cut_strings: 0.into(),
        }
    }

    pub fn remarks(&self) -> Vec<String> {
        let cut = Some(self.cut_strings.load(Ordering::Relaxed)).filter(|&count| count > 0);
        Vec::from_iter(
            cut.map(|count| format!("strings cut to {MAX_STRING_UNITS} characters: {count}")),
        )
    }

    /// A script's globals last for one file, table or query.
    fn start_task(&self) -> Result<(), String> {
        let is_used = self.has_started.swap(true, Ordering::Relaxed);
        self.writer.columns.iter().filter(|_| is_used).try_for_each(|it| it.converters.restart())
    }

    #[inline]
    fn read<'a>(
        &self,
        fields: &'a [Field],
        cells: &[Cell<'a>],
        values: &mut Vec<Value<'a>>,
    ) -> Result<(), Skip> {
        values.clear();
        if let Fields::Strings = self.fields {
            values.extend(cells.iter().map(|cell| cell.clone().map_or(Value::Null, Value::Text)));
        }
        for (index, field) in fields.iter().enumerate() {
            values.push(field.read(cells, self.clock.zone()).map_err(|why| {
                match self.writer.columns.iter().find(|column| column.index == index) {
                    Some(column) => {
                        format!("column `{}`: {why}", self.writer.slots[column.slot].name)
                    }
                    None => format!("column {index} of the reader: {why}"),
                }
            })?);
        }
        Ok(())
    }

    #[inline]
    fn convert<'a>(&'a self, values: &[Value<'a>], row: &mut Resolved<'a>) -> Result<(), Skip> {
        for column in &self.writer.columns {
            let past_end = || {
                format!("its index is {}, and the row has {} fields", column.index, values.len())
            };
            let value = (values.get(column.index).ok_or_else(|| Fault::from(past_end())))
                .and_then(|value| column.converters.apply(value.clone(), row))
                .map_err(|fault| {
                    match fault
                        .within(format_args!("column `{}`", self.writer.slots[column.slot].name))
                    {
                        Fault { reason, is_fatal: true } => Skip::Fatal(reason),
                        Fault { reason, is_fatal: false } => Skip::Dirty(reason),
                    }
                })?;
            match value.is_empty() {
                true if column.gives_up => return Err(Skip::Filtered),
                true => {}
                false => row.values[column.slot] = value,
            }
        }
        Ok(())
    }
}

impl Mapper for JobMapper {
    fn map(&self, batch: Batch<'_>) -> Result<(), Error> {
        let feed = batch.feed;
        if feed.first_line == 1 && !feed.bytes.is_empty() {
            self.start_task().map_err(Error::Refused)?;
        }
        let kinds = feed.heading.as_ref().map(|heading| Kind::split(&heading.types)).transpose();
        let kinds = kinds.map_err(Error::Refused)?.into_iter().flatten().enumerate();
        let headed = Vec::from_iter(kinds.map(|(index, kind)| Field::Cell(index, kind)));
        let fields = if let Fields::Listed(listed) = &self.fields { listed } else { &headed };
        // Without its folder, so that the IDs are the same on any host.
        let file = xxh3_64(feed.file.rsplit(['/', '\\']).next().unwrap_or_default().as_bytes());

        let (mut values, mut row) = (Vec::new(), Resolved::new(&self.writer, &self.clock));
        batch.for_each(|source, out| {
            row.start(xxh3_64_with_seed(source.text.as_bytes(), file ^ source.line));
            self.read(fields, source.cells, &mut values)?;
            self.convert(&values, &mut row)?;
            Ok(row.write(out)?)
        })?;
        self.cut_strings.fetch_add(row.cut_strings, Ordering::Relaxed);
        Ok(())
    }

    fn concurrency(&self) -> Concurrency {
        match self.writer.columns.iter().any(|column| column.converters.has_script()) {
            true => Concurrency::Ordered,
            false => Concurrency::Parallel,
        }
    }
}
